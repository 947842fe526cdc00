#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "number/rounding.hpp"

namespace sumscope::io {

/// The `key=value` list of one generator. A family asks for each of its parameters in turn, which
/// builds the full spelling. The text must outlive this.
class parameters {
 public:
  parameters(std::string_view family, std::string_view text, dtype type);

  dtype type() const { return type_; }
  std::uint64_t count() const { return count_; }
  std::uint64_t seed() const { return seed_; }
  const std::vector<std::uint64_t>& shape() const { return shape_; }

  std::uint64_t whole(std::string_view key, std::uint64_t fallback);
  /// A decimal, a hex float, `2^-11`, `inf` or `nan`, rounded once to `rounded_to`.
  double real(std::string_view key, std::string_view fallback, dtype rounded_to = dtype::f64);

  /// Throws `error` for a key that nothing asked for.
  std::string full_spelling() const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  const setting* find(std::string_view key) const;
  void check_size(uint128 count) const;
  void read_shape(std::string_view text);
  void record(std::string_view key, std::string_view value);

  std::string context_;
  std::vector<setting> given_;
  std::vector<std::string> known_;
  std::string spelling_;
  dtype type_;
  std::vector<std::uint64_t> shape_;
  std::uint64_t count_ = 1;
  std::uint64_t seed_ = 0;
};

}  // namespace sumscope::io
