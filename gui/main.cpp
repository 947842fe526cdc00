#include <QApplication>
#include <QDir>
#include <QPainter>
#include <QScreen>
#include <QSettings>
#include <QSvgRenderer>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "arguments.hpp"
#include "base/failure.hpp"
#include "base/option_text.hpp"
#include "export.hpp"
#include "main_window.hpp"
#include "os/output_file.hpp"
#include "state/option_labels.hpp"
#include "state/setup_file.hpp"
#include "widgets/app_style.hpp"

namespace sumscope::gui {
namespace {

constexpr int badInput = 2;

int complain(const char* problem) {
  std::fprintf(stderr, "sumscope-gui: %s\n", problem);
  return badInput;
}

// Through the Svg module itself, since its image plugin may not be installed.
QIcon applicationIcon() {
  QPixmap pixmap(256, 256);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  QSvgRenderer(QString(":/sumscope.svg")).render(&painter);
  painter.end();
  return pixmap;
}

/// The picture of a message is saved too, but the status says that there was no result.
int takeScreenshot(MainWindow& window, const Arguments& given) {
  // A name that cannot be written should say so before the work.
  const output_file trial(given.screenshot.toStdString());
  guardInputs(given.setup);
  window.show();
  window.session().apply(given.setup);
  while (!window.currentView().isSettled() || window.session().runner().isBusy()) {
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  // Each pass settles one level of the layouts.
  for (int pass = 0; pass < 8; ++pass) QApplication::processEvents();
  savePng(window.grab().toImage(), given.screenshot);
  const QString& problem = window.currentView().problem();
  return problem.isEmpty() ? 0 : complain(problem.toUtf8().constData());
}

void keepAsLast(const Setup& setup) {
  if (setup.view == "start") return;
  try {
    QDir().mkpath(QFileInfo(lastSetupPath()).path());
    // It may hold pasted numbers.
    QFile::setPermissions(QFileInfo(lastSetupPath()).path(),
                          QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    saveSetup(setup, lastSetupPath());
  } catch (const error& failure) {
    complain(failure.what());
  }
}

int runWindow(MainWindow& window, const Arguments& given) {
  QSettings settings;
  if (given.theme.isEmpty()) applyTheme(settings.value("theme", "system").toString());
  if (given.size.isEmpty() && !window.restoreGeometry(settings.value("geometry").toByteArray())) {
    // With room for the window's frame.
    window.resize(window.size().boundedTo(window.screen()->availableSize() - QSize(0, 40)));
  }
  window.show();
  window.session().apply(given.setup);
  if (!given.openedFile.isEmpty()) emit window.opened(given.openedFile);
  const int status = QApplication::exec();
  settings.setValue("geometry", window.saveGeometry());
  settings.sync();
  keepAsLast(window.session().setup());
  // One sum of a huge array cannot be interrupted, and nobody should have to wait for it.
  if (!window.session().runner().shutDown(std::chrono::milliseconds(500))) std::_Exit(status);
  return status;
}

int run(int argc, char** argv) {
  // So that these show as failed writes, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const auto isSet = [](const char* name) { return !qEnvironmentVariableIsEmpty(name); };
  const bool hasDisplay = isSet("DISPLAY") || isSet("WAYLAND_DISPLAY") || isSet("QT_QPA_PLATFORM");
  if (needsNoDisplay(argc, argv) || !hasDisplay) qputenv("QT_QPA_PLATFORM", "offscreen");
  // Qt warns of such things as a missing XDG_RUNTIME_DIR, which a server has no use for.
  if (needsNoDisplay(argc, argv) || !hasDisplay)
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& text) {
      if (type == QtCriticalMsg || type == QtFatalMsg) complain(text.toUtf8().constData());
    });
  const QApplication application(argc, argv);
  // Qt has just adopted the user's locale, in which a decimal point may be a comma.
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("sumscope");
  QApplication::setApplicationName("sumscope-gui");
  QApplication::setDesktopFileName("sumscope");
  QApplication::setWindowIcon(applicationIcon());
  try {
    MainWindow window;
    QStringList views;
    for (const View* view : window.views()) views << view->objectName();
    const Arguments given = parseArguments(QApplication::arguments(), views);
    if (!given.reply.isEmpty()) {
      write_all(fileno(stdout), given.reply.toStdString(), "standard output");
      return 0;
    }
    spell_options_with(optionLabel);
    if (!given.theme.isEmpty()) applyTheme(given.theme);
    if (!given.size.isEmpty()) window.resize(given.size);
    if (!given.screenshot.isEmpty()) return takeScreenshot(window, given);
    if (!hasDisplay)
      return complain("there is no display; --screenshot FILE.png works without one");
    return runWindow(window, given);
  } catch (const std::exception& failure) {
    return complain(message_for(failure).c_str());
  }
}

}  // namespace
}  // namespace sumscope::gui

int main(int argc, char** argv) { return sumscope::gui::run(argc, argv); }
