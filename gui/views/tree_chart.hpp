#pragma once

#include "plot/chart.hpp"
#include "study/trace.hpp"

namespace sumscope::gui {

/// The terms along the top, in the order that keeps edges from crossing, and each step below its
/// operands. A step that `tree` does not have is drawn as a term is. An error of `greatestError`
/// has the full colour. `nodes` gains the node of each id.
Chart treeChart(const std::shared_ptr<const study::addition_tree>& tree, double greatestError,
                const Theme& theme, QList<std::int64_t>& nodes);

/// The colour of an error, on a scale that keeps small ones visible.
QColor errorColour(double share, const Theme& theme);

/// `term 3` or `step 17`.
QString nodeName(const study::addition_tree& tree, std::int64_t node);

}  // namespace sumscope::gui
