// Colours and markers. They come from the palettes of Okabe and Ito and of Paul Tol, and from
// viridis, which stay apart under the common kinds of colour blindness.
#pragma once

#include <QColor>
#include <cstdint>

class QPainter;
class QPalette;
class QPointF;

namespace sumscope::gui {

enum class Marker : std::uint8_t { Circle, Square, Diamond, TriangleUp, TriangleDown, Star, None };

struct Look {
  QColor colour;
  Marker marker = Marker::Circle;
};

struct Theme {
  bool dark = false;
  QColor background;
  QColor text;
  QColor faint;  ///< still readable as text
  QColor grid;
  QColor wrong;
  QColor wrongBackground;

  static Theme of(const QPalette& palette);

  /// The same for a strategy in every view and on every run.
  Look strategy(const QString& name) const;
  /// From 0 to 1.
  static QColor sequential(double amount);
  /// From -1, blue, through grey to 1, orange.
  QColor diverging(double amount) const;
  static QColor category(std::size_t index);
  /// Black or white, whichever reads better on `fill`.
  static QColor inkOn(const QColor& fill);
};

/// `from` at a share of 0, and `to` at 1.
QColor mix(const QColor& from, const QColor& to, double share);

/// A hollow marker stands for a simulated result.
void drawMarker(QPainter& painter, const QPointF& centre, const Look& look, double radius,
                bool hollow, const Theme& theme);

}  // namespace sumscope::gui
