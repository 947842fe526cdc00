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
  /// `to` must be `from.widened`, unless `from` may round or is one of the four `dtype`s. `label`
  /// starts the message of any error.
  converter(const element_type& from, dtype to, std::string label = {});

  /// `in` is in native byte order and need not be aligned.
  void run(const void* in, std::size_t count, void* out);

  /// Records the type and the losses in `info`, and in `notes` what the user should know.
  void finish(description& info, std::vector<std::string>& notes) const;

 private:
  template <element To>
  void run_to(const std::byte* in, std::size_t count, To* out);
  template <element To, element From>
  void round_floats(const std::byte* in, std::size_t count, To* out);
  template <element To>
  void round_long_doubles(const std::byte* in, std::size_t count, To* out);
  /// Rounds ±magnitude·2^exponent and accounts for it.
  template <element To, class Unsigned>
  To round_one(bool negative, Unsigned magnitude, int exponent);

  const element_type& from_;
  dtype to_;
  std::string label_;
  std::uint64_t rounded_ = 0;
  std::uint64_t overflowed_ = 0;
  std::uint64_t vanished_ = 0;
  /// The exact sum so far is Σ bins_[k]·2^(lowest_exponent_ + k). A bin takes 2^63 terms.
  std::vector<int128> bins_;
  int lowest_exponent_ = 0;
};

/// `source` with every array rounded to `to`. `monitor` must outlive the result.
std::unique_ptr<input> convert_input(std::unique_ptr<input> source, dtype to, progress& monitor);

}  // namespace sumscope::io
