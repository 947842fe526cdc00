// Sums whose bits do not depend on the machine, the SIMD width, the address or the thread count.
//
// In all of them the empty sum is +0, only −0s give −0, and a NaN result is the canonical one. The
// caller's rounding mode and flush-to-zero flags change nothing and are left as found. All
// functions may be called from several threads at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <sumscope/half.hpp>

namespace sumscope {

struct sum_options {
  /// The most threads to use, the caller's included; 0 means one for each core. Short inputs use
  /// fewer.
  unsigned threads = 1;
};

/// The true sum, rounded once to nearest even. Only that rounding can overflow. Opposite infinities
/// give NaN. On one thread it never throws, and up to 2,048 values it allocates nothing.
float exact_sum(std::span<const float> x, sum_options options = {});
double exact_sum(std::span<const double> x, sum_options options = {});
float exact_sum(std::span<const f16> x, sum_options options = {});
float exact_sum(std::span<const bf16> x, sum_options options = {});

/// The sum in one tree of additions that depends only on the length and the result type, and that
/// no release will change. A term passes through at most 26 + ceil(log2 n) additions. On one thread
/// it allocates nothing and never throws.
float fixed_sum(std::span<const float> x, sum_options options = {});
double fixed_sum(std::span<const double> x, sum_options options = {});
float fixed_sum(std::span<const f16> x, sum_options options = {});
float fixed_sum(std::span<const bf16> x, sum_options options = {});

/// An exact sum of up to 2^64 − 1 terms of any mix of types, built in pieces. The order of `add`
/// and `merge` calls never shows in a result or in the serialised bytes. Copyable; about 1 KiB.
class exact_accumulator {
 public:
  exact_accumulator() noexcept;

  void add(double term) noexcept;
  void add(float term) noexcept;
  void add(f16 term) noexcept;
  void add(bf16 term) noexcept;

  /// Much faster than adding the terms one by one.
  void add(std::span<const double> terms, sum_options options = {});
  void add(std::span<const float> terms, sum_options options = {});
  void add(std::span<const f16> terms, sum_options options = {});
  void add(std::span<const bf16> terms, sum_options options = {});

  /// Takes back terms that were added, of which no trace is then left, but for one: if a term other
  /// than −0 is taken back, a zero sum of those that remain is +0. Throws `std::invalid_argument`,
  /// and changes nothing, where they plainly were not added. An infinity or a NaN that came through
  /// `deserialize` cannot be taken back.
  void remove(double term);
  void remove(float term);
  void remove(f16 term);
  void remove(bf16 term);
  void remove(std::span<const double> terms, sum_options options = {});
  void remove(std::span<const float> terms, sum_options options = {});
  void remove(std::span<const f16> terms, sum_options options = {});
  void remove(std::span<const bf16> terms, sum_options options = {});

  void merge(const exact_accumulator& other) noexcept;

  /// The number of terms.
  std::uint64_t count() const noexcept;

  /// The sum, rounded once to T: `double`, `float`, `f16` or `bf16`.
  template <class T>
  T round() const noexcept;

  /// The sum over the count, rounded once to T. NaN if there are no terms.
  template <class T>
  T mean() const noexcept;

  /// Bytes that any later release reads on any machine.
  std::vector<std::byte> serialize() const;

  /// Throws `std::invalid_argument`, naming the fault, for bytes that `serialize` did not write.
  static exact_accumulator deserialize(std::span<const std::byte> bytes);

 private:
  alignas(8) std::byte state_[1152];
};

}  // namespace sumscope
