#include "advise_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "layout.hpp"
#include "report_text.hpp"
#include "study/advise_cells.hpp"
#include "study/axis.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

using study::advice;
using study::candidate;
using study::demands;
using study::figure;

constexpr std::size_t runners_up = 3;

// The best, the runners-up, and the one that is right on any data.
bool is_leader(const candidate& c, const advice& a) {
  return c.qualifies &&
         (static_cast<std::size_t>(&c - a.candidates.data()) <= runners_up || c.never_rounds());
}

std::string time_cell(const std::optional<study::speed>& time) {
  if (!time) return "";
  if (time->noise == 0) return figure(time->ns);
  return fmt::format("{} ±{:.0f}%", figure(time->ns), std::ceil(100 * time->noise / time->ns));
}

std::string accumulator_cell(const candidate& c) {
  return std::string(c.never_rounds() ? "-" : name_of(c.what().types.accumulate));
}

std::string error_title(const demands& wanted) {
  return wanted.absolute() ? "worst error" : "worst ulps";
}

std::string choice_text(const advice& a) {
  std::string text;
  for (const study::finding& f : a.findings) {
    text += paragraph(f.text, text.empty() ? "" : "- ");
    for (const std::string& detail : f.details) text += paragraph(detail, "- ");
  }
  return text;
}

// `mixed`: the inputs' own accumulators differ.
std::string candidates_text(const advice& a, const demands& wanted, bool mixed = false) {
  table_rows lines;
  std::size_t hidden = 0;
  for (const candidate& c : a.candidates) {
    const bool needs_a_reason = c.rival && (a.by_speed || !c.qualifies);
    if (!is_leader(c, a) && !needs_a_reason) {
      ++hidden;
      continue;
    }
    const bool varies = mixed && !c.never_rounds() && !has_unusual_accumulator(c);
    lines.push_back({c.what().how.text(), varies ? "f32/f64" : accumulator_cell(c),
                     time_cell(c.cpu), time_cell(c.gpu), error_cell(c.worst, wanted.absolute()),
                     verdict_cell(c)});
  }
  std::string text;
  if (!lines.empty()) {
    text = '\n' + table({{"strategy"},
                         {"adds in"},
                         {"CPU ns/value", right},
                         {"GPU ns/value", right},
                         {error_title(wanted), right},
                         {"verdict"}},
                        lines);
  }
  std::vector<std::string> notes;
  if (hidden != 0) {
    notes.push_back(fmt::format("{} {}; --json lists them.", hidden,
                                a.by_speed ? "more are slower" : "more qualify"));
  }
  if (std::ranges::any_of(a.candidates, [](const candidate& c) {
        return c.worst.trials != 0 && c.what().where == backend::model;
      })) {
    notes.emplace_back("The errors are simulated.");
  }
  for (const study::omission& o : a.left_out) notes.push_back(omission_text(o));
  std::string all;
  for (const std::string& note : notes) all += (all.empty() ? "" : " ") + note;
  return all.empty() ? text : text + paragraph(all);
}

std::string harder_text(const advice& a, const demands& wanted) {
  if (a.harder.empty()) return "";
  std::vector<column> columns = {{"strategy"}, {"adds in"}};
  for (const study::harder_input& h : a.harder) columns.push_back({h.name, right});
  table_rows lines;
  bool any_failed = false;
  for (const candidate& c : a.candidates) {
    if (!is_leader(c, a)) continue;
    auto& line = lines.emplace_back(std::vector{c.what().how.text(), accumulator_cell(c)});
    for (const study::trial_error& e : c.harder) {
      const bool failed = is_over_budget(e, wanted);
      line.push_back((failed ? "! " : "") + error_cell(e, wanted.absolute()));
      any_failed = any_failed || failed;
    }
  }
  return fmt::format("\n{} {}{}\n", wanted.absolute() ? "Errors" : "Ulps",
                     harder_caption(a, wanted),
                     any_failed ? " (!: over budget, and not correctly rounded)" : "") +
         table(columns, lines);
}

