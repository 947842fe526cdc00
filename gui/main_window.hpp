#pragma once

#include <QMainWindow>

#include "views/view.hpp"

class QStackedWidget;

namespace sumscope::gui {

class Banner;
class Navigator;
class SidePanel;

/// The side panel and the views around one session. Its menus are in menus.cpp.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return m_session; }
  const QList<View*>& views() const { return m_views; }
  View& currentView() const;

  /// Any file that the app reads. A problem is shown, and leaves the set-up alone.
  void open(const QString& path);
  void askToOpen();
  /// Runs `action`, and shows the `error` that it may throw. False if it did.
  bool attempt(const std::function<void()>& action);

 signals:
  void opened(const QString& path);
  /// The view in front has its final picture or message.
  void settled();

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void addProgress();
  void refresh();

  Session m_session;
  QList<View*> m_views;
  QStackedWidget* m_pages;
  Navigator* m_navigator;
  SidePanel* m_side;
  QWidget* m_wholeAgain;
  ElidedLabel* m_caption;
  Banner* m_note;
  Banner* m_problem;
};

/// Pasted or dropped: a file if it names one, and otherwise numbers.
void takeData(MainWindow& window, const QMimeData& data);

void addMenus(MainWindow& window);

}  // namespace sumscope::gui
