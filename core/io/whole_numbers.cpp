#include "io/whole_numbers.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sumscope::io {

void whole_numbers::add_long(std::string_view text, double value, std::uint64_t index) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  // 1e100 stands for a float, and 100.00 for an integer.
  const std::string_view tail = text.substr(digits.size());
  whole_ = tail.empty() ||
           ((tail[0] == '.' || tail[0] == ',') && tail.find_first_not_of('0', 1) == npos);
  if (!whole_) {
    left_ = {};
    return;
  }
  // So that 2^61 of them fit the sum.
  if (std::abs(value) > 0x1p65) {
    const rational magnitude = rational::of_digits(digits);
    return add_huge(negative ? -magnitude : magnitude, value, index);
  }
  int128 integer = 0;
  for (const char digit : digits) integer = integer * 10 + (digit - '0');
  if (negative) integer = -integer;
  sum_ += integer;
  const auto rest = static_cast<std::int64_t>(integer - static_cast<int128>(value));
  if (rest == 0) return;
  ++rounded_;
  if (keep_parts_) left_.set(0, index, static_cast<double>(rest));
}

void whole_numbers::add_huge(const rational& number, double value, std::uint64_t index) {
  whole_ = std::isfinite(value);
  if (!whole_) return;
  huge_sum_ = huge_sum_.value_or(rational()) + number;
  rational rest = number - rational::of(value);
  if (rest.sign() != 0) ++rounded_;
  for (std::size_t part = 0; keep_parts_ && rest.sign() != 0; ++part) {
    const double nearest = rest.round_to(dtype::f64);
    left_.set(part, index, nearest);
    rest = rest - rational::of(nearest);
  }
}

void whole_numbers::finish(description& info) {
  info.whole = whole_;
  if (!whole_ || rounded_ == 0) return;
  info.rounded = rounded_;
  info.source_sum = rational::of_integer(sum_) + huge_sum_.value_or(rational());
  for (std::vector<double>& part : left_.parts) part.resize(info.count);
  info.remainder = std::make_shared<remainders>(std::move(left_));
}

}  // namespace sumscope::io
