#pragma once

#include "number/values.hpp"
#include "pasted.hpp"
#include "snippet_plans.hpp"
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {

/// Compares each function with its strategy's model. run(function, x, offset) returns the bytes of
/// the result.
template <class Run>
void expect_bits_of_models(language written_in, const std::vector<pasted_function>& pasted,
                           Run run) {
  const std::vector<std::vector<double>> inputs = {
      {},         {-0.0, -0.0},          {1, infinity, 2},       {infinity, 1, -infinity},
      {6e4, 6e4}, {0x1p-24, 0x1p-23, 0}, order_sensitive(1, 67), order_sensitive(2, 13'001)};
  const std::vector<plan> plans = snippet_plans(written_in);
  ASSERT_EQ(plans.size(), pasted.size());
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const plan& p = plans[i];
    for (const std::vector<double>& numbers : inputs) {
      const array_buffer x = typed(numbers, p.storage, p.at[condition::offset]);
      const std::uint64_t bits = run(pasted[i], x.view(), p.at[condition::offset]);
      const double found =
          p.types.round_to == dtype::f64 ? from_bits<double>(bits) : from_bits<float>(bits);
      const double expected = run_once(p, x.view(), x.view());
      if (std::isnan(found) && std::isnan(expected)) continue;
      EXPECT_TRUE(same_bits(found, expected))
          << numbers.size() << " values, " << p.how.text() << '\n'
          << write_snippet(p, written_in)->code;
    }
  }
}

}  // namespace sumscope::test
