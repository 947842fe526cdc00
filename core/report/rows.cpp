#include "report/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "number/values.hpp"
#include "report/captions.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::report {
namespace {

void add_traits(recorded_row& row, const plan& p) {
  row.guarantee = guarantee_text(p);
  row.never_rounds = p.never_rounds();
}

std::optional<plan> known_plan(const recorded_row& row) {
  try {
    choices chosen;
    chosen.at = row.at;
    chosen.where = backend::model;
    return make_plan(strategy::parse(row.kernel), row.type, chosen);
  } catch (const error&) {
    return {};  // a peer, or a strategy of a later release
  }
}

// A row's place on the axes, and everything else that sets it apart.
std::pair<std::string, std::string> split_coordinates(const recorded_row& row,
                                                      const plot_axes& axes) {
  std::string place;
  std::string rest = family_of(row);
  (axes.count ? place : rest) += fmt::format(" {}", row.count);
  (axes.condition_number ? place : rest) +=
      fmt::format(" {}", generated_condition_number(row).value_or(0));
  for (const condition_info& c : all_conditions()) {
    (axes.varied.contains(c.id) ? place : rest) += fmt::format(" {}", row.at[c.id]);
  }
  return {place, rest};
}

}  // namespace

recorded_row row_of(const input_report& input, const result& r) {
  recorded_row row;
  row.kernel = r.what.how.text();
  row.input = printable(input.info.name);
  row.type = input.info.type;
  row.count = input.info.count;
  row.axis = input.axis;
  row.op = op_text(input.op);
  row.accumulate = r.what.types.accumulate;
  row.round_to = r.what.types.round_to;
  row.at = r.what.at;
  row.where = r.what.where;
  add_traits(row, r.what);
  row.reused = r.reused;
  row.bound = r.bound;
  for (const double value : r.values) row.digest = mixed(row.digest, bits_of(value));
  if (r.ns_per_element) {
    row.time = speed{*r.ns_per_element, r.timing ? r.timing->relative * *r.ns_per_element / 2 : 0,
                     r.timing && r.timing->noisy};
  }
  if (!r.worst) return row;
  const auto& [slice, truth, error] = *r.worst;
  row.number = r.values[slice];
  row.value = r.text(slice);
  row.truth = truth.text(row.type == dtype::f64 || row.round_to == dtype::f64 ? 34 : 17);
  row.error = error.absolute.round_to(dtype::f64);
  row.error_ulp = error.ulps;
  row.correctly_rounded = error.correctly_rounded;
  if (truth.finite && !truth.is_zero()) {
    row.ulp = std::ldexp(1.0, spacing_exponent(truth.finite->binary_exponent(), *row.round_to));
  }
  return row;
}

recorded_row compared_row(const input_report& input, const result& r) {
  recorded_row row = row_of(input, r);
  const deviation error = input.error_of(r);
  row.number = r.values[input.worst_slice];
  row.value = r.text(input.worst_slice);
  row.truth = input.truth->text(input.truth_digits());
  row.error = error.absolute.round_to(dtype::f64);
  row.error_ulp = error.ulps;
  row.correctly_rounded = error.correctly_rounded;
  row.bound =
      input.compared.empty() ? std::nullopt : input.compared[&r - input.results.data()].bound;
  const std::optional<double> ulps_in_one = input.in_ulps(1);
  row.ulp = ulps_in_one ? std::optional(1 / *ulps_in_one) : std::nullopt;
  return row;
}

std::vector<recorded_row> in_one_unit(std::span<const recorded_row> rows) {
  std::vector<recorded_row> all(rows.begin(), rows.end());
  if (std::ranges::adjacent_find(all, std::not_equal_to{}, &recorded_row::round_to) == all.end()) {
    return all;
  }
  for (recorded_row& row : all) {
    if (!row.round_to || !row.ulp || !row.number || !row.error) continue;
    const double truth = *row.number - *row.error;
    if (truth == 0 || !std::isfinite(truth)) continue;
    const double ratio = ulp_ratio(std::ilogb(truth), *row.round_to, default_accumulator(row.type));
    if (row.error_ulp) *row.error_ulp *= ratio;
    *row.ulp /= ratio;
  }
  return all;
}

std::vector<recorded_row> completed_rows(const results_file& file) {
  std::vector<recorded_row> rows = file.rows;
  for (recorded_row& row : rows) {
    if (row.where == backend::cpu && file.widest_simd) {
      if (!row.at.has(condition::simd)) row.at.set(condition::simd, *file.widest_simd);
      if (!row.at.has(condition::threads)) row.at.set(condition::threads, 1);
      if (!row.at.has(condition::offset)) row.at.set(condition::offset, 0);
    }
    if (const std::optional<plan> p = known_plan(row)) add_traits(row, *p);
  }
  return rows;
}

