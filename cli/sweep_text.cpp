#include "sweep_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "layout.hpp"
#include "report_text.hpp"
#include "study/axis.hpp"
#include "study/captions.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

using study::counted;
using study::figure;
using study::input_report;
using study::strategy_summary;

constexpr std::size_t most_inputs_listed = 12;

// `ulp` is that of the figure's own type, in those of the table.
std::string size_text(double amount, std::optional<double> ulps, double ulp) {
  if (ulps) return figure(std::min(*ulps * ulp, std::numeric_limits<double>::max()));
  return figure(amount) + (amount == 0 || std::isinf(amount) ? "" : " abs");
}

std::vector<column> summary_columns(std::string first, std::string last) {
  return {{std::move(first)},         {"runs", right, 3},     {"distinct", right},
          {"range", right},           {"std dev", right, 4},  {"worst", right},
          {"stable digits", left, 1}, {"ns/value", right, 2}, {std::move(last)}};
}

std::vector<std::string> summary_row(std::string label, const strategy_summary& s,
                                     const input_report& input) {
  std::vector<std::string> row{std::move(label), std::to_string(s.runs),
                               std::to_string(s.distinct)};
  if (s.worst_row) {
    const study::result& worst = input.results[*s.worst_row];
    const double ulp = s.ulp_in_shared_ulps;
    row.insert(row.end(), {size_text(s.range, s.range_ulps, ulp),
                           size_text(s.deviation, s.deviation_ulps, ulp), error_cell(s.worst),
                           s.stable_text == "?" ? "none" : s.stable_text});
    if (worst.values.size() > 1) row.back() += " in " + study::slice_text(s.slice, input);
  }
  row.resize(7);
  row.push_back(s.median_row ? time_text(input.results[*s.median_row]) : "");
  return row;
}

std::string one_input(const input_report& input, const std::vector<strategy_summary>& all) {
  table_rows figures;
  table_rows verdicts;
  for (const strategy_summary& s : all) {
    std::vector<std::string>& row = figures.emplace_back(summary_row(strategy_label(s), s, input));
    row.push_back(s.median_row
                      ? fmt::format("{:.0f}%", 100 * input.results[*s.median_row].timing->relative)
                      : "");
    verdicts.push_back({s.strategy, study::verdict_text(s)});
  }
  const bool timed =
      std::ranges::any_of(all, [](const strategy_summary& s) { return s.median_row.has_value(); });
  return table(summary_columns("strategy", timed ? "spread" : ""), figures) +
         "\nWhat moved the bits\n" + table({{""}, {""}}, verdicts, "  ");
}

std::string input_label(const study::sweep_report& done, std::size_t index) {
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
  if (s.distinct == 1 && !s.having(study::effect::not_sharded).empty()) return "ranks, if sharded";
  if (s.distinct == 1) return "none seen in " + counted(s.runs, "run");
  std::vector<std::string> names;
  for (const condition c : s.having(study::effect::moved)) names.emplace_back(name_of(c));
  for (const condition c : s.having(study::effect::masked))
    names.push_back(fmt::format("race or {}", name_of(c)));
  return fmt::format("{}", fmt::join(names, ", "));
}

// A table for each strategy, with a line for each input.
std::string several_inputs(const study::sweep_report& done, const sweep_summaries& summaries) {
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
                          : study::severity{});
  };
  std::string text;
  for (std::vector<entry>& group : groups) {
    const auto moved =
        std::ranges::count_if(group, [](const entry& e) { return e.summary->distinct > 1; });
    std::string title = fmt::format("{}: moved in {} of {}", strategy_label(*group[0].summary),
                                    moved, counted(group.size(), "input"));
    if (group.size() > most_inputs_listed) {
      std::ranges::stable_sort(group, std::ranges::greater{}, rank);
      group.resize(moved != 0 ? most_inputs_listed : 3);
      title += fmt::format("; the {} with the {}", group.size(),
                           moved != 0 ? "widest range" : "worst error");
    }
    table_rows rows;
    for (const auto& [index, s] : group) {
      rows.push_back(summary_row(input_label(done, index), *s, done.found.inputs[index]));
      rows.back().push_back(short_verdict(*s));
    }
    text += '\n' + paragraph(title) + table(summary_columns("input", "moved by"), rows, "  ");
  }
  return text;
}

