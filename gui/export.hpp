// A view as a picture that stands alone: its caption, its plots, and all of its text, however far
// that is scrolled.
#pragma once

#include <QImage>

#include "views/view.hpp"

namespace sumscope::gui {

QImage viewImage(const View& view);

/// As PNG, SVG or CSV, by the path's ending. Whole or not at all; throws `error`.
void exportView(const View& view, const QString& path);

/// Throws `error`.
void savePng(const QImage& image, const QString& path);

}  // namespace sumscope::gui
