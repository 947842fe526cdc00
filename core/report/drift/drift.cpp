#include "report/drift/drift.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/exact_number.hpp"
#include "base/option_text.hpp"
#include "report/text/layout.hpp"

namespace sumscope::report {

using namespace drift;

namespace {

// On a scale of three marks to a decade, from 1e-10.
std::string distance_bar(double distance) {
  if (!(distance > 0) || std::isinf(distance)) return "";
  return std::string(
      static_cast<std::size_t>(std::clamp(3 * (std::log10(distance) + 10), 1.0, 33.0)), '#');
}

table steps_table(const drift_report& done) {
  constexpr std::uint64_t parts = 10;
  std::set<std::uint64_t> shown = {1, done.first_differing_step.value_or(1),
                                   done.first_differing_printed_loss.value_or(1)};
  for (std::uint64_t i = 1; i <= parts; ++i) {
    shown.insert(std::max<std::uint64_t>(done.steps.size() * i / parts, 1));
  }
  table steps{{{"step", right},
               {"first loss", right},
               {"second loss", right},
               {"weights differ", right},
               {"reseeded", right},
               {"distance", right},
               {"log scale"}}};
  for (const std::uint64_t number : shown) {
    const drift_step& step = done.steps[number - 1];
    steps.add({std::to_string(number), printed_loss(step.loss[0]), printed_loss(step.loss[1]),
               std::to_string(step.differing), figure(step.reseeded_distance),
               figure(step.distance), distance_bar(step.distance)});
  }
  return steps;
}

// As many as fit side by side, two characters to a pixel.
document pictures(const drift_report& done) {
  constexpr std::string_view inks = " .:+#@";
  constexpr std::size_t tallest = 32;
  const std::size_t width = std::max<std::size_t>(2 * done.image_columns, 16) + 3;
  const std::size_t count = std::min(done.changed.size(), page_width / width);
  if (count == 0 || done.image_rows == 1 || done.image_rows > tallest) return {};
  std::vector<std::string> lines(done.image_rows + 3);
  for (const changed_prediction& c : std::span(done.changed).first(count)) {
    for (std::size_t row = 0; row < done.image_rows; ++row) {
      std::string marks;
      for (std::size_t i = 0; i < done.image_columns; ++i) {
        const float ink = c.pixels[row * done.image_columns + i];
        marks.append(2, inks[std::lround(ink * (inks.size() - 1))]);
      }
      lines[row] += padded(marks, width);
    }
    lines[done.image_rows] += padded(fmt::format("[{}] is {}", c.index, c.label), width);
    for (const std::size_t run : {0, 1}) {
      lines[done.image_rows + 1 + run] +=
          padded(fmt::format("{} {} ({:.0f}%)", run == 0 ? "first: " : "second:", c.predicted[run],
                             100 * c.confidence[run]),
                 width);
    }
  }
  verbatim drawn;
  for (const std::string& line : lines)
    drawn.text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  const std::string title = count == done.changed.size()
                                ? "The changed predictions"
                                : fmt::format("{} of the {} changed predictions; {} has them all",
                                              count, done.changed.size(), option_text("json"));
  return document().new_section().heading(title).add(drawn);
}

}  // namespace

document drift_document(const drift_report& done) {
  document page;
  for (const std::string& line : drift_setup(done)) page.text(line);
  page.new_section()
      .add(steps_table(done))
      .text("Distances are from the first run's weights, over their norm.");
  return page.new_section().items(drift_findings(done)).add(pictures(done));
}

}  // namespace sumscope::report
