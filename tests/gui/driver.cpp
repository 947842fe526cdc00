#include "driver.hpp"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QClipboard>
#include <QDropEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMimeData>
#include <QProcess>
#include <QTabBar>
#include <QTextDocumentFragment>
#include <QTextEdit>
#include <QTimer>
#include <QToolTip>
#include <QWindow>

#include "state/examples.hpp"
#include "views/views.hpp"

namespace sumscope::gui::test {

App::App() {
  window.show();
  window.activateWindow();
  QVERIFY(QTest::qWaitForWindowActive(&window));
  window.session().apply(sampleSetup());
  settle();
}

void App::settle() {
  // Long enough for a busy machine under the sanitizers.
  constexpr int patience = 300'000;
  QVERIFY(QTest::qWaitFor(
      [this] { return window.currentView().isSettled() && !window.session().runner().isBusy(); },
      patience));
  for (int pass = 0; pass < 4; ++pass) QApplication::processEvents();
}

void App::clickTab(const QString& title) {
  const auto view = std::ranges::find(window.views(), title, &View::title);
  for (const ViewGroup& group : viewGroups()) {
    if (view != window.views().end() && group.question != title &&
        group.views.contains((*view)->objectName()))
      clickTab(group.question);
  }
  for (QTabBar* bar : window.findChildren<QTabBar*>()) {
    for (int i = 0; i < bar->count(); ++i) {
      if (bar->tabText(i) != title) continue;
      QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(i).center());
      return settle();
    }
  }
  QFAIL(qPrintable("there is no tab " + title));
}

void App::click(const QString& button) {
  auto* found = find<QAbstractButton>(button);
  QTest::mouseClick(found, Qt::LeftButton, {}, {8, found->height() / 2});
  settle();
}

void App::choose(const QString& box, const QString& label) {
  auto* found = find<QComboBox>(box);
  QVERIFY(found->isVisible());
  const int wanted = found->findText(label, Qt::MatchStartsWith);
  QVERIFY2(wanted >= 0, qPrintable(label));
  QTest::mouseClick(found, Qt::LeftButton);
  QTest::keyClick(found->view(), Qt::Key_Home);
  for (int i = 0; i < wanted; ++i) QTest::keyClick(found->view(), Qt::Key_Down);
  QTest::keyClick(found->view(), Qt::Key_Return);
  settle();
}

void App::type(const QString& field, const QString& text) {
  auto* found = find<QLineEdit>(field);
  QVERIFY(found->isVisible());
  QTest::keySequence(found, QKeySequence::SelectAll);
  QTest::keyClick(found, Qt::Key_Delete);
  QTest::keyClicks(found, text);
  QTest::keyClick(found, Qt::Key_Return);
  settle();
}

void App::press(const QString& shortcut) {
  // With no window manager, nothing hands the focus back when a list or a dialog closes.
  window.windowHandle()->requestActivate();
  QTRY_COMPARE(QApplication::focusWindow(), window.windowHandle());
  QVERIFY(QApplication::activePopupWidget() == nullptr);
  window.setFocus();
  QTest::keySequence(&window, QKeySequence(shortcut));
  settle();
}

void App::pressAndName(const QString& shortcut, const QString& path) {
  QTimer typist;
  QObject::connect(&typist, &QTimer::timeout, [&] {
    auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
    if (dialog == nullptr) return;
    typist.stop();
    dialog->setOption(QFileDialog::DontConfirmOverwrite);
    auto* field = dialog->findChild<QLineEdit*>("fileNameEdit");
    field->setText(path);
    QTest::keyClick(field, Qt::Key_Return);
  });
  typist.start(5);
  press(shortcut);
}

void App::chooseExample(const QString& name) {
  const QString title = std::ranges::find(examples(), name, &Example::name)->title;
  auto* menu = find<QMenu>("examples");
  QMenuBar* bar = window.menuBar();
  QTest::mouseClick(bar, Qt::LeftButton, {}, bar->actionGeometry(menu->menuAction()).center());
  const QList<QAction*> actions = menu->actions();
  menu->setActiveAction(*std::ranges::find(actions, title, &QAction::text));
  QTest::keyClick(menu, Qt::Key_Return);
  settle();
}

void App::paste(const QString& text) {
  QApplication::clipboard()->setText(text);
  press("Ctrl+V");
}

void App::drop(const QStringList& paths) {
  QList<QUrl> urls;
  for (const QString& path : paths) urls << QUrl::fromLocalFile(path);
  QMimeData data;
  data.setUrls(urls);
  QDragEnterEvent enter(QPoint(600, 400), Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(&window, &enter);
  QDropEvent drop({600, 400}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(&window, &drop);
  settle();
}

void App::clickItem(const QString& plot, int id) {
  auto* found = find<Plot>(plot);
  QVERIFY(!found->rectOf(id).isEmpty());
  QTest::mouseClick(found, Qt::LeftButton, {}, found->rectOf(id).center().toPoint());
  settle();
}

void App::clickRow(const QString& table, int row) {
  auto* found = find<QAbstractItemView>(table);
  const QModelIndex index = found->model()->index(row, 0);
  QVERIFY(found->isVisible() && index.isValid());
  found->scrollTo(index);
  QTest::mouseClick(found->viewport(), Qt::LeftButton, {}, found->visualRect(index).center());
  settle();
}

QString App::hover(const QString& plot, int id) const {
  auto* found = find<Plot>(plot);
  const QPointF centre = found->rectOf(id).center();
  QMouseEvent move(QEvent::MouseMove, centre, found->mapToGlobal(centre), Qt::NoButton, {}, {});
  QApplication::sendEvent(found, &move);
  return QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText().replace("  \n", " ");
}

QString App::text(const QString& widget) const {
  const auto* found = find<QWidget>(widget);
  if (const auto* prose = qobject_cast<const QTextEdit*>(found)) return prose->toPlainText();
  return found->property("text").toString();
}

Cell App::cell(const QString& strategy, const QString& column) const {
  const Table& table = find<TableView>("results")->table();
  for (const TableRow& row : table.rows) {
    if (row.cells[0].text == strategy) return row.cells.value(table.header.indexOf(column));
  }
  return {"there is no row " + strategy};
}

QStringList App::column(const QString& name) const {
  if (!window.currentView().hasPicture()) return {window.currentView().problem()};
  const Table table = window.currentView().data();
  QStringList texts;
  for (const TableRow& row : table.rows) texts << row.cells.value(table.header.indexOf(name)).text;
  return texts;
}

QString App::write(const QString& name, const QByteArray& bytes) const {
  QFile file(folder.filePath(name));
  QDir().mkpath(QFileInfo(file).path());
  if (!file.open(QIODevice::WriteOnly) || file.write(bytes) != bytes.size())
    qFatal("cannot write a sample");
  return file.fileName();
}

QByteArray contentsOf(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QByteArray npyOf(const QList<float>& numbers, const QByteArray& shape) {
  const QByteArray header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }";
  return QByteArray("\x93NUMPY\x01\x00\x76\x00", 10) + header.leftJustified(117) + '\n' +
         QByteArray(reinterpret_cast<const char*>(numbers.data()), numbers.size() * 4);
}

QByteArray shell(const QString& command, int* status) {
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  environment.insert("PATH", QApplication::applicationDirPath() + ':' + environment.value("PATH"));
  QProcess process;
  process.setProcessEnvironment(environment);
  process.start("sh", {"-c", command});
  process.waitForFinished(-1);
  if (status != nullptr) *status = process.exitCode();
  return process.readAllStandardOutput();
}

}  // namespace sumscope::gui::test
