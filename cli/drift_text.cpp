#include "drift_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "layout.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

using study::drift_report;

// On a scale of three marks to a decade, from 1e-10.
std::string distance_bar(double distance) {
  if (!(distance > 0) || std::isinf(distance)) return "";
  return std::string(
      static_cast<std::size_t>(std::clamp(3 * (std::log10(distance) + 10), 1.0, 33.0)), '#');
}

std::string steps_table(const drift_report& done) {
  constexpr std::uint64_t parts = 10;
  std::set<std::uint64_t> shown = {1, done.first_differing_step.value_or(1),
                                   done.first_differing_printed_loss.value_or(1)};
  for (std::uint64_t i = 1; i <= parts; ++i) {
    shown.insert(std::max<std::uint64_t>(done.steps.size() * i / parts, 1));
  }
  table_rows rows;
  for (const std::uint64_t number : shown) {
    const study::drift_step& step = done.steps[number - 1];
    rows.push_back({std::to_string(number), study::printed_loss(step.loss[0]),
                    study::printed_loss(step.loss[1]), std::to_string(step.differing),
                    study::figure(step.reseeded_distance), study::figure(step.distance),
                    distance_bar(step.distance)});
  }
  return table({{"step", right},
                {"first loss", right},
                {"second loss", right},
                {"weights differ", right},
                {"reseeded", right},
                {"distance", right},
                {"log scale"}},
               rows) +
         "Distances are from the first run's weights, over their norm.\n";
}

// As many as fit side by side, two characters to a pixel.
std::string pictures(const drift_report& done) {
  constexpr std::string_view inks = " .:+#@";
  constexpr std::size_t tallest = 32;
  const std::size_t width = std::max<std::size_t>(2 * done.image_columns, 16) + 3;
  const std::size_t count = std::min(done.changed.size(), page_width / width);
  if (count == 0 || done.image_rows == 1 || done.image_rows > tallest) return "";
  std::vector<std::string> lines(done.image_rows + 3);
  for (const study::changed_prediction& c : std::span(done.changed).first(count)) {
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
  std::string all = count == done.changed.size()
                        ? "\nThe changed predictions\n"
                        : fmt::format("\n{} of the {} changed predictions; --json has them all\n",
                                      count, done.changed.size());
  for (const std::string& line : lines)
    all += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return all;
}

}  // namespace

std::string drift_text(const drift_report& done) {
  std::string all;
  for (const std::string& line : study::drift_setup(done)) all += paragraph(line);
  all += '\n' + steps_table(done) + '\n';
  for (const study::finding& f : done.findings) all += paragraph(f.text, "- ");
  return all + pictures(done);
}

}  // namespace sumscope::cli
