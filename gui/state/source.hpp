// The input once it has been read. It never changes, so threads share it freely.
#pragma once

#include "state/setup.hpp"
#include "study/results_file.hpp"

namespace sumscope::gui {

using Row = study::recorded_row;
using Rows = std::vector<Row>;

/// Results that were recorded elsewhere, in place of numbers.
struct Recording {
  QString label;
  QString machine;
  Rows rows;      ///< all of the file's
  Rows selected;  ///< those of the chosen input
};

struct Source {
  /// The tensors, columns or recorded inputs to choose from, and which was chosen.
  QStringList names;
  qsizetype chosen = 0;
  QStringList notes;
  /// Why there is nothing to study. What was learnt before, such as the names, is kept.
  QString problem;

  std::optional<Recording> recording;
  /// With the places of its missing values, which the next question may need.
  std::optional<io::array> asRead;
  std::optional<io::array> data;
  std::optional<io::array> with;
  /// The true result and the condition number.
  study::input_report outline;

  /// The set-up's question, with the other factor of a dot product in place.
  study::question question(const Setup& setup) const;
  /// `weights: 10000 f32 values, shape 100x100`.
  QString description() const;
};

/// `earlier` is the source of a set-up that reads the same, or null. Throws only `cancelled`.
Source loadSource(const Setup& setup, const Source* earlier, progress& monitor);

/// The first array that `wanted` selects. Throws `error`.
io::array loadFirst(const io::request& wanted, progress& monitor);

}  // namespace sumscope::gui
