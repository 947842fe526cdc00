#pragma once

#include "model/reference.hpp"
#include "sum/exact.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {

inline rational unrounded(const long_accumulator& total) {
  const long_accumulator::magnitude parts = total.finite_total();
  rational sum;
  for (int i = 0; i < long_accumulator::limb_count; ++i) {
    if (parts.digits[i] == 0) continue;
    sum = sum + rational::of_integer(parts.digits[i], long_accumulator::base_exponent + 32 * i);
  }
  return parts.negative ? -sum : sum;
}

/// The exact sum at every SIMD width against the reference, before and after rounding.
inline testing::AssertionResult exact_everywhere(const std::vector<double>& numbers, dtype type,
                                                 unsigned threads = 1) {
  const array_buffer x = typed(numbers, type, numbers.size() % 5);
  const rational truth = reference_sum(x.view());
  const double rounded = reference_model({type, type})->result(x.view());
  for (const unsigned simd : simd_widths()) {
    long_accumulator total;
    exact_add(total, x.view(), {simd, threads});
    const double direct = to_double(exact_bits(x.view(), type, ending::sum, {simd, threads}), type);
    const bool whole = (total.flags() & seen::not_finite) != 0 || unrounded(total) == truth;
    if (!whole || total.count() != numbers.size() || !same_bits(direct, rounded) ||
        !same_bits(to_double(total.round(type), type), rounded)) {
      return testing::AssertionFailure()
             << name_of(type) << " at simd=" << simd << ", n=" << numbers.size() << ": got "
             << hex_text(direct) << ", expected " << hex_text(rounded);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sumscope::test
