#pragma once

#include "plot/chart.hpp"
#include "state/source.hpp"

namespace sumscope::gui {

/// Nothing leaves the row out.
using Coordinate = std::function<std::optional<double>(const Row&)>;

/// A line for each series, by rising x. A point's id is its row's index. Simulated results are
/// hollow and dashed.
QList<Series> linesOf(const Rows& rows, const Coordinate& x, const Coordinate& y,
                      const Theme& theme);

inline std::optional<double> countOf(const Row& row) { return static_cast<double>(row.count); }

}  // namespace sumscope::gui
