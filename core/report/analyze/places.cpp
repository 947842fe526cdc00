// Where the errors of a prefix, window or keyed operation lie, for people.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/analyze/analyze.hpp"
#include "report/captions.hpp"
#include "study/axis.hpp"
#include "study/timing.hpp"

namespace sumscope::report {
namespace {

std::string range_of_counts(std::uint64_t first, std::uint64_t last) {
  return first == last ? std::to_string(first) : fmt::format("{} to {}", first, last);
}

std::string share_of(std::uint64_t part, std::uint64_t all) {
  return share_cell(static_cast<double>(part) / static_cast<double>(all));
}

finding outlier_finding(const outlier_trace& t, const input_report& input,
                        const std::string& name) {
  const std::string first =
      fmt::format("{} at position {}", shortest_text(t.value, input.info.type), t.first);
  return {"outlier",
          fmt::format(
              "{} still feels {} after {} left the window. The {} with no such value {} off by up "
              "to {}, where with {} 0 {} off by at most {}.",
              name,
              t.outliers == 1 ? "the value " + first
                              : fmt::format("{} outliers, the first being {},", t.outliers, first),
              t.outliers == 1 ? "it has" : "they have", counted(t.later_outputs, "later window"),
              t.later_outputs == 1 ? "is" : "are",
              std::isinf(t.largest_error) ? "an infinity or a NaN" : figure(t.largest_error),
              t.outliers == 1 ? "that value" : "those values",
              t.later_outputs == 1 ? "it is" : "they are", figure(t.error_without))};
}

document stretches_table(const input_report& input) {
  const error_places& at = *input.located;
  if (at.stretches.size() < 2) return {};
  table shown{{{"outputs"}, {"max error", right}, {"correct", right}, {""}}, {}, 1};
  for (const output_stretch& s : at.stretches) {
    shown.add({range_of_counts(s.first, s.first + s.count - 1), figure(s.largest_error),
               share_of(s.correctly_rounded, s.count), ""});
  }
  return document()
      .new_section()
      .heading("Errors of " + input.results[at.result].what.how.text() + " by position")
      .add(std::move(shown));
}

document keys_table(const input_report& input) {
  const error_places& at = *input.located;
  if (at.worst_keys.empty()) return {};
  const result& r = input.results[at.result];
  table shown{
      {{"key"}, {"terms", right}, {"value"}, {"error", right}, {"ulps", right}, {""}}, {}, 1};
  for (const auto& [output, terms, error] : at.worst_keys) {
    shown.add({slice_text(output, input), std::to_string(terms), r.text(output),
               figure(error.absolute), error.ulps ? figure(*error.ulps) : "-", ""});
  }
  return document()
      .new_section()
      .heading("The worst keys of " + r.what.how.text())
      .add(std::move(shown));
}

document contention_table(const input_report& input) {
  const error_places& at = *input.located;
  if (!at.racer) return {};
  table shown{{{"terms of a key"},
               {"outputs", right},
               {"moved", right},
               {"median range", right},
               {"max range", right},
               {""}},
              {},
              1};
  for (const contention_row& row : at.contention) {
    shown.add({range_of_counts(row.min_terms, row.max_terms), std::to_string(row.outputs),
               share_of(row.moved, row.outputs), figure(row.median_range),
               figure(row.largest_range), ""});
  }
  return document()
      .new_section()
      .heading(fmt::format("Spread of {} over {} simulated runs, by contention",
                           input.results[*at.racer].what.how.text(), at.runs))
      .add(std::move(shown));
}

}  // namespace

std::vector<finding> place_findings(const input_report& input) {
  const error_places& at = *input.located;
  const result& r = input.results[at.result];
  const std::string name = r.what.how.text();
  const dtype type = r.what.types.round_to;
  std::vector<finding> said;
  if (at.non_finite_terms != 0) {
    said.push_back({"non_finite", fmt::format("The data holds {} that {} not finite.",
                                              counted(at.non_finite_terms, "value"),
                                              at.non_finite_terms == 1 ? "is" : "are")});
  }
  if (at.wrong == 0) {
    said.push_back(
        {"errors", fmt::format("Every output of {} is correctly rounded on this data.", name)});
    return said;
  }
  std::string text = fmt::format("{} misses the correctly rounded {} in {} of {}", name,
                                 input.op.title(), at.wrong, counted(r.values.size(), "output"));
  if (at.first_wrong) {
    text += fmt::format("{} at position {}",
                        r.values.size() > at.stretches.back().first + at.stretches.back().count
                            ? ". In the slice of the worst, the first is"
                            : ", the first",
                        *at.first_wrong);
  }
  said.push_back({"errors", text + '.'});
  if (const auto& s = at.stall) {
    said.push_back(
        {"stall", fmt::format("From position {}, {} stays at {} through {} that are not zero, "
                              "while the true sum goes to {}.",
                              s->first, name, shortest_text(s->value, type),
                              counted(s->terms, "term"), shortest_text(s->truth_after, type))});
  }
  if (at.outlier) said.push_back(outlier_finding(*at.outlier, input, name));
  if (at.impossible != 0) {
    said.push_back(
        {"negative", fmt::format("{} of its variances {} below zero: it takes the square of a "
                                 "running sum from a running sum of squares, and the two cancel.",
                                 at.impossible, at.impossible == 1 ? "is" : "are")});
  }
  return said;
}

std::vector<finding> what_to_use_for_outputs(const input_report& input) {
  const auto is_timed_chain = [](const result& r) {
    return r.ns_per_element && r.what.how.info().form == loop_form::chain;
  };
  const auto exact = std::ranges::find(input.results, installed_sum::exact,
                                       [](const result& r) { return r.what.how.info().installed; });
  const auto chain = std::ranges::find_if(input.results, is_timed_chain);
  std::string text = fmt::format("exact gives every output correctly rounded, on any machine{}.",
                                 input.op.has_keys()      ? " and for any order of the rows"
                                 : input.op.window() != 0 ? " and from its own window alone"
                                                          : " and at any thread count");
  if (exact != input.results.end() && exact->ns_per_element &&
      input.info.count >= min_count_to_compare) {
    text += fmt::format(" It took {} ns per value{}.", figure(*exact->ns_per_element),
                        chain == input.results.end()
                            ? ""
                            : fmt::format(", where {} took {}", chain->what.how.text(),
                                          figure(*chain->ns_per_element)));
  }
  return {{"strategy", text}};
}

document places_document(const input_report& input) {
  document page;
  page.new_section().heading("Where the error is").items(place_findings(input));
  page.add(stretches_table(input)).add(keys_table(input)).add(contention_table(input));
  return page.new_section().heading("What to use").items(what_to_use_for_outputs(input));
}

}  // namespace sumscope::report
