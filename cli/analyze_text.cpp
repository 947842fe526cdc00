#include "analyze_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "layout.hpp"
#include "report_text.hpp"
#include "study/axis.hpp"
#include "study/captions.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

using study::figure;
using study::input_report;
using study::result;

std::string types_text(const result& r) {
  const arithmetic& types = r.what.types;
  const std::string_view to = name_of(types.round_to);
  if (r.what.how.info().accumulator == accumulator_rule::exact ||
      types.accumulate == types.round_to) {
    return std::string(to);
  }
  return fmt::format("{}>{}", name_of(types.accumulate), to);
}

std::string label_of(const result& r) {
  return r.what.how.text() + (r.what.where == backend::model ? " *" : "");
}

// Empty where every row has the data's own type.
std::string types_cell(const result& r, const input_report& input) {
  const bool types_vary = std::ranges::any_of(input.results, [&](const result& each) {
    const arithmetic& types = each.what.types;
    return types.accumulate != input.info.type || types.round_to != input.info.type;
  });
  return types_vary ? types_text(r) : "";
}

std::string overall_table(const input_report& input) {
  std::vector<column> columns = {{"strategy"}, {"type"}};
  for (const char* title : study::overall_cells::titles) columns.push_back({title, right});
  columns.push_back({""});
  table_rows rows;
  for (std::size_t i = 0; i < input.results.size(); ++i) {
    const result& r = input.results[i];
    const auto [l2, largest, ulps, share] =
        study::overall_cells(*input.compared[i].overall, r.values.size()).texts;
    rows.push_back({label_of(r), types_cell(r, input), l2, largest, ulps, share, ""});
  }
  return table(columns, rows) + paragraph(study::overall_cells::note(input));
}

std::string results_table(const input_report& input) {
  table_rows rows;
  bool any_simulated = false;
  for (const result& r : input.results) {
    any_simulated = any_simulated || r.what.where == backend::model;
    const study::slice_cells cells(input, r);
    rows.push_back({label_of(r), is_sliced(input) ? "" : types_cell(r, input),
                    r.text(input.worst_slice), cells.error, cells.bound,
                    r.ns_per_element ? figure(*r.ns_per_element) : "-",
                    study::guarantee_text(r.what)});
  }
  const std::string unit(study::slice_cells::unit(input));
  const std::string note = study::slice_cells::note(input);
  return table({{"strategy"},
                {"type"},
                {"value"},
                {"error" + unit, right},
                {"bound" + unit, right},
                {"ns/value", right},
                {"same bits"}},
               rows) +
         (note.empty() ? "" : paragraph(note)) +
         (any_simulated ? "* simulated, so not timed\n" : "");
}

std::string section(const std::string& title, const std::vector<study::finding>& findings) {
  return findings.empty() ? "" : '\n' + paragraph(title) + findings_text(findings);
}

std::string full_text(const input_report& input) {
  if (!input.diagnosed) return heading(input);
  return paragraph(study::input_caption(input)) +
         (is_sliced(input) ? '\n' + overall_table(input) + '\n' : "") + truth_line(input) + '\n' +
         results_table(input) +
         section(study::diagnosis_caption(input), input.diagnosed->findings) +
         section("What to use", input.diagnosed->advice);
}

std::vector<std::string> summary_row(const input_report& input, int digits) {
  std::vector<std::string> row{printable(input.info.name), std::string(name_of(input.info.type)),
                               study::shape_text(input.info.shape)};
  if (!input.diagnosed) {
    row.insert(row.end(), {"-", "-", "-", ""});
    return row;
  }
  const study::diagnosis& d = *input.diagnosed;
  const result& worst = *input.worst();
  const study::deviation error = input.error_of(worst);
  std::string cause =
      error.correctly_rounded && !error.rank.exceeds(0.5) ? "" : worst.what.how.text();
  if (d.non_finite) {
    cause = fmt::format("{} at {}", shortest_text(d.non_finite->first_value, input.info.type),
                        study::element_text(d.non_finite->first_index, input.info.shape));
  }
  row.insert(row.end(),
             {input.truth->text(input.is_whole() ? input.truth_digits() : digits),
              d.condition_number ? figure(*d.condition_number) : "-", error_cell(error), cause});
  return row;
}

