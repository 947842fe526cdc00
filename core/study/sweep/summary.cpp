#include "study/sweep/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "base/number_text.hpp"
#include "number/values.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::study {
namespace {

constexpr double largest_double = std::numeric_limits<double>::max();

// For a table of results by the bits of all their slices.
struct by_bits {
  std::size_t operator()(const result* r) const {
    std::uint64_t hash = 0;
    for (const double value : r->values) hash = mixed(hash, bits_of(value));
    return hash;
  }
  bool operator()(const result* a, const result* b) const {
    return std::ranges::equal(a->values, b->values, {}, bits_of<double>, bits_of<double>);
  }
};

// Its bits would not come again under the same conditions, so it proves nothing about any of them.
bool really_races(const result& r) { return r.what.where != backend::model && r.what.races(); }

// An exact sum can pass from rank to rank with nothing rounded.
bool merges_shards(const plan& p) {
  return p.never_rounds() && !p.op.is_statistic() && p.op.per_slice();
}

/// Whether any two of the witnesses that agree in `held(row)` differ in their bits.
template <class Witness, class Held>
bool any_pair_differs(const input_report& input, const strategy_summary& s, Witness is_witness,
                      Held held) {
  if (s.distinct < 2) return false;
  std::unordered_map<conditions, std::uint32_t, conditions_hash> first;
  for (std::size_t i = 0; i < s.rows.size(); ++i) {
    const result& r = input.results[s.rows[i]];
    if (!is_witness(r)) continue;
    const std::uint32_t number = s.result_numbers[i];
    if (first.try_emplace(restricted(r.what.at, held(r)), number).first->second != number)
      return true;
  }
  return false;
}

void find_effects(const input_report& input, strategy_summary& s) {
  const conditions& first = input.results[s.rows.front()].what.at;
  condition_set varies;
  condition_set matters;
  bool races = false;
  for (const std::size_t row : s.rows) {
    const plan& p = input.results[row].what;
    const condition_set depends = p.depends_on();
    races = races || really_races(input.results[row]);
    for (const condition_info& c : all_conditions()) {
      if (p.at[c.id] != first[c.id]) varies.insert(c.id);
      if (depends.contains(c.id)) matters.insert(c.id);
    }
  }
  const bool race_showed = races && any_pair_differs(input, s, really_races, [](const result& r) {
                             condition_set held = r.what.depends_on();
                             held.erase(condition::run);
                             return held;
                           });
  if (race_showed) varies.insert(condition::run);

  s.can_race = matters.contains(condition::run);
  s.guaranteed = !s.can_race && s.distinct == 1;
  for (const condition c : varies.members()) {
    condition_set others = varies;
    others.erase(c);
    const auto held = [&](const result&) { return others; };
    effect seen = matters.contains(c) ? effect::not_seen : effect::guaranteed;
    if ((c == condition::run && race_showed) ||
        any_pair_differs(input, s, [](const result& r) { return !really_races(r); }, held)) {
      seen = effect::moved;
    } else if (races && seen == effect::not_seen &&
               any_pair_differs(input, s, [](const result&) { return true; }, held)) {
      seen = effect::masked;
    }
    if (c == condition::ranks && seen == effect::guaranteed &&
        !merges_shards(input.results[s.rows.front()].what)) {
      seen = effect::not_sharded;
    }
    s.effects.push_back({c, seen});
    if (seen != effect::guaranteed) s.guaranteed = false;
  }
}

/// `amount` in ulps of a slice's true result, held within the range of a double.
std::optional<double> in_ulps(double amount, const input_report& input, std::uint64_t slice,
                              dtype type) {
  if (slice >= input.binades.size() || !input.binades[slice] || std::isinf(amount))
    return std::nullopt;
  return std::min(std::ldexp(amount, -spacing_exponent(*input.binades[slice], type)),
                  largest_double);
}

double distance(double a, double b) {
  if (same_number(a, b)) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::min(std::abs(a - b), largest_double)
                                              : infinity;
}

bool rises(double a, double b) {
  return std::tuple(std::isnan(a), std::isnan(a) ? 0 : a, !std::signbit(a)) <
         std::tuple(std::isnan(b), std::isnan(b) ? 0 : b, !std::signbit(b));
}

std::uint64_t widest_slice(const input_report& input, const std::vector<const result*>& distinct,
                           const strategy_summary& s) {
  std::vector<double> least = distinct.front()->values;
  std::vector<double> greatest = least;
  for (const result* r : distinct) {
    for (std::size_t i = 0; i < least.size(); ++i) {
      least[i] = std::min(least[i], r->values[i], rises);
      greatest[i] = std::max(greatest[i], r->values[i], rises);
    }
  }
  std::uint64_t slice = input.results[*s.worst_row].worst->slice;
  severity widest;
  for (std::size_t i = 0; i < least.size(); ++i) {
    const double range = distance(least[i], greatest[i]);
    if (range == 0) continue;
    const std::optional<double> ulps = in_ulps(range, input, i, s.round_to);
    const severity rank = ulps ? severity{severity::grade::ulps, *ulps}
                               : severity{std::isinf(range) ? severity::grade::not_finite
                                                            : severity::grade::missed_zero,
                                          range};
    if (rank <= widest) continue;
    widest = rank;
    slice = i;
  }
  return slice;
}

/// A finite number as it is printed.
struct shown_digits {
  std::string text;
  std::vector<std::size_t> digits;  // where the significant ones are
  std::ptrdiff_t decade = 0;

