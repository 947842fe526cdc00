#pragma once

#include <QWidget>
#include <functional>

class QLabel;
class QPushButton;

namespace sumscope::gui {

/// What stands in the place of a picture. An error is framed, and offers the way back.
class MessagePage : public QWidget {
 public:
  explicit MessagePage(const std::function<void()>& undo);

  void setMessage(const QString& text, bool isError, bool canUndo);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QLabel* m_heading;
  QLabel* m_text;
  QPushButton* m_undo;
};

}  // namespace sumscope::gui
