#include "report/analyze/analyze.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/captions.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

std::string types_text(const result& r) {
  const arithmetic& types = r.what.types;
  const std::string_view to = name_of(types.round_to);
  if (r.what.never_rounds() || types.accumulate == types.round_to) {
    return std::string(to);
  }
  return fmt::format("{}>{}", name_of(types.accumulate), to);
}

// Empty where every row has the data's own type.
std::string types_cell(const result& r, const input_report& input) {
  const bool types_vary = std::ranges::any_of(input.results, [&](const result& each) {
    const arithmetic& types = each.what.types;
    return types.accumulate != input.info.type || types.round_to != input.info.type;
  });
  return types_vary ? types_text(r) : "";
}

void add_result(table& into, const result& r, std::vector<std::string> cells) {
  const bool simulated = r.what.where == backend::model;
  cells.insert(cells.begin(), r.what.how.text() + (simulated ? " *" : ""));
  into.rows.push_back({std::move(cells), r.what.how.text(), simulated});
}

document results_table(const input_report& input) {
  const std::string unit(slice_cells::unit(input));
  table results{{{"strategy"},
                 {"type"},
                 {"value"},
                 {"error" + unit, right},
                 {"bound" + unit, right},
                 {input.entries ? "ns/term" : "ns/value", right},
                 {"same bits"}}};
  for (const result& r : input.results) {
    const slice_cells cells(input, r);
    add_result(results, r,
               {is_sliced(input) ? "" : types_cell(r, input), r.text(input.worst_slice),
                cells.error, input.located ? "" : cells.bound,
                r.ns_per_element ? figure(*r.ns_per_element) : "-", guarantee_text(r.what)});
  }
  const bool simulated = std::ranges::any_of(results.rows, &table_row::simulated);
  return document()
      .add(std::move(results))
      .text(slice_cells::note(input))
      .text(simulated ? "* simulated, so not timed" : "");
}

document full_analysis(const input_report& input) {
  if (input.compared.empty()) return input_heading(input);
  document page;
  page.text(input_caption(input));
  if (is_sliced(input)) page.new_section().add(overall_errors(input)).new_section();
  return page.add(truth_line(input))
      .new_section()
      .add(results_table(input))
      .add(input.located ? places_document(input) : diagnosis_document(input));
}

// Such a result can be correctly rounded, and then does not rank as an error.
bool is_out_of_range(const input_report& input) {
  return input.truth &&
         std::ranges::any_of(input.results,
                             [](const result& r) {
                               return !std::ranges::all_of(
                                   r.values, [](double value) { return std::isfinite(value); });
                             }) &&
         input.truth->finite;
}

// About the input that comes first in the table.
std::string worst_text(const data_report& done) {
  const input_report& input = *done.worst_first().front();
  if (!input.truth) return "";
  const std::string name = printable(input.info.name);
  if (input.diagnosed && input.diagnosed->non_finite)
    return name + " holds values that are not finite.";
  const result& worst = *input.worst();
  const deviation error = input.error_of(worst);
  if (!error.rank.exceeds(0.5)) {
    const auto beyond = std::ranges::find_if(done.inputs, is_out_of_range);
    if (beyond == done.inputs.end()) return "No result is off by more than half an ulp.";
    return fmt::format("In {}, a true {} is beyond the range of the result type.",
                       printable(beyond->info.name), beyond->op.title());
  }
  const std::string miss =
      error.ulps
          ? "is off by " + ulps_text(*error.ulps)
          : fmt::format("gives {} for {}", worst.text(input.worst_slice), input.truth->text(6));
  return fmt::format("The worst is {}, where {} {}.", name, worst.what.how.text(), miss);
}

