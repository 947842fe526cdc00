#include <gtest/gtest.h>

#include <cfenv>
#include <set>

#include "base/philox.hpp"
#include "ptx/device_array.hpp"
#include "ptx/samples/samples.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::ptx {
namespace {

/// Random bits, often cut short or given a top that is special in one of the formats.
std::uint64_t draw(philox_sequence& random) {
  constexpr std::uint64_t tops[] = {0x0000, 0x0001, 0x3300, 0x3880, 0x3c00, 0x3e60, 0x3f80, 0x3ff0,
                                    0x40ef, 0x477f, 0x4f00, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7ff0};
  std::uint64_t bits = random.next();
  if (random.below(3) == 0) bits <<= random.below(64);
  if (random.below(3) == 0) bits >>= random.below(64);
  if (random.below(2) == 0) bits = (bits & 0x8000'ffff'ffff'ffff) | tops[random.below(16)] << 48;
  return random.below(4) == 0 ? -bits : bits;
}

TEST(arithmetic, equals_the_host_whatever_its_rounding_mode) {
  reset();
  constexpr unsigned blocks = 200;
  constexpr unsigned threads = 100;
  philox_sequence random(1);
  std::vector<samples::operands> cases(std::size_t{blocks} * threads);
  for (auto& x : cases) x = {draw(random), draw(random), draw(random)};
  const std::vector<std::string> texts = samples::expressions();
  const device_array inputs(cases);
  const device_array<std::uint64_t> outputs(cases.size() * texts.size());

  std::fesetround(FE_UPWARD);
  const cudaError_t status =
      run(samples::evaluate, blocks, threads, 0, inputs.data(), outputs.data(), texts.size());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  ASSERT_EQ(status, cudaSuccess);

  const std::vector<std::uint64_t> results = outputs.read();
  std::vector<std::uint64_t> expected(texts.size());
  std::set<std::size_t> reported;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    samples::evaluate_on_host(cases[i], expected.data());
    for (std::size_t k = 0; k < texts.size(); ++k) {
      const std::uint64_t got = results[i * texts.size() + k];
      if (got == expected[k] || !reported.insert(k).second) continue;
      ADD_FAILURE() << texts[k] << " gave "
                    << (testing::Message() << std::hex << got << ", not " << expected[k] << ", for "
                                           << cases[i].a << ' ' << cases[i].b << ' ' << cases[i].c);
    }
  }
}

}  // namespace
}  // namespace sumscope::ptx
