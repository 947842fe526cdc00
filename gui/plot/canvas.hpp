#pragma once

#include <QWidget>

#include "plot/theme.hpp"

namespace sumscope::gui {

/// A widget that can paint itself on any device, so that an exported picture is what the screen
/// shows. It must not rely on clipping, which QSvgGenerator drops before Qt 6.7.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  using QWidget::QWidget;

  void paintOn(QPainter& painter) const;

 protected:
  virtual void paint(QPainter& painter, const Theme& theme) const = 0;
  void paintEvent(QPaintEvent* event) override;
};

/// A little smaller, for ticks and labels.
QFont smallFont(QFont font);
QFont boldFont(QFont font);
/// As large as `font`, with digits of one width.
QFont fixedFont(const QFont& font);

}  // namespace sumscope::gui