  shown_digits(double value, dtype type) : text(shortest_text(value, type)) {
    const std::size_t end = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), end);
    for (std::size_t i = text.find_first_of("123456789"); i < end; ++i) {
      if (i != point) digits.push_back(i);
    }
    if (digits.empty()) return;
    decade = static_cast<std::ptrdiff_t>(point - digits[0]) - (digits[0] < point ? 1 : 0) +
             (end < text.size() ? std::stoi(text.substr(end + 1)) : 0);
  }

  char digit(std::size_t i) const { return i < digits.size() ? text[digits[i]] : '0'; }
};

// Whatever lies between two numbers shares the digits that they share.
void find_stable_digits(strategy_summary& s) {
  const double least = s.outcomes.front().value;
  const double greatest = s.outcomes.back().value;
  s.stable_text = s.outcomes.size() == 1 ? shortest_text(least, s.round_to) : "?";
  if (!std::isfinite(least) || !std::isfinite(greatest) || (least <= 0 && greatest >= 0)) return;
  const shown_digits a(least, s.round_to);
  const shown_digits b(greatest, s.round_to);
  const shown_digits& longer = a.digits.size() > b.digits.size() ? a : b;
  std::size_t shared = 0;
  while (a.decade == b.decade && shared < longer.digits.size() &&
         a.digit(shared) == b.digit(shared))
    ++shared;
  s.stable_digits = static_cast<int>(shared);
  if (shared == 0) return;
  s.stable_text = longer.text;
  for (std::size_t i = shared; i < longer.digits.size(); ++i) s.stable_text[longer.digits[i]] = '?';
}

void describe_slice(const input_report& input, strategy_summary& s) {
  std::unordered_map<std::uint64_t, std::uint64_t> tally;
  for (const std::size_t row : s.rows) {
    tally[bits_of(input.results[row].values[s.slice])] += input.results[row].reused ? 0 : 1;
  }
  for (const auto& [bits, runs] : tally) s.outcomes.push_back({from_bits<double>(bits), runs});
  std::ranges::sort(s.outcomes, rises, &outcome::value);

  const double least = s.outcomes.front().value;
  s.deviation = s.range = distance(least, s.outcomes.back().value);
  if (s.range != 0 && std::isfinite(s.range)) {
    // As fractions of the range, the squares can neither overflow nor lose the differences.
    const auto average = [&](auto f) {
      double total = 0;
      for (const outcome& o : s.outcomes)
        total += f(distance(least, o.value) / s.range) * static_cast<double>(o.runs);
      return total / static_cast<double>(std::max<std::uint64_t>(s.runs, 1));
    };
    const double mean = average([](double x) { return x; });
    s.deviation *= std::sqrt(average([&](double x) { return (x - mean) * (x - mean); }));
  }
  s.range_ulps = in_ulps(s.range, input, s.slice, s.round_to);
  s.deviation_ulps = in_ulps(s.deviation, input, s.slice, s.round_to);
  find_stable_digits(s);
}