document summary_of(const data_report& done) {
  const input_report& first = done.inputs.front();
  const bool one_type = std::ranges::all_of(
      done.inputs, [&](const input_report& input) { return input.info.type == first.info.type; });
  const bool long_names = std::ranges::any_of(
      done.inputs, [](const input_report& input) { return input.info.name.size() > 32; });
  table inputs{{{"name"},
                {"type", left, 1},
                {"shape", right, 2},
                {fmt::format("true {}", first.op.name()), right},
                {"condition", right},
                {"ulps", right},
                {"worst"}}};
  std::uint64_t count = 0;
  document suspects;
  for (const input_report* input : done.worst_first()) {
    if (const auto codes = input->diagnosed ? suspect_finding(*input) : std::nullopt) {
      suspects.item(printable(input->info.name) + ": " + codes->text);
    }
    table_row& row = inputs.add(summary_row(*input, long_names ? 6 : 12));
    if (one_type) row.cells[1].clear();
    count += input->info.count;
  }
  const std::size_t compared = first.named ? first.results.size() : first.comparable().size();
  const bool simulated = std::ranges::any_of(
      first.results, [](const result& r) { return r.what.where == backend::model; });
  document page;
  page.text(fmt::format(
      "{} {}, {} {}values, worst first{}", done.inputs.size(),
      first.info.source_type == "text" ? "columns" : "tensors", count,
      one_type ? fmt::format("{} ", name_of(first.info.type)) : "",
      first.has_arrays() ? fmt::format(", each by its worst {}", output_noun(first)) : ""));
  page.headline(worst_text(done)).add(std::move(suspects)).new_section().add(std::move(inputs));
  return page.new_section().text(
      fmt::format("Ulps is the largest error among {} {}{}. {} gives a full diagnosis.", compared,
                  compared == 1 ? "strategy" : "strategies",
                  simulated ? ", simulated ones included" : "", option_text("select", "NAME")));
}

}  // namespace

std::vector<std::string> summary_row(const input_report& input, int digits) {
  std::vector<std::string> row{printable(input.info.name), std::string(name_of(input.info.type)),
                               shape_text(input.info.shape)};
  if (!input.truth) {
    row.insert(row.end(), {"-", "-", "-", ""});
    return row;
  }
  const diagnosis d = input.diagnosed.value_or(diagnosis());
  const result& worst = *input.worst();
  const deviation error = input.error_of(worst);
  std::string cause =
      error.correctly_rounded && !error.rank.exceeds(0.5) ? "" : worst.what.how.text();
  if (d.non_finite && (!input.entries || d.statistic.non_finite[0])) {
    cause = fmt::format("{} at {}", shortest_text(d.non_finite->first_value, input.info.type),
                        element_text(d.non_finite->first_index, input.info.shape));
  }
  row.insert(row.end(), {input.truth->text(input.is_whole() ? input.truth_digits() : digits),
                         d.condition_number ? figure(*d.condition_number)
                         : input.diagnosed  ? "-"
                                            : "",
                         error_cell(error), cause});
  return row;
}

document overall_errors(const input_report& input) {
  table errors{{{"strategy"}, {"type"}}};
  for (const char* title : overall_cells::titles) errors.columns.push_back({title, right});
  errors.columns.push_back({""});
  for (std::size_t i = 0; i < input.results.size(); ++i) {
    const result& r = input.results[i];
    const auto [l2, largest, ulps, share] =
        overall_cells(*input.compared[i].overall, r.values.size()).texts;
    add_result(errors, r, {types_cell(r, input), l2, largest, ulps, share, ""});
  }
  return document().add(std::move(errors)).text(overall_cells::note(input));
}

document diagnosis_document(const input_report& input) {
  document page;
  const auto section = [&](std::string title, const std::vector<finding>& findings) {
    if (!findings.empty()) page.new_section().heading(std::move(title)).items(findings);
  };
  section(diagnosis_caption(input), diagnosis_findings(input));
  section("What to use", what_to_use(input));
  return page;
}

document analysis_document(const data_report& done) {
  if (done.inputs.empty()) return {};
  return done.inputs.size() == 1 ? full_analysis(done.inputs.front()) : summary_of(done);
}

}  // namespace sumscope::report
