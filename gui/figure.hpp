// One plot with its legend, as a figure for a paper.
#pragma once

#include "plot/plot.hpp"
#include "views/view.hpp"

namespace sumscope::gui {

/// As PNG at 300 dots an inch, SVG or PDF, by the path's ending, with no mark of the pointer or the
/// selection. Whole or not at all; throws `error`.
void exportFigure(const View& view, const Plot& plot, QSizeF millimetres, const QString& path);

struct FigureChoice {
  QSizeF millimetres;
  QString suffix;
};

/// Nothing if the user thinks better of it.
std::optional<FigureChoice> askAboutFigure(QWidget* parent);

}  // namespace sumscope::gui
