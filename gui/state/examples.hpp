#pragma once

#include "state/setup.hpp"

namespace sumscope::gui {

struct Example {
  QString name;  ///< for --example
  QString title;
  Setup setup;  ///< its note says what to notice
  bool startsGroup = false;
};

const QList<Example>& examples();

/// A file from the project's data folder.
QString samplePath(const QString& name);

/// What the app opens on.
Setup sampleSetup();

}  // namespace sumscope::gui
