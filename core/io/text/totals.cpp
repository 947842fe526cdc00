#include "io/text/totals.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <cmath>

namespace sumscope::io::text {
namespace {

/// As spreadsheets, pandas and reports write them. Only ASCII letters match in either case.
constexpr std::pair<label, std::string_view> vocabulary[] = {
    {label::subtotal,
     "subtotal subtotals zwischensumme teilergebnis gesamtergebnis subtotaal "
     "subtotale 小计 小計 소계"},
    {label::total,
     "total totals sum overall summe gesamt gesamtsumme insgesamt ergebnis totale "
     "totaal totalt totaux somme suma summa soma razem celkem toplam yhteensä "
     "összesen jumlah Σ Итого ИТОГО Всего итог Разом 合计 合計 总计 總計 総計 합계 총계"},
    {label::mean,
     "mean average avg mittelwert durchschnitt moyenne promedio média gemiddelde "
     "Среднее 平均 평균"},
    {label::statistic, "median min max minimum maximum std stdev stddev variance count"}};

struct known_words {
  std::vector<std::pair<label, std::string_view>> all;
  /// Two letters at either end turn most labels away at once.
  std::bitset<65536> starts, ends;

  static std::size_t key(const char* two) {
    return static_cast<std::size_t>((two[0] & 0xdf) << 8 | (two[1] & 0xdf));
  }

  known_words() {
    for (const auto& [kind, words] : vocabulary) {
      for (const std::string_view one : split(words, ' ')) {
        all.emplace_back(kind, one);
        starts[key(one.begin())] = ends[key(one.end() - 2)] = true;
      }
    }
    starts[key("all")] = true;
  }
};

const known_words labels;

bool spells_word(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, [](char c) { return lower_case(c); });
}

/// The weight of the last digit of `value`, at most 1, and how many digits it has.
std::pair<double, int> precision_of(double value) {
  const std::string text = fmt::format("{:.6e}", std::abs(value));
  const std::size_t letter = text.find('e');
  const int digits = std::max(static_cast<int>(text.find_last_not_of("0.", letter - 1)), 1);
  const auto tens = static_cast<double>(exponent_of(std::string_view(text).substr(letter + 1)));
  return {std::min(std::pow(10.0, tens - digits + 1), 1.0), digits};
}

/// Watching is slower than reading, so it ends once a group is longer than a report's.
std::uint64_t rows_to_watch(std::size_t columns) {
  return std::clamp<std::uint64_t>(100'000 / (columns + 1), 8, 1000);
}

}  // namespace

label label_of(std::string_view text) {
  const auto is_ornament = [](char c) { return c == '*' || c == ':' || c == '=' || c == ' '; };
  while (!text.empty() && is_ornament(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_ornament(text.back())) text.remove_suffix(1);
  if (text.size() < 2 || !(labels.starts[known_words::key(text.begin())] ||
                           labels.ends[known_words::key(text.end() - 2)])) {
    return label::ordinary;
  }
  if (spells_word(text, "all")) return label::total;
  for (const auto& [kind, word] : labels.all) {
    if (word.size() > text.size()) continue;
    // Chinese, Japanese and Korean need no space between words.
    const auto parts = [&, first = word[0]](char c) {
      return c == ' ' || c == ':' || c == '(' || c == '=' || (first & 0xf0) == 0xe0;
    };
    const std::size_t rest = text.size() - word.size();
    if ((rest == 0 || parts(text[word.size()])) && spells_word(text.substr(0, word.size()), word)) {
      return kind;
    }
    if (rest != 0 && (parts(text[rest - 1]) || text[rest - 1] == '-') &&
        spells_word(text.substr(rest), word)) {
      return kind == label::total && word != "sum" ? label::subtotal : kind;
    }
  }
  return label::ordinary;
}

totals::totals(std::span<const column> columns, const destination& to) : to_(to) {
  for (const column& c : columns) {
    if (c.position() < to.plan.min_cells) columns_.push_back(&c);
  }
  has_text_ = std::ranges::count(to.plan.columns, role::text, &column_plan::holds) != 0;
  signs_.resize(columns_.size());
  levels_.fill(group_ = here());
  if (to.chosen.totals.empty()) watched_until_ = rows_to_watch(columns_.size());
}

totals::mark totals::here() const {
  mark now(columns_.size());
  std::ranges::transform(columns_, now.begin(), &column::so_far);
  return now;
}

std::vector<double> totals::last_values() const {
  std::vector<double> values(columns_.size());
  std::ranges::transform(columns_, values.begin(), &column::last);
  return values;
}

/// Whether at least half of `values` are the sums or means of their columns since `from`. The
/// others may be years or rates.
bool totals::agrees(std::span<const double> values, const mark& from, test how) const {
  const double rounding = std::max(1e-6, std::ldexp(2, -format_of(to_.chosen.type).precision));
  std::size_t agreeing = 0;
  std::size_t differing = 0;
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    const double size = std::abs(values[k]);
    const double sum = columns_[k]->so_far().sum - from[k].sum - (how.added ? values[k] : 0);
    if (!std::isfinite(size) || (size == 0 && sum == 0 && (how.unlabelled || values.size() > 1)))
      continue;
    const std::uint64_t terms = columns_[k]->so_far().count - from[k].count - (how.added ? 1 : 0);
    const double gap = std::abs(values[k] - sum / static_cast<double>(how.mean ? terms : 1));
    bool same = terms >= how.min_terms && gap <= (how.roughly ? size / 4 : 1 + size / 32);
    if (same && !how.roughly) {
      // The total is rounded to its last digit, and its terms may have been too.
      const auto [unit, digits] = precision_of(size);
      const double slack = unit / 2 + std::min(static_cast<double>(terms) * unit / 2, size / 100);
      same = gap <= (how.unlabelled ? std::min(slack, size / 200) : slack) + size * rounding;
      // Short numbers of both signs, or among zeros, often add up to one of themselves.
      const auto [above, below] = signs_[k];
      same = same && (!how.unlabelled ||
                      (above + below > how.min_terms && (above == 0 || below == 0 || digits > 3) &&
                       (to_.plan.columns.size() > 1 || how.min_terms < 3 || digits > 2)));
    }
    ++(same ? agreeing : differing);
  }
  if (!how.unlabelled) return agreeing >= differing;
  return agreeing != 0 && agreeing + (has_text_ ? 1 : 0) > differing;
}

bool totals::takes(labelled_row row, std::span<const std::string_view> cells) {
  if (to_.chosen.totals == "drop") return leave_out(row);
  if (cells.size() < to_.plan.min_cells) fail_label(row);
  for (const column* c : columns_) row.values.push_back(c->peek(cells[c->position()]));
  if (std::ranges::none_of(row.values, [](double x) { return std::isfinite(x); })) return false;
  if (rows_ == 0 && above_.line == 0 && row.kind != label::statistic) {
    above_ = std::move(row);
    return true;
  }
  // To repeat a single row proves little, unless the table has other totals.
  const test as_sum{.min_terms =
                        row.kind == label::subtotal || any_left_out_ || row.is_last ? 1U : 2U};
  for (std::size_t level = 0; level < levels_.size() && row.kind != label::statistic; ++level) {
    if (row.is_last && agrees(row.values, levels_[level], {.mean = true})) return leave_out(row);
    if (row.kind == label::mean || !agrees(row.values, levels_[level], as_sum)) continue;
    // Rows that a total counts are data, whatever their labels.
    if (!any_left_out_) first_summed_ = {};
    std::fill_n(levels_.begin(), std::min(level + 1, levels_.size() - 1), here());
    last_summed_ = {};
    return leave_out(row);
  }
  if (!row.may_be_data || row.kind == label::subtotal ||
      (row.kind == label::total && agrees(row.values, levels_[0], {.roughly = true}))) {
    fail_label(row);
  }
  if (first_summed_.line == 0) first_summed_ = row;
  last_summed_ = std::move(row);
  return false;
}

bool totals::leave_out(const labelled_row& row) {
  to_.log.mention("Left out as a total or summary (see --totals)", {row.line}, row.text);
  return any_left_out_ = true;
}

/// Cuts the table into groups that each end in their sum, for as long as that works.
void totals::watch() {
  const std::vector<double> values = last_values();
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (std::abs(values[k]) > 0) ++signs_[k][values[k] < 0 ? 1 : 0];
  }
  if (rows_ == 1) first_ = {.line = last_line_, .text = {}, .values = values};
  if (!agrees(values, group_, {.added = true, .unlabelled = true})) return;
  if (!group_ends_.empty()) later_group_end_ = rows_;
  if (group_ends_.size() < 100) group_ends_.push_back(last_line_);
  group_ = here();
  watched_until_ = rows_ + rows_to_watch(columns_.size());
}

