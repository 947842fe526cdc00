#include "diff_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "layout.hpp"
#include "study/diff_cells.hpp"

namespace sumscope::cli {
namespace {

using study::tensor_label;

constexpr std::size_t most_rows = 20;

std::string more_text(std::size_t shown, std::size_t total) {
  return shown == total ? "" : fmt::format("  and {} more; --all lists them\n", total - shown);
}

std::string tensor_table(const study::diff_report& done, bool all) {
  const std::vector<const study::tensor_diff*> order = done.worst_first();
  // A log's numbers show better as the lines that they stand in.
  const bool is_line =
      order.size() == 1 && !done.values.empty() && done.values[0].name == order[0]->name;
  if (order.empty() || is_line) return "";
  table_rows cells;
  for (const study::tensor_diff* t : order) {
    if (!all && cells.size() == most_rows) break;
    cells.push_back({tensor_label(t->name), share_text(t->apart), ulps_text(t->apart),
                     relative_text(t->apart), remark_on(*t)});
  }
  const bool at_step = done.first_step && done.steps.size() > 1;
  return (at_step ? '\n' + paragraph("At " + quote(done.steps[*done.first_step].a) + ':') : "\n") +
         table({{"tensor"},
                {"differ", right},
                {"max ulps", right},
                {"relative", right},
                {"first difference"}},
               cells, "  ") +
         more_text(cells.size(), order.size());
}

std::string value_list(const study::diff_report& done, bool all) {
  std::string text;
  const std::size_t shown = all ? done.values.size() : std::min(done.values.size(), most_rows / 2);
  for (const study::value_diff& v : std::span(done.values).first(shown)) {
    text += paragraph(tensor_label(v.name), "  ") +
            paragraph(v.a ? printable(*v.a) : "(absent)", "    first:  ") +
            paragraph(v.b ? printable(*v.b) : "(absent)", "    second: ");
  }
  return shown == 0 ? "" : '\n' + text + more_text(shown, done.values.size());
}

/// Two marks a decade, from below f32's rounding up to unrelated.
std::string gap_bar(const study::gap& apart) {
  if (!(apart.relative > 0)) return "";
  return std::string(std::lround(std::max(2 * (std::log10(*apart.relative) + 10), 1.0)), '#');
}

/// In a long series: the steps around the first difference, and then ever wider apart.
bool is_shown(std::size_t step, std::size_t first, std::size_t steps) {
  if (steps <= most_rows || step + 1 == steps || step + 1 == first) return true;
  if (step < first) return step == 0;
  const std::size_t after = step - first;
  return after < 4 || (after & (after - 1)) == 0 || after % ((steps - first) / 6 + 1) == 0;
}

std::string step_table(const study::diff_report& done, bool all) {
  if (!done.first_step || done.steps.size() < 2) return "";
  table_rows cells;
  for (std::size_t i = 0; i < done.steps.size(); ++i) {
    if (!all && !is_shown(i, *done.first_step, done.steps.size())) continue;
    const study::step_diff& s = done.steps[i];
    cells.push_back({printable(s.a == s.b ? s.a : s.a + " vs " + s.b), share_text(s.apart),
                     relative_text(s.apart),
                     s.apart.relative > 0 ? gap_bar(s.apart) : std::string(name_of(s.judged))});
  }
  return '\n' +
         table({{"step"}, {"differ", right}, {"relative", right}, {"log scale", left}}, cells,
               "  ") +
         more_text(cells.size(), done.steps.size());
}

std::string run_table(const study::repeat_report& done) {
  table_rows rows;
  for (std::size_t i = 0; i < done.runs.size(); ++i) {
    const study::repeated_run& run = done.runs[i];
    std::string setting;
    for (const auto& [name, value] : run.environment) {
      setting +=
          fmt::format("{}{}={}", setting.empty() ? "" : " ", printable(name), printable(value));
    }
    rows.push_back({std::to_string(i + 1), setting, fmt::format("{:.2f}", run.seconds),
                    i == 0 ? ""
                    : run.same_as != i
                        ? fmt::format("same as run {}", run.same_as + 1)
                        : fmt::format("differs from run 1: {}", name_of(run.judged))});
  }
  return table({{"run"}, {"setting"}, {"seconds", column::side::right}, {"output"}}, rows, "  ");
}

}  // namespace

std::string diff_text(const study::diff_report& done, bool all) {
  std::string text = paragraph(done.headline, fmt::format("{}: ", name_of(done.judged)));
  for (const std::string& sentence : done.evidence) text += paragraph(sentence, "  - ");
  text += step_table(done, all) + tensor_table(done, all) + value_list(done, all);
  if (!done.try_next.empty()) text += "\nTry next:\n";
  for (const std::string& sentence : done.try_next) text += paragraph(sentence, "  - ");
  return text;
}

std::string repeat_text(const study::repeat_report& done) {
  return fmt::format("{}\n{}\nThe outputs are kept in {}\n", diff_text(done.comparison, false),
                     run_table(done), printable(done.kept));
}

}  // namespace sumscope::cli
