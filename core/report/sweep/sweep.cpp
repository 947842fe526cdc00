#include "report/sweep/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/captions.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t max_inputs_listed = 12;

// `ulp` is that of the figure's own type, in those of the table.
std::string range_cell(double amount, std::optional<double> ulps, double ulp, marked_cells& cells) {
  if (ulps) return figure(std::min(*ulps * ulp, std::numeric_limits<double>::max()));
  if (amount == 0 || std::isinf(amount)) return figure(amount);
  cells.any_absolute = true;
  return figure(amount) + " abs";
}

std::vector<column> summary_columns(std::string first, std::string last) {
  return {{std::move(first)},         {"runs", right, 3},     {"distinct", right},
          {"range", right},           {"std dev", right, 4},  {"worst", right},
          {"stable digits", left, 1}, {"ns/value", right, 2}, {std::move(last)}};
}

std::vector<std::string> summary_row(std::string label, const strategy_summary& s,
                                     const input_report& input, marked_cells& cells) {
  std::vector<std::string> row{std::move(label), std::to_string(s.runs),
                               std::to_string(s.distinct)};
  if (s.worst_row) {
    const result& worst = input.results[*s.worst_row];
    const double ulp = s.ulp_in_shared_ulps;
    row.insert(row.end(), {range_cell(s.range, s.range_ulps, ulp, cells),
                           range_cell(s.deviation, s.deviation_ulps, ulp, cells),
                           cells.error(s.worst), s.stable_text == "?" ? "none" : s.stable_text});
    if (worst.values.size() > 1) row.back() += " in " + slice_text(s.slice, input);
  }
  row.resize(7);
  row.push_back(s.median_row ? cells.time(input.results[*s.median_row]) : "");
  return row;
}

document one_input(const input_report& input, const std::vector<strategy_summary>& all,
                   marked_cells& cells) {
  const bool timed =
      std::ranges::any_of(all, [](const strategy_summary& s) { return s.median_row.has_value(); });
  table figures{summary_columns("strategy", timed ? "spread" : "")};
  table verdicts{{{""}, {""}}, {}, 1};
  for (const strategy_summary& s : all) {
    figures.add(summary_row(strategy_label(s), s, input, cells))
        .cells.push_back(
            s.median_row
                ? fmt::format("{:.0f}%", 100 * input.results[*s.median_row].timing->relative)
                : "");
    verdicts.add({s.strategy, verdict_text(s)});
  }
  document page;
  page.new_section().add(std::move(figures));
  return page.new_section().heading("What moved the bits").add(std::move(verdicts));
}

std::string input_label(const sweep_report& done, std::size_t index) {
  const io::description& info = done.found.inputs[index].info;
  if (!done.over.varies_generator()) return printable(info.name);
  std::vector<std::string> parts;
  if (!done.over.lengths.empty()) parts.push_back(fmt::format("n={}", info.count));
  if (!done.over.condition_numbers.empty())
    parts.push_back(fmt::format("cond={}", done.condition_number_of(index)));
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string short_verdict(const strategy_summary& s) {
  if (s.guaranteed) return "none: guaranteed";
  if (s.distinct == 1 && !s.having(effect::not_sharded).empty()) return "ranks, if sharded";
  if (s.distinct == 1) return "none seen in " + counted(s.runs, "run");
  std::vector<std::string> names;
  for (const condition c : s.having(effect::moved)) names.emplace_back(name_of(c));
  for (const condition c : s.having(effect::masked))
    names.push_back(fmt::format("race or {}", name_of(c)));
  return fmt::format("{}", fmt::join(names, ", "));
}

// A table for each strategy, with a line for each input.
document several_inputs(const sweep_report& done, const sweep_summaries& summaries,
                        marked_cells& cells) {
  struct entry {
    std::size_t input;
    const strategy_summary* summary;
  };
  std::vector<std::vector<entry>> groups;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    for (const strategy_summary& s : summaries[i]) {
      const auto group = std::ranges::find(groups, s.strategy,
                                           [](const auto& g) { return g[0].summary->strategy; });
      (group != groups.end() ? *group : groups.emplace_back()).push_back({i, &s});
    }
  }
  const auto rank = [&](const entry& e) {
    const strategy_summary& s = *e.summary;
    return std::tuple(s.distinct > 1, s.range_ulps.value_or(s.range == 0 ? 0 : HUGE_VAL),
                      s.worst_row
                          ? done.found.inputs[e.input].results[*s.worst_row].worst->error.rank
                          : severity{});
  };
  document page;
  for (std::vector<entry>& group : groups) {
    const auto moved =
        std::ranges::count_if(group, [](const entry& e) { return e.summary->distinct > 1; });
    std::string title = fmt::format("{}: moved in {} of {}", strategy_label(*group[0].summary),
                                    moved, counted(group.size(), "input"));
    if (group.size() > max_inputs_listed) {
      std::ranges::stable_sort(group, std::ranges::greater{}, rank);
      group.resize(moved != 0 ? max_inputs_listed : 3);
      title += fmt::format("; the {} with the {}", group.size(),
                           moved != 0 ? "widest range" : "worst error");
    }
    table shown{summary_columns("input", "moved by"), {}, 1};
    for (const auto& [index, s] : group) {
      shown.add(summary_row(input_label(done, index), *s, done.found.inputs[index], cells))
          .cells.push_back(short_verdict(*s));
    }
    page.new_section().heading(title).add(std::move(shown));
  }
  return page;
}

