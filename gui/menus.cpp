#include <QActionGroup>
#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QStatusBar>

#include "base/error.hpp"
#include "export.hpp"
#include "figure.hpp"
#include "main_window.hpp"
#include "os/machine.hpp"
#include "panels/panels.hpp"
#include "state/examples.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "views/views.hpp"
#include "widgets/app_style.hpp"

namespace sumscope::gui {
namespace {

constexpr int noticeMilliseconds = 4000;

QAction* addAction(MainWindow& window, QMenu* menu, const QString& text, const QKeySequence& keys,
                   const std::function<void()>& action) {
  QAction* added = menu->addAction(text, keys);
  QObject::connect(added, &QAction::triggered, &window,
                   [&window, action] { window.attempt(action); });
  return added;
}

void notify(MainWindow& window, const QString& text) {
  window.statusBar()->showMessage(text, noticeMilliseconds);
}

/// Empty if the user thinks better of it.
QString askToSave(MainWindow& window, const QString& title, const QString& name,
                  const QString& suffix) {
  QFileDialog dialog(&window, title, name + '.' + suffix, suffix.toUpper() + " (*." + suffix + ')');
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suffix);
  if (dialog.exec() != QDialog::Accepted) return {};
  guardInputs(window.session().setup());
  return dialog.selectedFiles().value(0);
}

void addRecentFiles(MainWindow& window, QMenu* menu) {
  constexpr int maxRecent = 10;
  menu->setObjectName("recent");
  const auto fill = [&window, menu] {
    // Deleted later, since one of them may be what called this.
    for (QAction* old : menu->actions()) {
      menu->removeAction(old);
      old->deleteLater();
    }
    for (const QString& path : QSettings().value("recent").toStringList()) {
      menu->addAction(displayed(path).replace('&', "&&"), &window,
                      [&window, path] { window.open(path); });
    }
    menu->setEnabled(!menu->isEmpty());
  };
  fill();
  QObject::connect(&window, &MainWindow::opened, menu, [fill](const QString& path) {
    QStringList paths = QSettings().value("recent").toStringList();
    paths.removeAll(path);
    paths.prepend(path);
    QSettings().setValue("recent", paths.mid(0, maxRecent));
    fill();
  });
}

void addFileMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("&File");
  menu->addAction("&Open…", QKeySequence::Open, &window, &MainWindow::askToOpen);
  addRecentFiles(window, menu->addMenu("Open &recent"));
  addAction(window, menu, "Re&load", Qt::Key_F5, [&window] { window.session().reload(); });
  menu->addSeparator();
  addAction(window, menu, "&Save set-up…", QKeySequence::Save, [&window] {
    const QString path = askToSave(window, "Save the set-up", "sumscope-setup", "json");
    if (path.isEmpty()) return;
    saveSetup(window.session().setup(), path);
    emit window.opened(path);
    notify(window, "Saved " + displayed(path));
  });
  const std::tuple<const char*, const char*, const char*> formats[] = {
      {"Export as &PNG…", "png", "Ctrl+P"},
      {"Export as S&VG…", "svg", "Ctrl+Shift+E"},
      {"Export as &CSV…", "csv", "Ctrl+Shift+D"}};
  for (const auto& [text, ending, keys] : formats) {
    addAction(window, menu, text, QKeySequence(keys), [&window, suffix = QString(ending)] {
      if (!window.currentView().hasPicture()) throw error("this view has nothing to export yet");
      const QString path =
          askToSave(window, "Export the view", window.currentView().objectName(), suffix);
      if (path.isEmpty()) return;
      exportView(window.currentView(), path);
      notify(window, "Exported " + displayed(path));
    });
  }
  menu->addSeparator();
  addAction(window, menu, "&Quit", QKeySequence("Ctrl+Q"), [&window] { window.close(); });
}

void addEditMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("&Edit");
  Session& session = window.session();
  QAction* undo =
      addAction(window, menu, "&Undo", QKeySequence::Undo, [&session] { session.undo(); });
  QAction* redo = addAction(window, menu, "&Redo", QKeySequence("Ctrl+Shift+Z"),
                            [&session] { session.redo(); });
  follow(session, menu, [=, &session] {
    undo->setEnabled(session.canUndo());
    redo->setEnabled(session.canRedo());
  });
  menu->addSeparator();
  menu->addAction("&Paste numbers", QKeySequence::Paste, &window, [&window] {
    if (const QMimeData* data = QApplication::clipboard()->mimeData()) takeData(window, *data);
  });
  addAction(window, menu, "Copy command &line", QKeySequence("Ctrl+Shift+C"), [&window] {
    const View& view = window.currentView();
    const QString command = view.hasPicture() && !view.showsExcerpt() ? view.command() : QString();
    if (command.isEmpty()) throw error("no command prints what this view shows now");
    QApplication::clipboard()->setText(command);
    notify(window, "Copied the command line");
  });
  addAction(window, menu, "Copy p&icture", QKeySequence("Ctrl+Shift+P"), [&window] {
    if (!window.currentView().hasPicture()) throw error("this view has no picture yet");
    QApplication::clipboard()->setImage(viewImage(window.currentView()));
    notify(window, "Copied the picture");
  });
  menu->addSeparator();
  addAction(window, menu, "&Stop", Qt::Key_Escape, [&session] { session.runner().stop(); });
}

void addViewMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("&View");
  for (const ViewGroup& group : viewGroups()) {
    for (const QString& name : group.views) {
      const auto view = std::ranges::find(window.views(), name, &View::objectName);
      const qsizetype number = view - window.views().begin() + 1;
      const QKeySequence keys =
          number <= 10 ? QKeySequence(QString("Ctrl+%1").arg(number % 10)) : QKeySequence();
      addAction(window, menu, (*view)->title(), keys, [&window, name] {
        window.session().edit([&](Setup& setup) { setup.view = name; });
      });
    }
    menu->addSeparator();
  }
  auto* themes = new QActionGroup(menu);
  const QString saved = QSettings().value("theme", "system").toString();
  for (const auto& [name, text] : {std::pair("system", "The &desktop's theme"),
                                   {"light", "&Light theme"},
                                   {"dark", "Dar&k theme"}}) {
    QAction* action = addAction(window, menu, text, {}, [theme = QString(name)] {
      QSettings().setValue("theme", theme);
      applyTheme(theme);
    });
    action->setCheckable(true);
    action->setChecked(saved == name);
    themes->addAction(action);
  }
}

void addPlotMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("&Plot");
  menu->setObjectName("plotMenu");
  addAction(window, menu, "&Maximise or restore", QKeySequence("Ctrl+M"),
            [&window] { window.currentView().toggleMaximised(); });
  addAction(window, menu, "Export as a &figure…", QKeySequence("Ctrl+E"), [&window] {
    const View& view = window.currentView();
    const Plot* plot = view.currentPlot();
    if (plot == nullptr) throw error("this view shows no plot now");
    const std::optional<FigureChoice> choice = askAboutFigure(&window);
    const QString path =
        choice ? askToSave(window, "Export the plot", view.objectName(), choice->suffix)
               : QString();
    if (!choice || path.isEmpty()) return;
    exportFigure(view, *plot, choice->millimetres, path);
    notify(window, "Exported " + displayed(path));
  });
}

void addExamplesMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("E&xamples");
  menu->setObjectName("examples");
  menu->setToolTipsVisible(true);
  for (const Example& example : examples()) {
    if (example.startsGroup) menu->addSeparator();
    addAction(window, menu, example.title, {}, [&window, &example] {
      window.session().apply(example.setup);
    })->setToolTip(plainTip(example.setup.note));
  }
}

void addHelpMenu(MainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu("&Help");
  addAction(window, menu, "&Reading the plots", Qt::Key_F1, [&window] {
    QMessageBox::information(
        &window, "Reading the plots",
        "<p>An <b>ulp</b> is the spacing of the result type at the true sum. Half an ulp or less "
        "is correctly rounded.</p>"
        "<p><b>Hollow markers, dashed lines and hatching</b> are simulated: a model gave the "
        "bits, and there is no time. Everything else really ran.</p>"
        "<p><b>Hover</b> for exact values. <b>Click</b> a cell, a bar or a point to use its "
        "conditions in every view, or a name in the legend to hide it.</p>"
        "<p>The <b>wheel</b> or + and − zoom, dragging pans, and a double click or 0 shows the "
        "whole. The arrow keys move among a plot's items, and Enter clicks one.</p>"
        "<p>A <b>right click</b> maximises a plot, or exports it as a figure.</p>");
  });
  addAction(window, menu, "&About sumscope", {}, [&window] {
    QMessageBox::about(&window, "About sumscope",
                       "sumscope " + qs(version()) +
                           " shows how wrong a floating-point sum is, what changes it, and what "
                           "each cure costs.\n\nBuilt with Qt " QT_VERSION_STR ".");
  });
}

}  // namespace

void addMenus(MainWindow& window) {
  addFileMenu(window);
  addEditMenu(window);
  addViewMenu(window);
  addPlotMenu(window);
  addExamplesMenu(window);
  addHelpMenu(window);
}

}  // namespace sumscope::gui
