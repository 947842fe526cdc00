// What a plot shows, in the units of its data.
#pragma once

#include <QLineF>
#include <QList>
#include <QString>
#include <functional>
#include <optional>

#include "plot/theme.hpp"

namespace sumscope::gui {

/// What has no `id` cannot be hovered or clicked.
inline constexpr int noItem = -1;

struct Tick {
  double at = 0;
  QString label;
};

struct Span {
  double low = 0;
  double high = 1;
};

struct Axis {
  QString title;
  /// Zero then has a place of its own below the least value. On either kind of axis, so has
  /// whatever is not finite, above the greatest.
  bool logarithmic = false;
  bool hidden = false;
  bool wholeNumbers = false;
  QList<Tick> ticks = {};  ///< none chooses them
  std::optional<Span> range = {};
  QString beyond = "∞";  ///< the label of what is not finite
};

struct Point {
  double x = 0;
  double y = 0;
  int id = noItem;
  bool hollow = false;
  QColor colour = {};  ///< in place of the series'
  QString label = {};  ///< drawn where there is room
};

struct Series {
  QString name;  ///< by which a legend hides it
  Look look;
  Qt::PenStyle line = Qt::SolidLine;
  double radius = 3.2;
  bool labelsAbove = false;
  QList<Point> points = {};
  bool hasLeaders = true;  ///< to its labels; before a number, one would read as a minus sign
};

/// A bar, or a cell of a heat map.
struct Box {
  Span x;
  Span y;
  QColor fill;
  bool hatched = false;  ///< simulated
  QString text = {};
  int id = noItem;
};

/// A vertical line.
struct Rule {
  double x = 0;
  QString label;
};

struct Chart {
  QString title;
  QString badge;    ///< where the results come from
  QString message;  ///< over the middle
  Axis x;
  Axis y;
  QList<Series> series;
  QList<Box> boxes;
  QList<QLineF> edges;
  QList<Rule> rules;
  QList<double> marks;  ///< small ticks along the bottom
  int selected = noItem;
  /// Whether the entries of its view's legend that name no series are about it.
  bool usesKey = true;
  /// An item's tooltip, as HTML.
  std::function<QString(int id)> describe;

  bool isEmpty() const { return series.isEmpty() && boxes.isEmpty(); }
};

}  // namespace sumscope::gui
