#pragma once

#include <QFrame>

class QLabel;

namespace sumscope::gui {

/// A line of plain text across the window that can be closed. With no text it is hidden.
class Banner : public QFrame {
  Q_OBJECT

 public:
  Banner(const QString& name, bool isProblem);

  void setText(const QString& text);

 signals:
  void dismissed();

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QLabel* m_label;
  bool m_isProblem;
};

}  // namespace sumscope::gui