document footnotes(const sweep_report& done, const sweep_summaries& summaries, marked_cells cells) {
  bool simulated = false;
  bool mixed = false;
  bool reused = false;
  bool timed = false;
  bool sliced = false;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    for (const strategy_summary& s : summaries[i]) {
      if (s.simulated_runs != 0) (s.simulated_runs == s.runs ? simulated : mixed) = true;
      reused = reused || s.runs < s.rows.size();
    }
    for (const result& r : done.found.inputs[i].results) {
      timed = timed || r.timing;
      sliced = sliced || r.values.size() > 1;
    }
  }
  const bool tabled = summaries.size() == 1 || !done.over.dimensions.empty();
  std::string text = tabled ? "Ranges, standard deviations and errors" : "Errors";
  text += " are in ulps of the true result";
  if (summaries.size() == 1)
    text += fmt::format(" in {}", name_of(done.found.inputs[0].ulp_type()));
  text += cells.any_absolute ? ", or absolute (abs) where that is 0." : ".";
  if (sliced && tabled)
    text += fmt::format(
        " The worst error is that of any {0}; the range, deviation and digits are those of the "
        "{0} that ranged most.",
        output_noun(done.found.inputs[0]));
  if (timed && tabled) text += " A table's time is that of the median cell.";
  if (reused)
    text += " Cells that differ only in what cannot reach a strategy's code share one run.";
  document page;
  page.new_section().text(text);
  if (simulated) page.text("* simulated, so not timed");
  if (mixed) page.text("(*) simulated, and not timed, in the cells that this machine cannot run");
  if (cells.any_noisy) page.text("~ noisy: the quartiles of its samples are over 10% apart");
  return page;
}

}  // namespace

std::string strategy_label(const strategy_summary& s) {
  if (s.simulated_runs == 0) return s.strategy;
  return s.strategy + (s.simulated_runs == s.runs ? " *" : " (*)");
}

std::string verdict_text(const strategy_summary& s) {
  if (s.rows.size() == 1) return "one run, so nothing to compare";
  const std::string runs = counted(s.runs, s.simulated_runs == s.runs ? "simulated run" : "run");
  std::vector<std::string> parts;
  const auto add = [&](effect e, std::string_view before, std::string_view last,
                       std::string_view after) {
    std::vector<std::string> names;
    for (const condition c : s.having(e)) names.emplace_back(name_of(c));
    if (!names.empty())
      parts.push_back(fmt::format("{}{}{}", before, join_words(names, last), after));
  };
  if (s.distinct == 1 && (s.can_race || !s.having(effect::not_seen).empty())) {
    parts.push_back("no variation seen in " + runs);
  } else {
    add(effect::moved, "moved by ", "and", "");
    add(effect::masked, "differs across ", "and", ", which the race could explain");
    add(effect::not_seen, "no variation seen with ", "or", " in " + runs);
  }
  add(effect::guaranteed, "guaranteed the same across ", "and", "");
  if (std::ranges::count(s.having(effect::guaranteed), condition::ranks) != 0) {
    parts.back() += ", if the ranks merge their accumulators before rounding";
  }
  add(effect::not_sharded, "no guarantee across ", "and",
      ": it ran on the whole data, and a total of shards can change with their number");
  if (s.can_race && std::ranges::count(s.effects, condition::run, &condition_effect::varied) == 0 &&
      s.having(effect::masked).empty()) {
    parts.emplace_back("can also vary from run to run");
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string marked_cells::error(const deviation& found) {
  any_absolute =
      any_absolute || (found.absolute.finite && !found.ulps && !found.absolute.is_zero());
  return error_cell(found);
}

std::string marked_cells::time(const result& r) {
  any_noisy = any_noisy || r.timing->noisy;
  return (r.timing->noisy ? "~" : "") + figure(*r.ns_per_element);
}

document sweep_document(const sweep_report& done) {
  const std::vector<input_report>& inputs = done.found.inputs;
  if (inputs.empty()) return {};
  sweep_summaries summaries;
  for (const input_report& input : inputs) summaries.push_back(summarize(input));

  document page;
  if (inputs.size() == 1) {
    page.text(input_caption(inputs[0]));
    if (!is_sliced(inputs[0])) page.add(truth_line(inputs[0]));
  } else if (done.over.varies_generator()) {
    page.text(fmt::format("{} inputs of {} values, from {}", inputs.size(),
                          name_of(inputs[0].info.type), printable(inputs[0].info.name)));
  } else {
    page.text(counted(inputs.size(), "input"));
  }
  page.text(fmt::format("{}: {}", counted(done.row_count(), "row"), done.over.text()));
  if (!done.complete) page.headline("INCOMPLETE: " + interruption_text(done));

  marked_cells cells;
  if (inputs.size() == 1) {
    page.add(one_input(inputs[0], summaries[0], cells));
  } else if (!done.over.dimensions.empty()) {
    page.add(several_inputs(done, summaries, cells));
  }
  page.add(sweep_plots(done, summaries, cells));
  return page.add(footnotes(done, summaries, cells));
}

std::string interruption_text(const sweep_report& done) {
  if (done.row_count() == done.planned_rows)
    return "interrupted with every row finished, but not the timings";
  return fmt::format("interrupted after {} of {}", done.row_count(),
                     counted(done.planned_rows, "row"));
}

}  // namespace sumscope::report
