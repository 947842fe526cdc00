#include <QApplication>
#include <QTemporaryDir>
#include <QTest>
#include <clocale>

#include "suites.hpp"

// Usage: test_gui views|window|journeys [Qt Test's arguments]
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
  sumscope::gui::test::JourneysTest journeys;
  const QMap<QString, QObject*> suites{
      {"views", &views}, {"window", &window}, {"journeys", &journeys}};
  if (!suites.contains(arguments.value(1))) return 2;
  QObject* suite = suites[arguments.takeAt(1)];
  return QTest::qExec(suite, arguments);
}
