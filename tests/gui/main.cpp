#include <QApplication>
#include <QTemporaryDir>
#include <QTest>
#include <clocale>

#include "suites.hpp"

// Usage: test_gui views|window [Qt Test's arguments]
int main(int argc, char** argv) {
  const QTemporaryDir settings;
  qputenv("XDG_CONFIG_HOME", settings.path().toUtf8());
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  const QApplication application(argc, argv);
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("sumscope");
  QStringList arguments = QApplication::arguments();
  sumscope::gui::test::ViewsTest views;
  sumscope::gui::test::WindowTest window;
  if (arguments.size() < 2) return 2;
  return QTest::qExec(arguments.takeAt(1) == "views" ? static_cast<QObject*>(&views) : &window,
                      arguments);
}
