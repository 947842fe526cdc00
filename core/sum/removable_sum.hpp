#pragma once

#include "number/long_accumulator.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// An exact sum from which terms can be taken again. It counts its infinities and NaNs, where a
/// long accumulator only remembers that it met one.
class removable_sum {
 public:
  removable_sum() = default;
  /// An infinity or a NaN in `total` stays for good.
  explicit removable_sum(const long_accumulator& total) : finite_(total) {}

  template <element T>
  void add(T term) {
    const std::uint32_t kind = seen_in(bits_of(term), format_of(dtype_of<T>)) & seen::not_finite;
    if (kind == 0) return finite_.add(term);
    finite_.note(0, 1);
    ++specials_[kind / 2];
  }
  void add(values x, execution how = {});
  /// Adds a finite value to the total, as no term of its own.
  void add_part(double part) { finite_.add_part(decode(bits_of(part), format_of(dtype::f64))); }
  void merge(const removable_sum& other);

  /// The term must have been added.
  void take_back(double term);
  /// Throws `std::invalid_argument`, with nothing changed, where `part` is plainly no part of this.
  void remove(const removable_sum& part);

  void clear() {
    finite_.clear();
    specials_ = {};
  }

  std::uint64_t count() const { return finite_.count(); }
  /// Those of `seen::not_finite` that hold now.
  std::uint32_t non_finite() const;
  /// The finite terms' total, with the count of all.
  const long_accumulator& finite() const { return finite_; }
  long_accumulator total() const;

  std::uint64_t round(dtype type, ending end = ending::sum) const {
    return non_finite() != 0 ? non_finite_sum(non_finite(), format_of(type))
                             : finite_.round(type, end);
  }

 private:
  long_accumulator finite_;
  std::array<std::uint64_t, 3> specials_{};  // by half of their flag in `seen`
};

}  // namespace sumscope
