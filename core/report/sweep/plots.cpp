#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/captions.hpp"
#include "report/sweep/sweep.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t max_plots_of_a_kind = 6;
constexpr std::size_t histogram_bins = 11;

struct point {
  std::size_t input;
  const strategy_summary* summary;
  const result* row;
  dtype ulp_type;
};

/// A side of a heat map.
struct side {
  std::string name;
  std::vector<std::string> labels;
  std::function<std::size_t(const point&)> place;
};

std::string count_label(std::uint64_t n) {
  std::string text = std::to_string(n);
  const std::size_t zeros = text.size() - 1 - text.find_last_not_of('0');
  return n != 0 && zeros >= 3 && zeros + 1 == text.size() ? fmt::format("{}e{}", text[0], zeros)
                                                          : text;
}

side side_of(const dimension& d) {
  side out{std::string(name_of(d.varied)), {}, {}};
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const std::uint64_t setting : d.settings) {
    places[setting] = out.labels.size();
    out.labels.push_back(std::to_string(setting));
  }
  out.place = [places = std::move(places), c = d.varied](const point& p) {
    return places.at(p.row->what.at[c]);
  };
  return out;
}

// What varies in some order, as a seed does not. The longest is first.
std::vector<side> sides_of(const sweep_grid& over, bool with_conditions) {
  std::vector<side> sides;
  const std::size_t conds = std::max<std::size_t>(over.condition_numbers.size(), 1);
  if (over.lengths.size() > 1) {
    side& s = sides.emplace_back(side{"n", {}, [=](const point& p) { return p.input / conds; }});
    for (const std::uint64_t n : over.lengths) s.labels.push_back(count_label(n));
  }
  if (conds > 1)
    sides.push_back(
        {"cond", over.condition_numbers, [=](const point& p) { return p.input % conds; }});
  for (const dimension& d : over.dimensions) {
    const bool seed = d.varied == condition::run || d.varied == condition::shuffle;
    if (with_conditions && !seed && d.settings.size() > 1) sides.push_back(side_of(d));
  }
  std::ranges::stable_sort(sides, std::ranges::greater{},
                           [](const side& s) { return s.labels.size(); });
  return sides;
}

side strategy_side(const std::vector<point>& points) {
  side out{"strategy", {}, {}};
  std::unordered_map<std::string, std::size_t> places;
  for (const point& p : points) {
    if (places.try_emplace(p.summary->strategy, places.size()).second)
      out.labels.push_back(strategy_label(*p.summary));
  }
  out.place = [places = std::move(places)](const point& p) {
    return places.at(p.summary->strategy);
  };
  return out;
}

enum class measure : std::uint8_t { error, time };

// Where several points fall in a cell, it shows the worst error or the median time.
document map_of(measure shown, const std::string& about, const std::vector<point>& points,
                const side& down, const side& across, marked_cells& cells) {
  std::vector<std::vector<const point*>> groups(down.labels.size() * across.labels.size());
  for (const point& p : points)
    groups[down.place(p) * across.labels.size() + across.place(p)].push_back(&p);
  heat_map map{"", down.name, across.name, down.labels, across.labels, {}};
  if (down.name == "strategy") map.max_rows = down.labels.size();
  bool shared = false;
  bool any_ulps = false;
  for (std::vector<const point*>& rows : groups) {
    std::optional<heat>& cell = map.cells.emplace_back();
    if (rows.empty()) continue;
    shared = shared || rows.size() > 1;
    if (shown == measure::time) {
      const auto middle = rows.begin() + (std::ssize(rows) - 1) / 2;
      std::ranges::nth_element(rows, middle, {},
                               [](const point* p) { return p->row->ns_per_element; });
      cell = {*(*middle)->row->ns_per_element, cells.time(*(*middle)->row)};
      continue;
    }
    const point* furthest =
        std::ranges::max(rows, {}, [](const point* p) { return p->row->worst->error.rank; });
    const deviation worst = in_ulps_of(furthest->ulp_type, *furthest->row);
    any_ulps = any_ulps || worst.ulps;
    cell = {worst.rank.kind == severity::grade::not_finite ? HUGE_VAL : worst.rank.size,
            cells.error(worst)};
  }
  if (shown == measure::time) {
    map.title = shared ? "median time in ns/value" : "time in ns/value";
  } else {
    map.title = std::string(shared ? "worst error" : "error") + (any_ulps ? " in ulps" : "");
    map.floor = any_ulps ? 0.5 : 0;
  }
  map.title[0] = static_cast<char>(std::toupper(map.title[0]));
  if (!about.empty()) map.title += ": " + about;
  return document().new_section().add(std::move(map));
}

