// Values that look like codes for "no value" more than like data.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/number_text.hpp"
#include "study/analyze/diagnose.hpp"

namespace sumscope::study {
namespace {

/// One end of the values that are still taken for data.
struct extreme {
  double value;
  std::uint64_t count = 0;
  std::uint64_t index = 0;
};

/// The least and the greatest of the values strictly between `low` and `high`.
std::pair<extreme, extreme> extremes_between(values x, double low, double high) {
  extreme least{infinity};
  extreme greatest{-infinity};
  with_type(x.type, [&]<class T>(T) {
    // Most blocks hold no new extreme, and this test of them is vectorised.
    constexpr std::uint64_t block = 256;
    const auto is_inside = [&](const T* terms) {
      using number = decltype(widen(T{}));
      const auto from = static_cast<number>(least.value);
      const auto to = static_cast<number>(greatest.value);
      unsigned inside = 0;
      for (const T term : std::span(terms, block))
        inside += unsigned{widen(term) > from} & unsigned{widen(term) < to};
      return inside == block;
    };
    for (std::uint64_t i = 0; i < x.count; ++i) {
      while (i % block == 0 && x.count - i > block && is_inside(x.as<T>() + i)) i += block;
      const double value = widen(x.as<T>()[i]);
      if (value > least.value && value < greatest.value) continue;
      if (std::isnan(value) || value <= low || value >= high) continue;
      if (value < least.value) least = {value, 0, i};
      if (value > greatest.value) greatest = {value, 0, i};
      least.count += value == least.value ? 1 : 0;
      greatest.count += value == greatest.value ? 1 : 0;
    }
  });
  return {least, greatest};
}

/// -99, 999.9, -9999, -999.25, -9.99e33, -8888 and the like.
bool repeats_a_digit(double value, dtype type) {
  if (std::abs(value) < 99) return false;
  std::string digits = shortest_text(std::abs(value), type);
  digits.erase(std::min(digits.find('e'), digits.size()));
  std::erase(digits, '.');
  const auto only = [&](char digit) {
    return digits.find_first_not_of(digit) == std::string::npos;
  };
  return only('9') || digits == "99925" || (digits.size() >= 4 && (only('8') || only('7')));
}

/// -200 and the like, which is a code only among values that cannot be negative.
bool is_negative_hundreds(const extreme& end) {
  return end.value < 0 && std::fmod(end.value, 100) == 0 && end.count > 2;
}

/// The ends of the integer types of 16 bits and more, netCDF's default fills, and the like.
bool is_a_limit(double value) {
  const double size = std::abs(value);
  for (const double end : {0x1p15, 0x1p16, 0x1p31, 0x1p32, 0x1p63, 0x1p64}) {
    if (size <= end && size >= end - 2 && size == std::trunc(size)) return true;
  }
  constexpr float fills[] = {1e20F, 1e30F, 1e34F, 1e35F, 1e36F, 1e37F, 9.96921e36F, 3.4028235e38F};
  return std::ranges::count(fills, round_to(size, dtype::f32)) != 0;
}

/// Whether `end` lies so far from the other values, from `least` to `greatest`, that it is no
/// datum.
bool stands_apart(const extreme& end, dtype type, double least, double greatest) {
  const double size = std::abs(end.value);
  const double others = std::max(std::abs(least), std::abs(greatest));
  const double gap = end.value < least ? least - end.value : end.value - greatest;
  if (repeats_a_digit(end.value, type)) {
    // Prices and counts reach 99 and 999 too.
    if (end.value > 0) return size > 5 * others && (end.count > 1 || (size >= 999 && others != 0));
    const double range = greatest - least;
    return (gap > 3 * range && size > 2 * others) ||
           (end.count > 2 && gap > range && gap > size / 2) ||
           (least >= 0 && (end.count > 1 || size > greatest));
  }
  // An array of just two values is a mask.
  if (least == greatest) return false;
  if (is_negative_hundreds(end) && !is_a_limit(end.value)) return least >= 0;
  return gap > 3 * (greatest - least) && size > 2 * others;
}

/// As --missing must be given it.
std::string spelling_of(const extreme& end, const io::array& data) {
  if (!data.info.whole || std::abs(end.value) > 0x1p64)
    return shortest_text(end.value, data.data.type);
  rational stored = rational::of(end.value);
  if (data.info.remainder) {
    for (const auto& part : data.info.remainder->parts)
      stored = stored + rational::of(part[end.index]);
  }
  return stored.decimal(20);
}

}  // namespace

std::vector<suspect_code> find_suspect_codes(const io::array& data) {
  // After --convert, what is seen here is not what --missing would have to name.
  if (data.info.rounded != 0 && !data.info.remainder) return {};
  const values x = data.data;
  // A file may have several codes, as for "not measured" and "below the limit".
  constexpr std::size_t max_codes = 4;
  std::vector<extreme> ends;
  auto [least, greatest] = extremes_between(x, -infinity, infinity);
  double low = -infinity;
  double high = infinity;
  while (least.value < greatest.value && ends.size() < max_codes) {
    // The larger first, so that of 5 and 999 it is 5 that remains.
    const bool low_first = std::abs(least.value) > std::abs(greatest.value);
    const auto is_round = [&](const extreme& end) {
      return repeats_a_digit(end.value, x.type) || is_a_limit(end.value) ||
             is_negative_hundreds(end);
    };
    if (!is_round(least) && !is_round(greatest)) break;
    const bool take_low = is_round(least) && (low_first || !is_round(greatest));
    ends.push_back(take_low ? least : greatest);
    (take_low ? low : high) = ends.back().value;
    std::tie(least, greatest) = extremes_between(x, low, high);
  }
  // What was set aside but is no code goes back among the data, from the inside out.
  std::vector<suspect_code> found;
  double from = least.value;
  double to = greatest.value;
  for (const extreme& end : ends | std::views::reverse) {
    if (stands_apart(end, x.type, from, to)) {
      found.push_back({spelling_of(end, data), end.count, from, to});
    } else {
      from = std::min(from, end.value);
      to = std::max(to, end.value);
    }
  }
  return found;
}

}  // namespace sumscope::study
