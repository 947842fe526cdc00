#pragma once

#include <QTemporaryDir>
#include <QTest>

#include "main_window.hpp"
#include "plot/plot.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui::test {

/// A window on the sample, worked by the mouse and the keyboard. Each action waits for its result.
class App {
 public:
  App();

  /// In the view in front, or else in the side panel, or else anywhere in the window.
  template <class Widget>
  Widget* find(const QString& name) const {
    auto* found = window.currentView().findChild<Widget*>(name);
    if (found == nullptr) found = window.findChild<QWidget*>("sidePanel")->findChild<Widget*>(name);
    if (found == nullptr) found = window.findChild<Widget*>(name);
    if (found == nullptr) qFatal("there is no widget %s", qPrintable(name));
    return found;
  }

  void settle();
  void clickTab(const QString& title);
  void click(const QString& button);
  /// Through its list.
  void choose(const QString& box, const QString& label);
  void type(const QString& field, const QString& text);
  void press(const QString& shortcut);
  /// Presses a shortcut, and types `path` in the file dialog that opens.
  void pressAndName(const QString& shortcut, const QString& path);
  void chooseExample(const QString& name);
  void paste(const QString& text);
  void drop(const QStringList& paths);
  void clickItem(const QString& plot, int id);
  /// Of a table or a list, as it is sorted.
  void clickRow(const QString& table, int row);
  /// The tooltip that hovering brings up, as lines of `label value`.
  QString hover(const QString& plot, int id) const;

  const Chart& chart(const QString& plot) const { return find<Plot>(plot)->chart(); }
  QString text(const QString& widget) const;
  /// From the overview's table.
  Cell cell(const QString& strategy, const QString& column = "result") const;
  /// A column of the view's data.
  QStringList column(const QString& name) const;
  /// Writes a file in a folder of its own, and returns its path.
  QString write(const QString& name, const QByteArray& bytes) const;

  QTemporaryDir folder;
  MainWindow window;
};

QByteArray contentsOf(const QString& path);
QByteArray npyOf(const QList<float>& numbers, const QByteArray& shape);
/// The standard output of a shell command, with the build's programs on its path.
QByteArray shell(const QString& command, int* status = nullptr);

}  // namespace sumscope::gui::test
