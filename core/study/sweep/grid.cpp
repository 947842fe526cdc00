#include "study/sweep/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "number/rounding.hpp"

namespace sumscope::study {
namespace {

/// One item of a list. A single value is a range of one.
struct range_text {
  std::string_view first;
  std::string_view last;
  char kind = 0;  // ':' for a step, '*' for a factor, 0 for neither
  std::string_view stride = {};
};

range_text cut_range(std::string_view item) {
  const std::size_t dots = item.find("..");
  if (dots == std::string_view::npos) return {item, item};
  const std::string_view rest = item.substr(dots + 2);
  // An x does for a star, which some shells will not leave alone.
  const std::size_t mark = rest.find_first_of(":*x");
  if (mark == std::string_view::npos) return {item.substr(0, dots), rest};
  return {item.substr(0, dots), rest.substr(0, mark), rest[mark] == ':' ? ':' : '*',
          rest.substr(mark + 1)};
}

std::string spell_condition_number(double value) {
  // Fifteen digits hide the rounding errors of a geometric range.
  if (value < 1e4 || std::isinf(value)) return fmt::format("{:.15g}", value);
  const std::string text = fmt::format("{:.14e}", value);
  const std::size_t mark = text.find('e');
  std::string digits = text.substr(0, text.find_last_not_of('0', mark - 1) + 1);
  if (digits.back() == '.') digits.pop_back();
  return fmt::format("{}e{}", digits, std::stoi(text.substr(mark + 1)));
}

class list_reader {
 public:
  explicit list_reader(std::string_view text) : text_(text) {}

  void add_whole(const range_text& r, bool is_simd, std::vector<std::uint64_t>& out) const {
    const std::uint64_t first = whole(r.first);
    const std::uint64_t last = whole(r.last);
    const std::uint64_t stride = r.kind != 0 ? whole(r.stride) : 1;
    if (last < first) fail("a range goes upwards");
    if (r.kind == '*') {
      if (first == 0 || stride < 2) fail("a..b*factor needs a above 0 and a factor above 1");
      for (uint128 v = first; v <= last; v *= stride) out.push_back(static_cast<std::uint64_t>(v));
    } else if (r.kind == 0 && is_simd && first != last) {
      conditions().set(condition::simd, first).set(condition::simd, last);
      for (std::uint64_t v = first; v <= last; v = v == 0 ? 128 : 2 * v) out.push_back(v);
    } else {
      if (stride == 0) fail("the step must be above 0");
      const std::uint64_t steps = (last - first) / stride;
      check_count(static_cast<double>(steps) + 1 + static_cast<double>(out.size()));
      for (std::uint64_t i = 0; i <= steps; ++i) out.push_back(first + i * stride);
    }
  }

  void add_real(const range_text& r, std::vector<std::string>& out) const {
    const double first = real(r.first);
    const double last = real(r.last);
    if (last < first) fail("a range goes upwards");
    if (first < 1) fail("a condition number is at least 1");
    if (first == last) return out.push_back(spell_condition_number(first));
    const bool linear = r.kind == ':';
    const double stride = r.kind != 0 ? real(r.stride) : 10;
    if (std::isinf(last) || std::isinf(stride)) fail("a range must be finite; inf can follow it");
    if (stride <= (linear ? 0 : 1)) fail("a step must be above 0, and a factor above 1");
    const double steps = std::floor(
        1e-9 + (linear ? (last - first) / stride : std::log(last / first) / std::log(stride)));
    check_count(steps + 1 + static_cast<double>(out.size()));
    for (int i = 0; i <= static_cast<int>(steps); ++i) {
      out.push_back(
          spell_condition_number(linear ? first + i * stride : first * std::pow(stride, i)));
    }
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw error(fmt::format("{}: {}", option_text("over", quote(text_)), problem));
  }

 private:
  std::uint64_t whole(std::string_view word) const {
    const std::optional<std::uint64_t> value = parse_count(word);
    if (!value) {
      fail(
          fmt::format("{} is not a whole number such as 12, 1e6 or 2^20; a range is a..b, "
                      "a..b:step or a..b*factor",
                      quote(word)));
    }
    return *value;
  }

  double real(std::string_view word) const {
    const bool power = word.starts_with("2^");
    const std::string_view digits = word.substr(power ? 2 : 0);
    double value = 0;
    const auto [stop, status] = std::from_chars(digits.begin(), digits.end(), value);
    if (status != std::errc{} || stop != digits.end() || std::isnan(value)) {
      fail(fmt::format("{} is not a number such as 1e8, 2^40 or inf", quote(word)));
    }
    return power ? std::exp2(value) : value;
  }

  void check_count(double count) const {
    if (count <= max_sweep_rows) return;
    fail(
        fmt::format("too large: {} values, where a sweep can have {} rows; shorten the range, or "
                    "thin it with a..b:step or a..b*factor",
                    size_text(count), max_sweep_rows));
  }

