#include "views/line_chart.hpp"

#include <algorithm>

#include "views/row_text.hpp"

namespace sumscope::gui {

QList<Series> linesOf(const Rows& rows, const Coordinate& x, const Coordinate& y,
                      const Theme& theme) {
  QList<Series> lines;
  for (const auto& [name, members] : bySeries(rows)) {
    Series line{name, theme.strategy(name)};
    for (const int i : members) {
      const std::optional<double> across = x(rows[i]);
      const std::optional<double> up = y(rows[i]);
      if (across && up) line.points << Point{*across, *up, i, isSimulated(rows[i])};
    }
    std::ranges::sort(line.points, {}, &Point::x);
    if (std::ranges::all_of(line.points, &Point::hollow)) line.line = Qt::DashLine;
    if (!line.points.isEmpty()) lines << line;
  }
  return lines;
}

}  // namespace sumscope::gui
