#pragma once

#include "model/trace.hpp"
#include "number/format.hpp"
#include "plot/canvas.hpp"

namespace sumscope::gui {

/// One addition in binary, aligned by place, with the bits that the result has no room for.
class BitsPane : public Canvas {
  Q_OBJECT

 public:
  struct Addition {
    QString title;
    trace_step step;
    dtype accumulator = dtype::f64;
    double error = 0;
  };

  explicit BitsPane(QWidget* parent = nullptr);

  void show(std::optional<Addition> addition);
  /// What the addition did, in words.
  QString sentence() const;
  QSize sizeHint() const override;

 protected:
  void paint(QPainter& painter, const Theme& theme) const override;

 private:
  struct Line {
    QString label;
    double value;
  };

  QList<Line> lines() const;
  void paintBits(QPainter& painter, const Theme& theme, const QRectF& room) const;

  std::optional<Addition> m_addition;
};

}  // namespace sumscope::gui