std::string family_of(const recorded_row& row) {
  std::string name;
  if (!row.input.starts_with("gen:")) {
    name = row.input;
  } else {
    for (const std::string_view piece : split(row.input, ',')) {
      if (piece.starts_with("n=") || piece.starts_with("cond=")) continue;
      name += fmt::format("{}{}", name.empty() ? "" : ",", piece);
    }
  }
  return fmt::format("{} ({}{})", name, name_of(row.type),
                     row.axis ? fmt::format(", axis {}", *row.axis) : "");
}

std::optional<double> generated_condition_number(const recorded_row& row) {
  constexpr std::string_view key = ",cond=";
  const std::size_t at = row.input.find(key);
  if (!row.input.starts_with("gen:") || at == std::string::npos) return std::nullopt;
  double number = 0;
  const char* const end = row.input.data() + row.input.size();
  const auto status = std::from_chars(row.input.data() + at + key.size(), end, number).ec;
  return status == std::errc{} ? std::optional(number) : std::nullopt;
}

std::string series_of(const recorded_row& row) {
  return row.where == backend::cuda ? row.kernel + " on the GPU" : row.kernel;
}

std::vector<recorded_row> rows_along(std::span<const recorded_row> rows, const plot_axes& axes,
                                     std::size_t least) {
  struct candidate {
    std::set<std::string> places;
    std::vector<const recorded_row*> members;

    // Earlier rows win ties, since sweeps and benchmarks start from the usual conditions.
    auto rank() const {
      return std::tuple(places.size(), members[0]->count,
                        -reinterpret_cast<std::intptr_t>(members[0]));
    }
  };
  std::vector<std::string> order;
  std::map<std::string, std::map<std::string, candidate>> by_series;
  for (const recorded_row& row : rows) {
    const auto [series, is_new] = by_series.try_emplace(series_of(row));
    if (is_new) order.push_back(series->first);
    auto [place, rest] = split_coordinates(row, axes);
    candidate& set = series->second[rest];
    if (set.places.insert(std::move(place)).second) set.members.push_back(&row);
  }
  std::vector<recorded_row> chosen;
  for (const std::string& series : order) {
    const candidate& best = std::ranges::max_element(by_series[series], {}, [](const auto& entry) {
                              return entry.second.rank();
                            })->second;
    if (best.members.size() < least) continue;
    for (const recorded_row* row : best.members) chosen.push_back(*row);
  }
  return chosen;
}

std::vector<recorded_row> rows_at(std::span<const recorded_row> rows, const conditions& wanted) {
  using input_key = std::pair<std::uint64_t, std::string_view>;
  std::map<input_key, std::set<std::string>> series_by_input;
  for (const recorded_row& row : rows) {
    series_by_input[{row.count, row.input}].insert(series_of(row));
  }
  if (rows.empty()) return {};
  const input_key input = std::ranges::max_element(series_by_input, {}, [](const auto& entry) {
                            return std::pair(entry.second.size(), entry.first.first);
                          })->first;
  const std::vector<condition> asked = wanted.given().members();
  const auto agreement = [&](const recorded_row& row) {
    return std::ranges::count_if(asked, [&](condition c) { return row.at[c] == wanted[c]; });
  };
  std::vector<recorded_row> chosen;
  std::map<std::string, std::size_t> places;
  for (const recorded_row& row : rows) {
    if (input_key(row.count, row.input) != input) continue;
    const auto [place, is_new] = places.try_emplace(series_of(row), chosen.size());
    if (is_new) {
      chosen.push_back(row);
    } else if (agreement(row) > agreement(chosen[place->second])) {
      chosen[place->second] = row;
    }
  }
  return chosen;
}

bool has_ulps(std::span<const recorded_row> rows) {
  return std::ranges::any_of(rows,
                             [](const recorded_row& row) { return row.error_ulp.has_value(); });
}

std::optional<double> bound_size(const recorded_row& row, bool in_ulps) {
  if (!row.bound || (in_ulps && !row.ulp)) return std::nullopt;
  return in_ulps ? *row.bound / *row.ulp : *row.bound;
}

std::optional<double> error_size(const recorded_row& row, bool in_ulps) {
  if (in_ulps && row.error_ulp) return std::abs(*row.error_ulp);
  if (!row.error) return std::nullopt;
  if (*row.error == 0) return 0;
  return in_ulps || std::isnan(*row.error) ? infinity : std::abs(*row.error);
}

std::vector<std::size_t> pareto_front(std::span<const recorded_row> rows, bool in_ulps) {
  std::vector<std::tuple<double, double, std::size_t>> timed;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::optional<double> size = error_size(rows[i], in_ulps);
    if (rows[i].time && size) timed.emplace_back(rows[i].time->ns, *size, i);
  }
  std::ranges::sort(timed);
  std::vector<std::size_t> front;
  double least = 0;
  for (const auto& [ns, size, index] : timed) {
    if (!front.empty() && size >= least) continue;
    front.push_back(index);
    least = size;
  }
  return front;
}

}  // namespace sumscope::report
