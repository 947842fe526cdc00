// How soon each view of the app shows a picture of an input, and how long its UI thread ever
// stalls. Usage: sumscope-bench-app INPUT [SECONDS], where SECONDS is the most to spend on each
// view.
#include <fmt/format.h>

#include <QApplication>
#include <QThread>

#include "main_window.hpp"
#include "study/timing.hpp"

namespace {

using namespace sumscope;

// From choosing the input, so that reading it counts too.
void measure(const QString& input, const QString& view, double patience) {
  gui::MainWindow window;
  window.show();
  QApplication::processEvents();
  gui::Setup setup;
  if (input.startsWith("gen:")) {
    setup.generator = input;
  } else {
    setup = gui::setupForFile(input, setup);
  }
  setup.view = view;
  // A sum has one output, and prefix sums have most.
  if (view == "outputs") setup.setFlag("op", "cumsum");
  const study::stopwatch clock;
  window.session().apply(setup);
  const gui::View& shown = window.currentView();
  std::optional<double> first;
  double stall = clock.seconds();
  while (!shown.isSettled() && clock.seconds() < patience) {
    const study::stopwatch step;
    QApplication::processEvents();
    if (!first && shown.hasPicture()) {
      window.repaint();
      first = clock.seconds();
    }
    stall = std::max(stall, step.seconds());
    QThread::msleep(1);
  }
  const auto text = [](std::optional<double> seconds) {
    return seconds ? fmt::format("{:.2f}", *seconds) : "-";
  };
  fmt::print("{:<10} {:>13} {:>8} {:>13.3f}  {}\n", view.toStdString(), text(first),
             text(shown.isSettled() ? std::optional(clock.seconds()) : std::nullopt), stall,
             shown.problem().toStdString());
}

}  // namespace

int main(int argc, char** argv) {
  if (qEnvironmentVariableIsEmpty("DISPLAY")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  const QStringList words = QApplication::arguments();
  if (words.size() < 2) {
    fmt::print(stderr, "Usage: sumscope-bench-app INPUT [SECONDS]\n");
    return 2;
  }
  fmt::print("seconds to first picture   finish longest stall\n");
  for (const gui::MainWindow names; const gui::View* view : names.views()) {
    if (view->usesInput()) measure(words[1], view->objectName(), words.value(2, "20").toDouble());
  }
}