std::string footnotes(const study::sweep_report& done, const sweep_summaries& summaries,
                      std::string_view body) {
  bool simulated = false;
  bool mixed = false;
  bool reused = false;
  bool timed = false;
  bool noisy = false;
  bool sliced = false;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    for (const strategy_summary& s : summaries[i]) {
      if (s.simulated_runs != 0) (s.simulated_runs == s.runs ? simulated : mixed) = true;
      reused = reused || s.runs < s.rows.size();
    }
    for (const study::result& r : done.found.inputs[i].results) {
      noisy = noisy || (r.timing && r.timing->noisy && body.find('~') != std::string_view::npos);
      timed = timed || r.timing;
      sliced = sliced || r.values.size() > 1;
    }
  }
  const bool tabled = summaries.size() == 1 || !done.over.dimensions.empty();
  std::string text = tabled ? "Ranges, standard deviations and errors" : "Errors";
  text += " are in ulps of the true result";
  if (summaries.size() == 1)
    text += fmt::format(" in {}", name_of(done.found.inputs[0].ulp_type()));
  text +=
      body.find(" abs") != std::string_view::npos ? ", or absolute (abs) where that is 0." : ".";
  if (sliced && tabled)
    text +=
        " The worst error is over all slices; the range, deviation and digits are those of the "
        "slice that ranged most.";
  if (timed && tabled) text += " A table's time is that of the median cell.";
  if (reused)
    text += " Cells that differ only in what cannot reach a strategy's code share one run.";
  text = '\n' + paragraph(text);
  if (simulated) text += "* simulated, so not timed\n";
  if (mixed) text += "(*) simulated, and not timed, in the cells that this machine cannot run\n";
  if (noisy) text += "~ noisy: the quartiles of its samples are over 10% apart\n";
  return text;
}

}  // namespace

std::string strategy_label(const strategy_summary& s) {
  if (s.simulated_runs == 0) return s.strategy;
  return s.strategy + (s.simulated_runs == s.runs ? " *" : " (*)");
}

std::string time_text(const study::result& r) {
  return fmt::format("{}{}", r.timing->noisy ? "~" : "", figure(*r.ns_per_element));
}

std::string sweep_text(const study::sweep_report& done, bool colour) {
  const std::vector<input_report>& inputs = done.found.inputs;
  if (inputs.empty()) return "";
  sweep_summaries summaries;
  for (const input_report& input : inputs) summaries.push_back(study::summarize(input));

  std::string text =
      inputs.size() == 1 && is_sliced(inputs[0]) ? paragraph(study::input_caption(inputs[0]))
      : inputs.size() == 1                       ? heading(inputs[0])
      : done.over.varies_generator()
          ? paragraph(fmt::format("{} inputs of {} values, from {}", inputs.size(),
                                  name_of(inputs[0].info.type), printable(inputs[0].info.name)))
          : counted(inputs.size(), "input") + '\n';
  text += paragraph(fmt::format("{}: {}", counted(done.row_count(), "row"), done.over.text()));
  if (!done.complete) text += paragraph("INCOMPLETE: " + interruption_text(done));

  std::string body;
  if (inputs.size() == 1) {
    body = '\n' + one_input(inputs[0], summaries[0]);
  } else if (!done.over.dimensions.empty()) {
    body = several_inputs(done, summaries);
  }
  body += sweep_plots(done, summaries, colour);
  return text + body + footnotes(done, summaries, body);
}

std::string interruption_text(const study::sweep_report& done) {
  if (done.row_count() == done.planned_rows)
    return "interrupted with every row finished, but not the timings";
  return fmt::format("interrupted after {} of {}", done.row_count(),
                     counted(done.planned_rows, "row"));
}

}  // namespace sumscope::cli