  std::string_view text_;
};

template <class T>
void drop_repeats(std::vector<T>& list) {
  std::unordered_set<T> seen;
  std::vector<T> kept;
  for (const T& value : list) {
    if (seen.insert(value).second) kept.push_back(value);
  }
  list = std::move(kept);
}

std::string list_text(std::string_view name, const std::vector<std::string>& items) {
  if (items.size() <= 8) return fmt::format("{}={}", name, fmt::join(items, ","));
  return fmt::format("{}={},{},...,{} ({} values)", name, items[0], items[1], items.back(),
                     items.size());
}

std::string list_text(std::string_view name, const std::vector<std::uint64_t>& settings) {
  std::vector<std::string> items;
  for (std::size_t first = 0, end = 1; first < settings.size(); first = end++) {
    while (end < settings.size() && settings[end] == settings[end - 1] + 1) ++end;
    if (end - first < 4) end = first + 1;
    items.push_back(end == first + 1 ? std::to_string(settings[first])
                                     : fmt::format("{}..{}", settings[first], settings[end - 1]));
  }
  return list_text(name, items);
}

}  // namespace

void sweep_grid::add(std::string_view text) {
  const list_reader reader(text);
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals + 1 == text.size()) {
    reader.fail("give NAME=VALUES, as in offset=0..15 or simd=128,256,512");
  }
  if (text.find('=', equals + 1) != std::string_view::npos) {
    reader.fail("give each name an " + option_text("over") + " of its own");
  }
  const std::string_view name = text.substr(0, equals);
  const std::vector<std::string_view> items = split(text.substr(equals + 1), ',');
  if (name == "cond") {
    for (const std::string_view item : items) reader.add_real(cut_range(item), condition_numbers);
    return drop_repeats(condition_numbers);
  }
  if (name == "n") {
    for (const std::string_view item : items) reader.add_whole(cut_range(item), false, lengths);
    return drop_repeats(lengths);
  }
  if (std::ranges::count(all_conditions(), name, &condition_info::name) == 0) {
    std::vector<std::string> names;
    for (const condition_info& c : all_conditions()) names.emplace_back(c.name);
    reader.fail(
        fmt::format("the names are {}, and a generator's n and cond", fmt::join(names, ", ")));
  }
  const condition c = parse_condition(name);
  const auto known = std::ranges::find(dimensions, c, &dimension::varied);
  dimension d = known != dimensions.end() ? *known : dimension{c, {}};
  for (const std::string_view item : items) {
    reader.add_whole(cut_range(item), c == condition::simd, d.settings);
  }
  for (const std::uint64_t setting : d.settings) conditions().set(c, setting);
  drop_repeats(d.settings);
  (known != dimensions.end() ? *known : dimensions.emplace_back()) = std::move(d);
}

const dimension* sweep_grid::find(condition c) const {
  const auto found = std::ranges::find(dimensions, c, &dimension::varied);
  return found != dimensions.end() ? &*found : nullptr;
}

double sweep_grid::cell_count() const {
  double count = 1;
  for (const dimension& d : dimensions) count *= static_cast<double>(d.settings.size());
  return count;
}

double sweep_grid::input_count() const {
  return static_cast<double>(std::max<std::size_t>(lengths.size(), 1) *
                             std::max<std::size_t>(condition_numbers.size(), 1));
}

std::uint64_t sweep_grid::stride(condition c) const {
  std::uint64_t cells = 1;
  for (const dimension& d : dimensions) cells = d.varied == c ? 1 : cells * d.settings.size();
  return cells;
}

conditions sweep_grid::cell(std::uint64_t index, conditions base) const {
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    const auto& [varied, settings] = dimensions[i];
    base.set(varied, settings[index % settings.size()]);
    index /= settings.size();
  }
  return base;
}

std::string sweep_grid::text() const {
  std::vector<std::string> parts;
  if (!lengths.empty()) parts.push_back(list_text("n", lengths));
  if (!condition_numbers.empty()) parts.push_back(list_text("cond", condition_numbers));
  for (const dimension& d : dimensions) parts.push_back(list_text(name_of(d.varied), d.settings));
  return fmt::format("{}", fmt::join(parts, " x "));
}

conditions restricted(const conditions& at, condition_set kept) {
  conditions out;
  for (const condition_info& c : all_conditions()) {
    if (at.has(c.id) && kept.contains(c.id)) out.set(c.id, at[c.id]);
  }
  return out;
}

std::size_t conditions_hash::operator()(const conditions& at) const {
  std::uint64_t hash = 0;
  for (const condition_info& c : all_conditions()) hash = mixed(hash, at[c.id]);
  return hash;
}

std::string size_text(double count) {
  return count < 1e9 ? fmt::format("{:.0f}", count) : fmt::format("{:.3g}", count);
}

}  // namespace sumscope::study
