#pragma once

#include "plot/canvas.hpp"
#include "plot/chart_layout.hpp"

namespace sumscope::gui {

/// The one plot widget. The wheel or + and - zoom, dragging pans, and a double click or 0 shows the
/// whole. The arrow keys move among the items, and Enter clicks one.
class Plot : public Canvas {
  Q_OBJECT

 public:
  explicit Plot(const QString& name, QWidget* parent = nullptr);

  /// Keeps the zoom, so that results can arrive while the user looks closely.
  void setChart(Chart chart);
  const Chart& chart() const { return m_chart; }
  void setHiddenSeries(const QSet<QString>& names);
  const QSet<QString>& hiddenSeries() const { return m_hidden; }
  void resetZoom();
  /// Takes the other's zoom and hidden series.
  void lookAs(const Plot& other);

  /// Where an item is drawn, or an empty rectangle if it is out of view.
  QRectF rectOf(int id) const;

 signals:
  void clicked(int id);
  void menuRequested(const QPoint& at);

 protected:
  void paint(QPainter& painter, const Theme& theme) const override;
  bool event(QEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  ChartLayout laidOut() const;
  void hover(int id, const QPointF& position);
  void magnify(double factorX, double factorY, const QPointF& position);
  void moveHover(const QPointF& direction);

  Chart m_chart;
  QSet<QString> m_hidden;
  Zoom m_zoomX;
  Zoom m_zoomY;
  int m_hovered = noItem;
  std::optional<QPointF> m_held;
  bool m_dragged = false;
};

}  // namespace sumscope::gui
