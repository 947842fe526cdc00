#include <gtest/gtest.h>

#include <cfenv>
#include <set>

#include "ptx/device_array.hpp"
#include "ptx/samples/operands.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::ptx {
namespace {

TEST(arithmetic, equals_the_host_whatever_its_rounding_mode) {
  reset();
  constexpr unsigned blocks = 200;
  constexpr unsigned threads = 100;
  const std::vector<samples::operands> cases =
      samples::draw_operands(std::size_t{blocks} * threads);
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
