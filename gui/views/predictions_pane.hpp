#pragma once

#include "drift/drift.hpp"
#include "plot/canvas.hpp"

namespace sumscope::gui {

/// The held-out images on which two trainings disagree, each with both answers.
class PredictionsPane : public Canvas {
 public:
  PredictionsPane();

  /// Null while the training is under way.
  void setReport(std::shared_ptr<const drift::drift_report> report);

 protected:
  void paint(QPainter& painter, const Theme& theme) const override;
  bool event(QEvent* event) override;

 private:
  /// For as many images as fit.
  QList<QRectF> places() const;

  std::shared_ptr<const drift::drift_report> m_report;
};

}  // namespace sumscope::gui
