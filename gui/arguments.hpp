#pragma once

#include <QSize>

#include "state/setup.hpp"

namespace sumscope::gui {

struct Arguments {
  /// The help or the version, to be printed in place of starting.
  QString reply;
  Setup setup;
  QString openedFile;
  QString screenshot;
  QString theme;
  QSize size;
};

/// Whether these arguments can do without a display. It runs before there is an application.
bool needsNoDisplay(int argc, char** argv);

/// Throws `error` for bad usage. `views` are their names.
Arguments parseArguments(const QStringList& words, const QStringList& views);

}  // namespace sumscope::gui