document left_out(std::size_t count, std::string_view what) {
  if (count <= max_plots_of_a_kind) return {};
  return document().new_section().text(fmt::format("Left out {}; {} chooses among them.",
                                                   counted(count - max_plots_of_a_kind, what),
                                                   option_text("strategy")));
}

document error_maps(const std::vector<point>& points, const std::vector<side>& sides, bool several,
                    marked_cells& cells) {
  const side strategies = strategy_side(points);
  if (sides.size() == 1) return map_of(measure::error, "", points, strategies, sides[0], cells);
  std::vector<std::vector<point>> groups(strategies.labels.size());
  for (const point& p : points) groups[strategies.place(p)].push_back(p);
  document page;
  std::size_t count = 0;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (!several && groups[i][0].summary->distinct == 1) continue;
    // With several inputs the maps are all that shows some strategies.
    if (++count > max_plots_of_a_kind && !several) continue;
    page.add(map_of(measure::error, strategies.labels[i], groups[i], sides[1], sides[0], cells));
  }
  return several ? page : page.add(left_out(count, "heat map"));
}

document time_map(std::vector<point> points, const std::vector<side>& sides, marked_cells& cells) {
  std::erase_if(points, [](const point& p) { return !p.row->ns_per_element; });
  // By how much they usually bear on the time.
  for (const std::string_view name : {"n", "threads", "simd", "grid", "block", "cond", "offset"}) {
    const auto across = std::ranges::find(sides, name, &side::name);
    if (across == sides.end()) continue;
    const auto elsewhere = [&](const point& p) {
      return across->place(p) != across->place(points[0]);
    };
    if (std::ranges::any_of(points, elsewhere))
      return map_of(measure::time, "", points, strategy_side(points), *across, cells);
  }
  return {};
}

document runs_histogram(const strategy_summary& s, const input_report& input, marked_cells& cells) {
  const bool sliced = is_sliced(input);
  const auto span = [](const std::string& a, const std::string& b) {
    return a == b ? a : a + " to " + b;
  };
  const dtype unit = input.ulp_type();
  const auto error_of = [&](double value) {
    return cells.error(deviation_of(value, *input.truth, unit));
  };
  std::vector<bar> bars;
  bool spans = false;
  for (const auto& [least, greatest, runs] :
       histogram(s, std::min<std::uint64_t>(histogram_bins, s.runs))) {
    const double first = round_to(least, s.round_to);
    const double last = round_to(greatest, s.round_to);
    bars.push_back({shortest_text(first, s.round_to),
                    sliced ? "" : span(error_of(first), error_of(last)), runs});
    spans = spans || first < last;
  }
  const std::string title =
      fmt::format("Results{} of {}: {}", sliced ? " in " + slice_text(s.slice, input) : "",
                  counted(s.runs, "run"), strategy_label(s));
  return document().new_section().heading(title).add(
      bar_chart{{spans ? "from" : "value", sliced ? "" : "error", "runs"}, std::move(bars)});
}

}  // namespace

document sweep_plots(const sweep_report& done, const sweep_summaries& summaries,
                     marked_cells& cells) {
  const bool several = summaries.size() > 1;
  std::vector<point> points;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const dtype unit = done.found.inputs[i].ulp_type();
    for (const strategy_summary& s : summaries[i]) {
      if (!s.worst_row) continue;
      for (const std::size_t row : s.rows)
        points.push_back({i, &s, &done.found.inputs[i].results[row], unit});
    }
  }
  if (points.empty()) return {};
  document page;
  const std::vector<side> sides = sides_of(done.over, !several || done.over.varies_generator());
  const auto moved = [](const strategy_summary& s) { return s.distinct > 1; };
  if (!sides.empty()) {
    if (several || std::ranges::any_of(summaries[0], moved))
      page.add(error_maps(points, sides, several, cells));
    page.add(time_map(points, sides, cells));
  }
  if (several) return page;
  std::size_t count = 0;
  for (const strategy_summary& s : summaries[0]) {
    const bool by_seed = std::ranges::any_of(s.having(effect::moved), [](condition c) {
      return c == condition::run || c == condition::shuffle;
    });
    if (by_seed && ++count <= max_plots_of_a_kind)
      page.add(runs_histogram(s, done.found.inputs[0], cells));
  }
  return page.add(left_out(count, "histogram"));
}

}  // namespace sumscope::report
