// The table's declarations, both ways: what is promised holds, and the rest has a counter-example.
#include <map>

#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

using enum condition;

std::vector<std::uint64_t> trial_values(condition c) {
  switch (c) {
    case simd: return {0, 128, 256, 512, 2048};
    case offset: return {1, 2, 3};
    case threads:
    case ranks: return {1, 2, 7};
    case grid: return {1, 3, 200};
    case block: return {32, 96, 1024};
    case sms: return {1, 3, 132};
    default: return {1, 2, 3};
  }
}

// Made once, since making them takes longer than most sums of them.
const array_buffer& trial_data(std::uint64_t seed, std::size_t length) {
  static std::map<std::pair<std::uint64_t, std::size_t>, array_buffer> made;
  const auto [found, is_new] = made.try_emplace({seed, length});
  if (is_new) {
    std::vector<double> numbers = order_sensitive(seed, length + seed);
    // Compensation hides the order unless the terms cancel.
    for (std::size_t i = 0; seed >= 4 && i < 4000; ++i) numbers[8999 - i] = -(numbers[i] *= 0x1p60);
    found->second = typed(numbers, seed % 2 == 0 ? dtype::f32 : dtype::f64);
  }
  return found->second;
}

bool moves_bits(const strategy& how, conditions base, condition varied,
                std::optional<backend> where) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    // CUB's order ignores the multiprocessors until it has more than 40 tiles for each.
    // A library starts no thread for a short input.
    const bool needs_length =
        (varied == sms && seed < 2) || (varied == threads && how.info().library != nullptr);
    const array_buffer& x = trial_data(seed, needs_length ? 170'000 : 9000);
    const dtype type = x.view().type;
    choices chosen;
    chosen.at = base;
    chosen.where = where;
    const double first = run_once(make_plan(how, type, chosen), x.view());
    for (const std::uint64_t value : trial_values(varied)) {
      chosen.at.set(varied, value);
      if (!same_bits(run_once(make_plan(how, type, chosen), x.view()), first)) return true;
    }
  }
  return false;
}

TEST(guarantees, are_exactly_as_declared) {
  // A grid small enough that its threads loop, and too large for one multiprocessor.
  const conditions base = conditions::parse("threads=5,grid=20");
  for (const strategy& how : strategy::all()) {
    const condition_set declared = how.info().depends_on;
    for (const condition_info& c : all_conditions()) {
      EXPECT_EQ(moves_bits(how, base, c.id, backend::model), declared.contains(c.id))
          << how.text() << " and " << c.name;
      if (how.info().cpu != nullptr && !declared.contains(c.id) && !declared.contains(run)) {
        EXPECT_FALSE(moves_bits(how, base, c.id, std::nullopt)) << how.text() << " and " << c.name;
      }
    }
  }
}

TEST(guarantees, two_threads_cannot_race) {
  const strategy how = strategy::parse("threads-atomic");
  choices chosen;
  chosen.at.set(threads, 2);
  EXPECT_FALSE(make_plan(how, dtype::f32, chosen).depends_on().contains(run));
  EXPECT_FALSE(moves_bits(how, chosen.at, run, backend::model));
  chosen.at.set(threads, 3);
  EXPECT_TRUE(make_plan(how, dtype::f32, chosen).depends_on().contains(run));
  EXPECT_TRUE(moves_bits(how, chosen.at, run, backend::model));
}

}  // namespace
}  // namespace sumscope::test
