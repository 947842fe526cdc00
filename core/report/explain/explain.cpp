#include "report/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "report/captions.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t max_libraries_shown = 12;
constexpr std::size_t max_others_shown = 4;

// `1,3..128`, cut short if it is long.
std::string ranges_text(const order_match& m, condition varied) {
  std::vector<std::uint64_t> values;
  values.reserve(m.plans.size());
  for (const plan& p : m.plans) values.push_back(p.at[varied]);
  std::ranges::sort(values);
  constexpr std::size_t widest = 14;
  std::string text;
  for (std::size_t first = 0, last = 0; first < values.size(); first = ++last) {
    if (text.size() > widest) return text + fmt::format(" and {} more", values.size() - first);
    while (last + 1 < values.size() && values[last + 1] == values[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", values[first]);
    if (last != first) text += fmt::format("..{}", values[last]);
  }
  return text;
}

std::string conditions_text(const order_match& m) {
  std::vector<condition> free = m.plans.front().how.info().depends_on.members();
  std::erase_if(free,
                [&](condition c) { return c == condition::shuffle || m.settled.contains(c); });
  if (free.empty()) return "";
  const bool only_threads = free == std::vector{condition::threads};
  if (m.plans.size() == m.settings_tried &&
      (m.settings_tried > 1 || (only_threads && !m.library.empty()))) {
    return free.size() == 1 ? fmt::format("any {}", name_of(free[0])) : "every setting tried";
  }
  if (free.size() == 1) return fmt::format("{}={}", name_of(free[0]), ranges_text(m, free[0]));
  conditions first;
  for (const condition c : free) first.set(c, m.plans.front().at[c]);
  return first.text() + (m.plans.size() > 1 ? fmt::format(" and {} more", m.plans.size() - 1) : "");
}

document matches_table(const explanation& e) {
  table shown{{{"simulated order"}, {"library"}, {"conditions"}}, {}, 1};
  std::size_t libraries = 0;
  std::size_t others = 0;
  for (const order_match& m : e.matches) {
    if (m.library.empty() ? ++others > max_others_shown : ++libraries > max_libraries_shown)
      continue;
    shown.add({m.plans.front().how.text(), m.library_label(), settings_text(m)});
  }
  const std::size_t hidden = e.matches.size() - shown.rows.size();
  return document()
      .add(std::move(shown))
      .text(hidden == 0 ? ""
                        : fmt::format("and {} more, which {} lists", hidden, option_text("json")),
            1);
}

bool has_entries(const explain_report& done) {
  return done.data.inputs.size() > 1 && done.data.inputs.front().op.is_matrix();
}

document outputs_table(const explain_report& done) {
  constexpr std::size_t most = 12;
  const input_report& input = done.data.inputs.front();
  if (input.op.per_slice() && !has_entries(done)) return {};
  std::vector<value_reading> readings;
  for (const explanation& e : done.explanations)
    readings.insert(readings.end(), e.readings.begin(), e.readings.end());
  table shown{{{"output"},
               {"printed"},
               {fmt::format("true {}", input.op.title())},
               {"orders that print it"}},
              {},
              1};
  for (const value_reading& r : std::span(readings).first(std::min(readings.size(), most))) {
    const input_report& own = done.data.inputs[has_entries(done) ? r.input : 0];
    shown.add(
        {has_entries(done) ? own.info.name : slice_text(r.output, input), r.printed,
         (has_entries(done) ? *own.truth : r.truth).text(input.accumulator == dtype::f64 ? 20 : 12),
         fmt::format("{} of {}", r.orders.hits, r.orders.trials)});
  }
  return document()
      .new_section()
      .add(std::move(shown))
      .text(readings.size() > most ? fmt::format("and {} more", readings.size() - most) : "", 1);
}

}  // namespace

std::string settings_text(const order_match& m) {
  std::string text = conditions_text(m);
  if (m.own_types) return text;
  const arithmetic& types = m.plans.front().types;
  text += fmt::format("{}in {}", text.empty() ? "" : ", ", name_of(types.accumulate));
  if (types.round_to != types.accumulate) text += fmt::format(" then {}", name_of(types.round_to));
  return text;
}

document explain_document(const explain_report& done) {
  document page;
  if (has_entries(done)) {
    const io::description& info = done.data.inputs.front().info;
    page.text(fmt::format("{} entries of {} {} terms each", done.data.inputs.size(), info.count,
                          name_of(info.type)))
        .add(outputs_table(done));
  }
  for (std::size_t i = 0; i < done.data.inputs.size() && !has_entries(done); ++i) {
    page.add(input_heading(done.data.inputs[i])).add(outputs_table(done));
    if (done.data.inputs.size() > 1)
      page.text("printed: " + done.explanations.front().readings[i].printed);
  }
  for (const explanation& e : done.explanations) {
    const explanation_words words = put_in_words(e, done);
    page.new_section().headline(words.headline);
    if (!e.matches.empty()) page.add(matches_table(e));
    page.items(words.findings);
  }
  return page;
}

}  // namespace sumscope::report