void totals::finish() {
  if (!to_.chosen.totals.empty()) return;
  const mark& top = levels_.back();
  if (above_.line != 0) {
    if (!agrees(above_.values, top, {.mean = above_.kind == label::mean})) fail_label(above_);
    leave_out(above_);
  }
  if (last_summed_.line != 0 && last_summed_.line == last_line_) fail_label(last_summed_);
  if (first_summed_.line != 0 && any_left_out_) fail_label(first_summed_);
  // Sorting puts a total among its rows.
  if (first_summed_.kind == label::total && agrees(first_summed_.values, top, {.added = true})) {
    fail_sum({first_summed_.line}, "the sum of the other rows");
  }
  if (rows_ < 3) return;
  if (later_group_end_ + 1 >= rows_) {
    if (later_group_end_ != rows_) group_ends_.push_back(last_line_);  // the total of the totals
    fail_sum(group_ends_, "the sum of the rows above it, as later rows are");
  }
  // Of three rows, as in 1, 2, 3, one is often the sum by chance.
  const auto adds_up = [&](std::span<const double> values, std::uint64_t line, bool mean) {
    const bool odd = line == odd_line_;
    return (odd || !mean) && agrees(values, top, {mean, odd ? 2U : 3U, true, true});
  };
  if (adds_up(last_values(), last_line_, false))
    fail_sum({last_line_}, "the sum of the rows above it");
  if (adds_up(last_values(), last_line_, true))
    fail_sum({last_line_}, "the mean of the rows above it");
  // A lone series such as 1, 1/2, 1/4, ... starts with the sum of the rest.
  if (to_.plan.columns.size() > 1 && adds_up(first_.values, first_.line, false)) {
    fail_sum({first_.line}, "the sum of the rows below it");
  }
}

void totals::fail_label(const labelled_row& row) const {
  to_.log.fail({row.line},
               "{} is labelled as a total or summary, but the other rows do not confirm it; pass "
               "--totals drop to leave such rows out, or --totals keep if it is data",
               excerpt(row.text));
}

void totals::fail_sum(const std::vector<std::uint64_t>& lines, std::string_view what) const {
  to_.log.fail({lines[0]},
               "within rounding this row is {}, so it may be a total; pass --totals {}{} to leave "
               "out such rows, or --totals keep if they are data",
               what, fmt::format("{}", fmt::join(lines, ",")), lines.size() < 100 ? "" : ",...");
}

}  // namespace sumscope::io::text
