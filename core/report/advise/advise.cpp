#include "report/advise/advise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/advise/parts.hpp"
#include "report/captions.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t runners_up = 3;

// The best, the runners-up, and the one that is right on any data.
bool is_leader(const candidate& c, const advice& a) {
  return c.qualifies &&
         (static_cast<std::size_t>(&c - a.candidates.data()) <= runners_up || c.never_rounds());
}

std::string time_cell(const std::optional<speed>& time) {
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

void add_candidate(table& into, const candidate& c, std::vector<std::string> cells) {
  cells.insert(cells.begin(), c.what().how.text());
  into.rows.push_back(
      {std::move(cells), c.what().how.text(), c.what().where == backend::model, !c.qualifies});
}

document candidates_table(const advice_report& done, const advice& a, bool all) {
  const demands& wanted = done.wanted;
  const bool mixed = done.input_of(a) == nullptr &&
                     std::ranges::any_of(done.data.inputs, [&](const input_report& input) {
                       return input.accumulator != done.data.inputs[0].accumulator;
                     });
  table shown{{{"strategy"},
               {"adds in"},
               {"CPU ns/value", right},
               {"GPU ns/value", right},
               {error_title(wanted), right},
               {"verdict"}}};
  for (const candidate& c : a.candidates) {
    const bool ties = a.by_speed && c.qualifies && c.is_timed() && !c.slowdown;
    const bool needs_a_reason = ties || (c.rival && (a.by_speed || !c.qualifies));
    if (!all && !is_leader(c, a) && !needs_a_reason) continue;
    const bool varies = mixed && !c.never_rounds() && !has_unusual_accumulator(c);
    add_candidate(shown, c,
                  {varies ? "f32/f64" : accumulator_cell(c), time_cell(c.cpu), time_cell(c.gpu),
                   error_cell(c.worst, wanted.absolute()),
                   (c.qualifies ? "" : "no: ") + verdict_text(c, a, wanted)});
  }
  std::vector<std::string> notes;
  if (const std::size_t hidden = a.candidates.size() - shown.rows.size(); hidden != 0) {
    notes.push_back(fmt::format("{} {}; {} lists them.", hidden,
                                hidden == 1  ? (a.by_speed ? "more is slower" : "more qualifies")
                                : a.by_speed ? "more are slower"
                                             : "more qualify",
                                option_text("json")));
  }
  if (std::ranges::any_of(a.candidates, [](const candidate& c) {
        return c.worst.trials != 0 && c.what().where == backend::model;
      })) {
    notes.emplace_back("The errors are simulated.");
  }
  for (const omission& o : a.left_out) {
    notes.push_back(fmt::format("Left out {}: {}.", join_words(o.strategies, "and"),
                                reason_text(o.reason, wanted.where)));
  }
  document page;
  if (!shown.rows.empty()) page.new_section().add(std::move(shown));
  return page.text(fmt::format("{}", fmt::join(notes, " ")));
}

document harder_table(const advice& a, const demands& wanted, bool all) {
  if (a.harder.empty()) return {};
  table shown{{{"strategy"}, {"adds in"}}};
  for (const harder_input& h : a.harder) shown.columns.push_back({h.name, right});
  bool any_failed = false;
  for (const candidate& c : a.candidates) {
    if (all ? !c.qualifies : !is_leader(c, a)) continue;
    std::vector cells{accumulator_cell(c)};
    for (const trial_error& e : c.harder) {
      const bool failed = wanted.budget && !e.holds;
      cells.push_back((failed ? "! " : "") + error_cell(e, wanted.absolute()));
      any_failed = any_failed || failed;
    }
    add_candidate(shown, c, std::move(cells));
  }
  const char* scale = a.harder_length ? " and the same scale" : " and scale";
  const std::string title =
      fmt::format("{} on harder data of {}{}{}", wanted.absolute() ? "Errors" : "Ulps",
                  harder_size_text(a), wanted.absolute() ? scale : "",
                  any_failed ? " (!: over budget, and not correctly rounded)" : "");
  return document().new_section().heading(title).add(std::move(shown));
}

std::string tolerance_note(const tolerances& all, const std::string& missing) {
  if (all.found.empty()) return missing;
  std::vector<std::string> names;
  for (const std::string& covered : all.covered) {
    const std::string name = covered.substr(0, covered.find(':'));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  constexpr std::size_t max_names = 10;
  return fmt::format(
      "The test is |a - b| <= atol. Each element in turn was dropped from the sums that were "
      "tried, and 'caught' is the share that always failed it. An empirical atol is no proof, and "
      "does not cover sorting the data. In a shallow tree no term passes through more than "
      "{}{}.{}{}",
      counted(all.height, "addition"),
      names.empty() || names.size() > max_names
          ? ""
          : fmt::format("; that bound covers {} here", join_words(names, "and")),
      missing.empty() ? "" : " ", missing);
}

document tolerance_table(const tolerances& all, const operation& op) {
  table shown{{{"kind"},
               {"covers"},
               {"atol", right},
               {"sure to catch above", right},
               {"caught", right},
               {"from"}}};
  for (const tolerance& t : all.found) {
    shown.add(
        {t.rigorous ? "rigorous" : "empirical",
         t.shallow    ? "shallow trees"
         : t.rigorous ? "any order"
                      : "loops, races",
         fmt::format("{:g}", t.absolute), fmt::format("{:g}", t.catches_above), share_cell(t.share),
         t.rigorous ? "both orders' bounds"
                    : fmt::format("{} x the range of {} sums + 1 ulp", empirical_margin, t.sums)});
  }
  document page;
  page.new_section().heading(fmt::format("Test tolerance for two orders that add this data in {}",
                                         name_of(all.accumulator)));
  if (!shown.rows.empty()) page.add(std::move(shown));
  return page.text(tolerance_note(all, missing_text(all, op)));
}

document code_to_paste(const advice& a) {
  document page;
  for (const snippet& s : a.code) {
    page.new_section().heading(
        fmt::format("{} to paste, for {} data", title_of(s.written_in), name_of(s.storage)));
    page.new_section().add(verbatim{s.code});
  }
  return page;
}

table inputs_table(const advice_report& done) {
  table shown{{{"name"},
               {"shape", right, 2},
               {"best alone"},
               {"adds in"},
               {error_title(done.wanted), right},
               {"budget", left, 1}}};
  for (const advice& a : done.inputs) {
    const io::description& info = done.input_of(a)->info;
    auto& cells = shown.add({printable(info.name), shape_text(info.shape)}).cells;
    if (const candidate* best = a.best()) {
      cells.insert(cells.end(), {best->what().how.text(), accumulator_cell(*best),
                                 error_cell(best->worst, done.wanted.absolute()),
                                 std::string(done.wanted.budget ? name_of(best->basis) : "")});
    } else {
      cells.insert(cells.end(), {"nothing qualifies", "", "", ""});
    }
  }
  return shown;
}

// Where no one strategy serves them all.
document refusal(const advice_report& done, std::string_view noun) {
  constexpr std::size_t max_explained = 3;
  document reasons;
  std::size_t failed = 0;
  for (const advice& a : done.inputs) {
    if (a.best() != nullptr || ++failed > max_explained) continue;
    reasons.new_section()
        .heading(printable(done.input_of(a)->info.name) + ':')
        .add(choice_document(done, a));
  }
  if (failed == 0) return choice_document(done, *done.overall);
  return document()
      .headline(fmt::format("Nothing qualifies for {}. {} shows the evidence.",
                            counted(failed, noun), option_text("select", "NAME")))
      .add(std::move(reasons));
}

}  // namespace

document choice_document(const advice_report& done, const advice& a) {
  document page;
  for (const finding& f : advice_findings(done, a)) {
    page.blocks.empty() ? page.headline(f.text) : page.item(f.text);
    for (const std::string& detail : f.details) page.item(detail);
  }
  return page;
}

document evidence_document(const advice_report& done, const advice& a, bool all) {
  document page = candidates_table(done, a, all).add(harder_table(a, done.wanted, all));
  return a.tolerance ? page.add(tolerance_table(*a.tolerance, done.chosen.op)) : page;
}

document advice_document(const advice_report& done) {
  if (done.inputs.empty()) return {};
  const advice& a = done.overall ? *done.overall : done.inputs.front();
  const input_report& first = done.data.inputs.front();
  const std::string_view noun = first.info.source_type == "text" ? "column" : "tensor";
  document page = done.overall ? document() : input_heading(first);
  page.text(demands_text(done.wanted), 0, "demands: ").new_section();
  if (done.overall && a.best() == nullptr) {
    page.add(refusal(done, noun));
  } else {
    if (done.overall)
      page.heading(fmt::format("For all {} together", counted(done.inputs.size(), noun)));
    page.add(choice_document(done, a)).add(evidence_document(done, a, false)).add(code_to_paste(a));
  }
  if (!done.overall) return page;
  page.new_section().heading(fmt::format("Each {} alone", noun)).add(inputs_table(done));
  return page.text(option_text("select", "NAME") +
                   " adds the rejected strategies, harder data and a test tolerance.");
}

}  // namespace sumscope::report
