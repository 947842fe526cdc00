// The app's renderer of reports.
#pragma once

#include "report/document.hpp"
#include "widgets/table.hpp"

namespace sumscope::gui {

/// Without its empty columns. A row's strategy is marked in its first cell.
Table tableOf(const report::table& given);

/// For `Prose`. Plots are drawn in characters: a view that has room paints its own.
QString toHtml(const report::document& shown, const Theme& theme);

}  // namespace sumscope::gui
