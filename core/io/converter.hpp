#pragma once

#include <string>
#include <vector>

#include "io/element_type.hpp"
#include "io/input.hpp"

namespace sumscope::io {

/// Turns the elements of one array into a type that can be summed, rounding each at most once, and
/// keeps account of what that loses.
class converter {
 public:
  /// `to` must be `from.widened` or, for an integer, f64, unless `from` may round or is one of the
  /// four `dtype`s. `label` starts the message of any error.
  converter(const element_type& from, dtype to, std::string label = {});

  /// Says that nobody asked for rounding to `to`, which is f64, so `finish` is to hand over what it
  /// left out: with `parts`, for each element.
  void keep_remainders(bool parts);
  /// How many elements are to come, which saves growing the parts.
  void expect(std::uint64_t count) { expected_ = count; }

  /// `in` is in native byte order and need not be aligned.
  void run(const void* in, std::size_t count, void* out);

  /// Records the type and the losses in `info`, and in `notes` what the user should know.
  void finish(description& info, std::vector<std::string>& notes);

 private:
  template <element To>
  void run_to(const std::byte* in, std::size_t count, To* out);
  template <element To, element From>
  void round_floats(const std::byte* in, std::size_t count, To* out);
  template <element To>
  void round_long_doubles(const std::byte* in, std::size_t count, To* out);
  template <element To>
  void round_integers(const std::byte* in, std::size_t count, To* out);
  /// One block of 64-bit integers, of which the first is element `index` of the array.
  void split_integers(const std::byte* in, std::size_t count, double* out, std::uint64_t index);
  /// Rounds ±magnitude·2^exponent, element `i` of this run, and accounts for it.
  template <element To, class Unsigned>
  To round_one(std::size_t i, bool negative, Unsigned magnitude, int exponent);
  /// `bits` is the double nearest to the magnitude.
  void keep_parts(std::uint64_t index, bool negative, int128 magnitude, int exponent,
                  std::uint64_t bits);

  const element_type& from_;
  dtype to_;
  std::string label_;
  std::uint64_t rounded_ = 0;
  std::uint64_t overflowed_ = 0;
  std::uint64_t vanished_ = 0;
  /// The exact sum so far is Σ bins_[k]·2^(lowest_exponent_ + k). A bin takes 2^63 terms.
  std::vector<int128> bins_;
  int lowest_exponent_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t expected_ = 0;
  std::optional<remainders> left_;
  bool keep_parts_ = false;
};

/// `source` with every array rounded to `to`. `monitor` must outlive the result.
std::unique_ptr<input> convert_input(std::unique_ptr<input> source, dtype to, progress& monitor);

/// `source` without the values that `wanted.missing` names, for one that does not look for them.
std::unique_ptr<input> skip_missing(std::unique_ptr<input> source, const request& wanted,
                                    progress& monitor);

}  // namespace sumscope::io