void fill(const input_report& input, dtype unit, strategy_summary& s) {
  std::unordered_map<const result*, std::uint32_t, by_bits, by_bits> numbers;
  std::vector<const result*> distinct;
  std::vector<std::size_t> timed;
  for (const std::size_t row : s.rows) {
    const result& r = input.results[row];
    const auto [known, is_new] = numbers.try_emplace(&r, distinct.size());
    if (is_new) distinct.push_back(&r);
    s.result_numbers.push_back(known->second);
    if (!r.reused) ++s.runs;
    if (!r.reused && r.what.where == backend::model) ++s.simulated_runs;
    if (r.ns_per_element) timed.push_back(row);
    if (r.worst &&
        (!s.worst_row || r.worst->error.rank > input.results[*s.worst_row].worst->error.rank)) {
      s.worst_row = row;
    }
  }
  s.distinct = distinct.size();
  find_effects(input, s);
  if (s.worst_row) {
    s.slice = widest_slice(input, distinct, s);
    describe_slice(input, s);
    s.worst = in_ulps_of(unit, input.results[*s.worst_row]);
    if (s.range_ulps) s.ulp_in_shared_ulps = ulp_ratio(*input.binades[s.slice], s.round_to, unit);
  }
  if (timed.empty()) return;
  const auto time_of = [&](std::size_t row) { return *input.results[row].ns_per_element; };
  const auto middle = timed.begin() + (std::ssize(timed) - 1) / 2;
  std::ranges::nth_element(timed, middle, {}, time_of);
  s.median_row = *middle;
}

}  // namespace

std::string_view name_of(effect e) {
  constexpr std::string_view names[] = {"guaranteed", "not_seen", "masked", "moved", "not_sharded"};
  return names[static_cast<int>(e)];
}

std::vector<condition> strategy_summary::having(effect e) const {
  std::vector<condition> found;
  for (const auto& [varied, seen] : effects) {
    if (seen == e) found.push_back(varied);
  }
  return found;
}

std::vector<strategy_summary> summarize(const input_report& input) {
  std::vector<strategy_summary> all;
  for (std::size_t row = 0; row < input.results.size(); ++row) {
    const plan& p = input.results[row].what;
    const auto known = std::find_if(all.rbegin(), all.rend(), [&](const strategy_summary& s) {
      return input.results[s.rows.front()].what.how == p.how;
    });
    if (known != all.rend()) {
      known->rows.push_back(row);
      continue;
    }
    strategy_summary& s = all.emplace_back();
    s.strategy = p.how.text();
    s.round_to = p.types.round_to;
    s.rows = {row};
  }
  const dtype unit = input.ulp_type();
  for (strategy_summary& s : all) fill(input, unit, s);
  return all;
}

std::vector<histogram_bin> histogram(const strategy_summary& s, std::size_t max_bins) {
  std::vector<outcome> finite;
  std::vector<histogram_bin> specials;
  for (const outcome& o : s.outcomes) {
    if (std::isfinite(o.value)) {
      finite.push_back(o);
    } else {
      specials.push_back({o.value, o.value, o.runs});
    }
  }
  if (finite.empty()) return specials;
  const double least = finite.front().value;
  const double range = distance(least, finite.back().value);
  // The largest power of two that divides every difference. After cancellation it is many ulps.
  double unit = range == 0 ? 1 : std::ldexp(1, std::ilogb(range));
  for (const outcome& o : finite) {
    while (std::fmod(distance(least, o.value), unit) != 0 && range / unit < 0x1p40) unit /= 2;
  }
  const double step = std::ceil((range / unit + 1) / static_cast<double>(max_bins));
  const auto bin_of = [&](double value) {
    return std::min(static_cast<std::size_t>(distance(least, value) / unit / step), max_bins - 1);
  };
  std::vector<histogram_bin> bins(bin_of(finite.back().value) + 1);
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const double start = least + static_cast<double>(i) * step * unit;
    bins[i] = {start, std::min(start + (step - 1) * unit, finite.back().value), 0};
  }
  for (const outcome& o : finite) bins[bin_of(o.value)].runs += o.runs;
  for (const histogram_bin& b : specials) bins.insert(b.least < 0 ? bins.begin() : bins.end(), b);
  return bins;
}

}  // namespace sumscope::study