std::string tolerance_text(const study::tolerances& all) {
  std::string text = '\n' + study::tolerance_caption(all) + '\n';
  table_rows lines;
  for (const study::tolerance& t : all.found) {
    const study::tolerance_cells cells(t);
    lines.push_back(
        {cells.kind, cells.covers, cells.absolute, cells.catches_above, cells.share, cells.origin});
  }
  if (!lines.empty()) {
    text += table({{"kind"},
                   {"covers"},
                   {"atol", right},
                   {"sure to catch above", right},
                   {"caught", right},
                   {"from"}},
                  lines);
  }
  return text + paragraph(study::tolerance_note(all));
}

std::string code_text(const advice& a) {
  std::string text;
  for (const study::snippet& s : a.code) {
    text += fmt::format("\n{} to paste, for {} data\n\n{}", study::title_of(s.written_in),
                        name_of(s.storage), s.code);
  }
  return text;
}

std::string inputs_table(const study::advice_report& done) {
  table_rows lines;
  for (std::size_t i = 0; i < done.inputs.size(); ++i) {
    const io::description& info = done.data.inputs[i].info;
    auto& line =
        lines.emplace_back(std::vector{printable(info.name), study::shape_text(info.shape)});
    const candidate* best = done.inputs[i].best();
    if (best == nullptr) {
      line.insert(line.end(), {"nothing qualifies", "", "", ""});
      continue;
    }
    line.insert(line.end(), {best->what().how.text(), accumulator_cell(*best),
                             error_cell(best->worst, done.wanted.absolute()),
                             std::string(done.wanted.budget ? name_of(best->basis) : "")});
  }
  return table({{"name"},
                {"shape", right, 2},
                {"best alone"},
                {"adds in"},
                {error_title(done.wanted), right},
                {"budget", left, 1}},
               lines);
}

// Where no one strategy serves them all.
std::string refusal_text(const study::advice_report& done, std::string_view noun) {
  constexpr std::size_t most_explained = 3;
  std::string reasons;
  std::size_t failed = 0;
  for (std::size_t i = 0; i < done.inputs.size(); ++i) {
    if (done.inputs[i].best() != nullptr || ++failed > most_explained) continue;
    reasons += '\n' + paragraph(printable(done.data.inputs[i].info.name) + ':') +
               choice_text(done.inputs[i]);
  }
  if (failed == 0) return choice_text(*done.overall);
  return paragraph(fmt::format("Nothing qualifies for {}. --select NAME shows the evidence.",
                               study::counted(failed, noun))) +
         reasons;
}

std::string several_text(const study::advice_report& done) {
  const advice& all = *done.overall;
  const std::string_view noun =
      done.data.inputs[0].info.source_type == "text" ? "column" : "tensor";
  const bool mixed = std::ranges::any_of(done.data.inputs, [&](const study::input_report& input) {
    return input.accumulator != done.data.inputs[0].accumulator;
  });
  const std::string answer =
      all.best() == nullptr
          ? refusal_text(done, noun)
          : fmt::format("For all {} together\n", study::counted(done.inputs.size(), noun)) +
                choice_text(all) + candidates_text(all, done.wanted, mixed) + code_text(all);
  return paragraph(study::demands_text(done.wanted), "demands: ") + '\n' + answer +
         fmt::format("\nEach {} alone\n", noun) + inputs_table(done) +
         paragraph("--select NAME adds the rejected strategies, harder data and a test tolerance.");
}

}  // namespace

std::string advice_text(const study::advice_report& done) {
  if (done.overall) return several_text(done);
  const advice& a = done.inputs.front();
  return heading(done.data.inputs.front()) +
         paragraph(study::demands_text(done.wanted), "demands: ") + '\n' + choice_text(a) +
         candidates_text(a, done.wanted) + harder_text(a, done.wanted) +
         (a.tolerance ? tolerance_text(*a.tolerance) : "") + code_text(a);
}

}  // namespace sumscope::cli
