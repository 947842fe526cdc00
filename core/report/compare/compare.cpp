#include "report/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/option_text.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "report/compare/parts.hpp"
#include "report/text/layout.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t max_rows = 20;

std::string more_text(std::size_t shown, std::size_t total) {
  return shown == total
             ? ""
             : fmt::format("and {} more; {} lists them", total - shown, option_text("all"));
}

document tensor_table(const diff_report& done, bool all) {
  const std::vector<const tensor_diff*> order = done.worst_first();
  // A log's numbers show better as the lines that they stand in.
  const bool is_line =
      order.size() == 1 && !done.values.empty() && done.values[0].name == order[0]->name;
  if (order.empty() || is_line) return {};
  table shown{{{"tensor"},
               {"differ", right},
               {"max ulps", right},
               {"relative", right},
               {"first difference"}},
              {},
              1};
  for (const tensor_diff* t : order) {
    if (!all && shown.rows.size() == max_rows) break;
    shown.add({tensor_label(t->name), share_text(t->apart), max_ulps_text(t->apart),
               relative_text(t->apart), remark_on(*t)});
  }
  document page;
  page.new_section();
  if (done.first_step && done.steps.size() > 1)
    page.heading("At " + quote(done.steps[*done.first_step].a) + ':');
  return page.add(shown).text(more_text(shown.rows.size(), order.size()), 1);
}

document value_list(const diff_report& done, bool all) {
  const std::size_t shown = all ? done.values.size() : std::min(done.values.size(), max_rows / 2);
  document page;
  if (shown != 0) page.new_section();
  for (const value_diff& v : std::span(done.values).first(shown)) {
    page.text(tensor_label(v.name), 1);
    page.text(v.a ? printable(*v.a) : "(absent)", 2, "first:  ");
    page.text(v.b ? printable(*v.b) : "(absent)", 2, "second: ");
  }
  return page.text(more_text(shown, done.values.size()), 1);
}

/// Two marks a decade, from below f32's rounding up to unrelated.
std::string gap_bar(const gap& apart) {
  if (!(apart.relative > 0)) return "";
  return std::string(std::lround(std::max(2 * (std::log10(*apart.relative) + 10), 1.0)), '#');
}

/// In a long series: the steps around the first difference, and then ever wider apart.
bool is_shown(std::size_t step, std::size_t first, std::size_t steps) {
  if (steps <= max_rows || step + 1 == steps || step + 1 == first) return true;
  if (step < first) return step == 0;
  const std::size_t after = step - first;
  return after < 4 || (after & (after - 1)) == 0 || after % ((steps - first) / 6 + 1) == 0;
}

document step_table(const diff_report& done, bool all) {
  if (!done.first_step || done.steps.size() < 2) return {};
  table shown{{{"step"}, {"differ", right}, {"relative", right}, {"log scale"}}, {}, 1};
  for (std::size_t i = 0; i < done.steps.size(); ++i) {
    if (!all && !is_shown(i, *done.first_step, done.steps.size())) continue;
    const step_diff& s = done.steps[i];
    shown.add({printable(s.a == s.b ? s.a : s.a + " vs " + s.b), share_text(s.apart),
               relative_text(s.apart),
               s.apart.relative > 0 ? gap_bar(s.apart) : std::string(name_of(s.judged))});
  }
  return document().new_section().add(shown).text(more_text(shown.rows.size(), done.steps.size()),
                                                  1);
}

table run_table(const repeat_report& done) {
  table shown{{{"run"}, {"setting"}, {"seconds", right}, {"output"}}, {}, 1};
  for (std::size_t i = 0; i < done.runs.size(); ++i) {
    const repeated_run& run = done.runs[i];
    shown.add({std::to_string(i + 1), run.setting(), fmt::format("{:.2f}", run.seconds),
               i == 0             ? ""
               : run.same_as != i ? fmt::format("same as run {}", run.same_as + 1)
                                  : fmt::format("differs from run 1: {}", name_of(run.judged))});
  }
  return shown;
}

document verdict_page(const diff_report& done, const verdict_words& words, bool all) {
  document page;
  page.headline(words.headline, fmt::format("{}: ", name_of(done.judged)));
  for (const std::string& sentence : words.evidence) page.item(sentence, 1);
  page.add(step_table(done, all)).add(tensor_table(done, all)).add(value_list(done, all));
  if (!words.try_next.empty()) page.new_section().heading("Try next:");
  for (const std::string& sentence : words.try_next) page.item(sentence, 1);
  return page;
}

}  // namespace

// The file's name is left out, so that equal checkpoints print equal text.
document fingerprint_document(const fingerprint_report& done) {
  std::size_t widths[3] = {};
  std::vector<std::array<std::string, 3>> cells;
  for (const tensor_fingerprint& t : done.tensors) {
    cells.push_back({tensor_label(t.name), printable(t.form.type), shape_text(t.form.shape)});
    for (int k = 0; k < 3; ++k) widths[k] = std::max(widths[k], display_width(cells.back()[k]));
  }
  std::string text;
  table shown{{{"digest"}, {"tensor"}, {"type"}, {"shape"}, {"exact sum"}}};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    shown.add({done.tensors[i].digest, cells[i][0], cells[i][1], cells[i][2],
               done.tensors[i].sum.value_or("none")});
    text += done.tensors[i].digest + "  ";
    for (int k = 0; k < 3; ++k) text += padded(cells[i][k], std::min(widths[k], page_width)) + "  ";
    text += "sum " + done.tensors[i].sum.value_or("none") + '\n';
  }
  return document().headline(done.digest).new_section().add(verbatim{text, shown});
}

document diff_document(const diff_report& done, bool all) {
  return verdict_page(done, put_in_words(done), all);
}

document repeat_document(const repeat_report& done) {
  document page = verdict_page(done.comparison, put_in_words(done), false);
  page.new_section().add(run_table(done)).new_section();
  return page.add(verbatim{"The outputs are kept in " + printable(done.kept) + '\n'});
}

}  // namespace sumscope::report
