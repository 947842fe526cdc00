#pragma once

#include <QSet>

#include "plot/canvas.hpp"

namespace sumscope::gui {

struct LegendEntry {
  QString label;
  Look look = {{}, Marker::None};
  Qt::PenStyle line = Qt::NoPen;
  bool hollow = false;
  bool isSeries = false;  ///< a click hides the series with this name
  /// A strip of these colours in place of the marker, between two labels.
  QList<QColor> ramp = {};
  QString rampLow = {};
  QString rampHigh = {};
  bool hatched = false;  ///< a hatched square in place of the marker
};

/// A key in as many lines as it needs, which a view's plots share.
class Legend : public Canvas {
  Q_OBJECT

 public:
  explicit Legend(QWidget* parent = nullptr);

  void setEntries(QList<LegendEntry> entries);
  const QList<LegendEntry>& entries() const { return m_entries; }
  /// In step with the entries.
  QList<QRectF> places(int width) const;
  int heightForWidth(int width) const override;

 signals:
  void hiddenChanged(const QSet<QString>& names);

 protected:
  void paint(QPainter& painter, const Theme& theme) const override;
  void mouseReleaseEvent(QMouseEvent* event) override;

 private:
  double symbolWidth(const LegendEntry& entry) const;

  QList<LegendEntry> m_entries;
  QSet<QString> m_hidden;
};

}  // namespace sumscope::gui
