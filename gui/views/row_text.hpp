// What every view says about a row of results.
#pragma once

#include <span>

#include "plot/legend.hpp"
#include "state/source.hpp"
#include "widgets/table.hpp"

namespace sumscope::gui {

inline bool isSimulated(const Row& row) { return row.where == backend::model; }

/// `simulated`, `CPU` or `GPU`.
QString backendText(const Row& row);
/// Where some rows come from, for a plot's corner.
QString badgeOf(std::span<const Row> rows);
QString badgeOf(backend where);
/// In ulps, as the command line's tables have it.
QString errorText(const Row& row);
/// How far the samples of its time lay apart, or nothing.
QString spreadText(const Row& row);
double gigabytesPerSecond(const Row& row);

/// Every figure of the row, in full.
QString rowTip(const Row& row);
Table rowTable(std::span<const Row> rows);

/// The series in order of first appearance, each with the indices of its rows.
QList<std::pair<QString, QList<int>>> bySeries(std::span<const Row> rows);
/// Adds the series of `rows` that are not there yet.
void addToLegend(QList<LegendEntry>& entries, std::span<const Row> rows, const Theme& theme);

/// How to get a time that only a GPU can give.
QString gpuTimeAdvice();

}  // namespace sumscope::gui
