#include "analyze_text.hpp"

#include <fmt/format.h>

#include <algorithm>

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

std::string results_table(const input_report& input) {
  const bool sliced = is_sliced(input);
  const bool types_vary = std::ranges::any_of(input.results, [&](const result& r) {
    return r.what.types.accumulate != input.info.type || r.what.types.round_to != input.info.type;
  });
  table_rows rows;
  bool any_simulated = false;
  for (const result& r : input.results) {
    const bool simulated = r.what.where == backend::model;
    any_simulated = any_simulated || simulated;
    rows.push_back({r.what.how.text() + (simulated ? " *" : ""), types_vary ? types_text(r) : "",
                    r.text(input.worst_slice), error_cell(r.worst->error),
                    sliced ? study::slice_text(r.worst->slice, input) : "",
                    r.typical ? error_cell(r.typical->error) : "",
                    r.bound ? study::bound_figure(*r.bound) : "-",
                    r.ns_per_element ? figure(*r.ns_per_element) : "-",
                    study::guarantee_text(r.what)});
  }
  std::string text =
      table({{"strategy"},
             {"type"},
             {sliced ? study::slice_text(input.worst_slice, input) : "value", left, sliced ? 1 : 0},
             {sliced ? "worst" : "error ulps", right},
             {"in", left, 2},
             {"typical", right},
             {"bound", right},
             {"ns/value", right},
             {"same bits"}},
            rows);
  if (sliced) {
    text +=
        "Errors are in ulps, for each row's own worst and median slice. The bound is for the "
        "worst.\n";
  }
  if (std::ranges::any_of(rows, [](const auto& row) { return row[3].ends_with("abs"); })) {
    text += "abs: the absolute error, since a true result of 0 has no ulps\n";
  }
  if (any_simulated) text += "* simulated, so not timed\n";
  return text;
}

std::string section(const std::string& title, const std::vector<study::finding>& findings) {
  return findings.empty() ? "" : '\n' + paragraph(title) + findings_text(findings);
}

std::string full_text(const input_report& input) {
  if (!input.diagnosed) return heading(input);
  return heading(input) + '\n' + results_table(input) +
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
  std::string cause = worst.worst->error.correctly_rounded ? "" : worst.what.how.text();
  if (d.non_finite) {
    cause = fmt::format("{} at {}", shortest_text(d.non_finite->first_value, input.info.type),
                        study::element_text(d.non_finite->first_index, input.info.shape));
  }
  row.insert(row.end(), {input.truth->text(input.is_whole() ? input.truth_digits() : digits),
                         d.condition_number ? figure(*d.condition_number) : "-",
                         error_cell(worst.worst->error), cause});
  return row;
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
  const bool simulated = std::ranges::any_of(
      first.results, [](const result& r) { return r.what.where == backend::model; });
  return paragraph(fmt::format("{} {}, {} {}values, worst first{}", done.inputs.size(),
                               first.info.source_type == "text" ? "columns" : "tensors", count,
                               one_type ? fmt::format("{} ", name_of(first.info.type)) : "",
                               first.axis ? ", each by its worst slice" : "")) +
         '\n' +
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
             first.comparable().size(), first.comparable().size() == 1 ? "strategy" : "strategies",
             simulated ? ", simulated ones included" : "")) +
         (suspects.empty() ? "" : '\n' + suspects);
}

}  // namespace

std::string analysis_text(const study::report& done) {
  if (done.inputs.empty()) return "";
  return done.inputs.size() == 1 ? full_text(done.inputs.front()) : summary_text(done);
}

}  // namespace sumscope::cli
