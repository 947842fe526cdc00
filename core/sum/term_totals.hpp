// The exact totals behind one output of a prefix, window or keyed sum. They start the vector
// kernels off, and settle each output that those leave in doubt.
#pragma once

#include "sum/output_rule.hpp"
#include "sum/removable_sum.hpp"

namespace sumscope {

/// Values that lie `step` elements apart.
struct strided {
  values all;
  std::uint64_t start = 0;
  std::uint64_t step = 1;

  static strided of(const slices& x, std::uint64_t slice) {
    return {x.all, x.start(slice), x.inner};
  }

  double operator[](std::uint64_t i) const { return all[start + i * step]; }
};

class term_totals {
 public:
  explicit term_totals(const output_rule& rule = {}) : rule_(rule) {}

  // These pass over what the rule skips. Terms must leave in the order in which they came. `rest`
  // is what must be added to `term` to make the number.
  void add(double term, std::span<const double> rest = {}) { change(term, rest, false); }
  void remove(double term, std::span<const double> rest = {}) { change(term, rest, true); }
  void add(const strided& x, std::uint64_t first, std::uint64_t last, unsigned simd) {
    change(x, first, last, simd, false);
  }
  void remove(const strided& x, std::uint64_t first, std::uint64_t last, unsigned simd) {
    change(x, first, last, simd, true);
  }

  void merge(const term_totals& other);
  void clear();

  std::uint64_t count() const { return sum_.count(); }
  /// With the flags that these terms alone would give.
  long_accumulator sum() const;
  const long_accumulator& squares() const { return squares_; }

  double round() const;
  /// Whether any set of terms that includes these gives NaN.
  bool spoils_all() const;

  /// Writes the parts of the rule's bounded accumulator (bounded_kernel.hpp), `stride` apart.
  void write_parts(double* parts, std::size_t stride) const;

 private:
  void change(double term, std::span<const double> rest, bool removing);
  void change(const strided& x, std::uint64_t first, std::uint64_t last, unsigned simd,
              bool removing);
  void change(values x, unsigned simd, bool removing);
  void write_moments(double* parts, std::size_t stride) const;
  bool only_minus_zeros() const { return minus_zeros_ >= count(); }

  output_rule rule_;
  removable_sum sum_;
  long_accumulator squares_;       // of the finite terms
  std::uint64_t minus_zeros_ = 0;  // in a row, among the latest terms
};

/// The totals of a range of some values, which is cheap to move forwards.
class range_totals {
 public:
  range_totals(const output_rule& rule, unsigned simd) : totals_(rule), simd_(simd) {}

  /// `before`, unless it is null, is part of every range, and must outlive their use.
  void start(const strided& x, const term_totals* before) {
    x_ = x;
    before_ = before;
    is_set_ = false;
  }

  const term_totals& over(std::uint64_t first, std::uint64_t last);

 private:
  term_totals totals_;
  unsigned simd_;
  strided x_;
  const term_totals* before_ = nullptr;
  bool is_set_ = false;
  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
};

}  // namespace sumscope