// Such a result can be correctly rounded, and then does not rank as an error.
bool is_out_of_range(const input_report& input) {
  return input.diagnosed &&
         std::ranges::any_of(input.results,
                             [](const result& r) {
                               return !std::ranges::all_of(
                                   r.values, [](double value) { return std::isfinite(value); });
                             }) &&
         input.truth->finite;
}

// About the input that comes first in the table.
std::string worst_text(const study::report& done) {
  const input_report& input = *done.worst_first().front();
  if (!input.diagnosed) return "";
  const std::string name = printable(input.info.name);
  if (input.diagnosed->non_finite) return paragraph(name + " holds values that are not finite.");
  const result& worst = *input.worst();
  const study::deviation error = input.error_of(worst);
  if (!error.rank.exceeds(0.5)) {
    const auto beyond = std::ranges::find_if(done.inputs, is_out_of_range);
    if (beyond == done.inputs.end()) return paragraph("No result is off by more than half an ulp.");
    return paragraph(fmt::format("In {}, a true {} is beyond the range of the result type.",
                                 printable(beyond->info.name), beyond->op_title()));
  }
  const std::string miss =
      error.ulps
          ? "is off by " + study::ulps_text(*error.ulps)
          : fmt::format("gives {} for {}", worst.text(input.worst_slice), input.truth->text(6));
  return paragraph(fmt::format("The worst is {}, where {} {}.", name, worst.what.how.text(), miss));
}

std::string summary_text(const study::report& done) {
  table_rows rows;
  std::uint64_t count = 0;
  const bool long_names = std::ranges::any_of(
      done.inputs, [](const input_report& input) { return input.info.name.size() > 32; });
  std::string suspects;
  for (const input_report* input : done.worst_first()) {
    if (const auto codes = input->diagnosed ? study::suspect_finding(*input) : std::nullopt) {
      suspects += paragraph(printable(input->info.name) + ": " + codes->text, "- ");
    }
    rows.push_back(summary_row(*input, long_names ? 6 : 12));
    count += input->info.count;
  }
  const input_report& first = done.inputs.front();
  const bool one_type = std::ranges::all_of(
      done.inputs, [&](const input_report& input) { return input.info.type == first.info.type; });
  if (one_type) {
    for (auto& row : rows) row[1].clear();
  }
  const std::size_t compared = first.named ? first.results.size() : first.comparable().size();
  const bool simulated = std::ranges::any_of(
      first.results, [](const result& r) { return r.what.where == backend::model; });
  return paragraph(fmt::format("{} {}, {} {}values, worst first{}", done.inputs.size(),
                               first.info.source_type == "text" ? "columns" : "tensors", count,
                               one_type ? fmt::format("{} ", name_of(first.info.type)) : "",
                               first.axis ? ", each by its worst slice" : "")) +
         worst_text(done) + suspects + '\n' +
         table({{"name"},
                {"type", left, 1},
                {"shape", right, 2},
                {fmt::format("true {}", first.op_name()), right},
                {"condition", right},
                {"ulps", right},
                {"worst"}},
               rows) +
         '\n' +
         paragraph(fmt::format(
             "Ulps is the largest error among {} {}{}. --select NAME gives a full diagnosis.",
             compared, compared == 1 ? "strategy" : "strategies",
             simulated ? ", simulated ones included" : ""));
}

}  // namespace

std::string analysis_text(const study::report& done) {
  if (done.inputs.empty()) return "";
  return done.inputs.size() == 1 ? full_text(done.inputs.front()) : summary_text(done);
}

}  // namespace sumscope::cli
