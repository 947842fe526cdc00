#pragma once

#include "plot/canvas.hpp"
#include "study/step_bits.hpp"

namespace sumscope::gui {

/// One rounding in binary, aligned by place, with the bits that the result has no room for.
class BitsPane : public Canvas {
  Q_OBJECT

 public:
  struct Addition {
    QString title;
    std::optional<study::rounding> done;
    dtype accumulator = dtype::f64;
    QString sentences;
  };

  explicit BitsPane(QWidget* parent = nullptr);

  void show(Addition addition);
  const Addition& addition() const { return m_addition; }
  QSize sizeHint() const override;

 protected:
  void paint(QPainter& painter, const Theme& theme) const override;

 private:
  struct Line {
    QString label;
    QString text;
    rational value;
    std::optional<study::bit_places> places;
  };

  static QList<Line> linesOf(const study::rounding& done, dtype type);
  void paintBits(QPainter& painter, const Theme& theme, const QRectF& room) const;

  Addition m_addition;
  QList<Line> m_lines;
  std::optional<int> m_lastPlace;
};

}  // namespace sumscope::gui
