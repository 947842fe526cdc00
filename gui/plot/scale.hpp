#pragma once

#include "plot/chart.hpp"

namespace sumscope::gui {

/// The part of an axis that is shown, as fractions of the whole.
struct Zoom {
  double low = 0;
  double high = 1;

  /// Keeps the place at `fraction` of what is shown where it is.
  void magnify(double factor, double fraction);
  /// By a fraction of what is shown.
  void pan(double fraction);
};

/// Maps one axis to pixels.
class Scale {
 public:
  explicit Scale(const Axis& axis) : m_axis(axis) {}

  void include(double value);
  /// After every value has been included. `from` is the pixel of the low end.
  void place(double from, double to, const Zoom& zoom);

  /// Beyond the ends for a value that is zoomed out of view.
  double pixel(double value) const;
  /// Whether it lies in the stretch that is shown, or in a place of its own.
  bool shows(double value) const;
  /// At least `spacing` pixels apart.
  QList<Tick> ticks(double spacing) const;
  /// The pixels at which the axis is broken for a place of its own.
  QList<double> breaks() const;
  bool isApart(double value) const;

 private:
  // The range of f64 data can be wider than the greatest double.
  using Wide = long double;

  Wide position(double value) const;
  QList<Tick> linearTicks(double most) const;
  QList<Tick> logarithmicTicks(double most) const;

  Axis m_axis;
  Wide m_least = 1;
  Wide m_greatest = 0;
  bool m_hasZero = false;
  bool m_hasBeyond = false;
  Wide m_low = 0;
  Wide m_high = 1;
  double m_from = 0;
  double m_to = 1;
  double m_slot = 0;  // signed, as the axis runs
};

}  // namespace sumscope::gui
