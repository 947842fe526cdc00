// The input once it has been read. It never changes, so threads share it freely.
#pragma once

#include "base/error.hpp"
#include "state/setup.hpp"
#include "study/output_errors.hpp"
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

/// What the user has yet to choose or give, which is no error of theirs.
struct Prompt : error {
  using error::error;
};

struct Source {
  /// The tensors, columns or recorded inputs to choose from, and which was chosen.
  QStringList names;
  qsizetype chosen = 0;
  QStringList notes;
  /// Why there is nothing to study. What was learnt before, such as the names, is kept.
  QString problem;
  bool isPrompt = false;

  std::optional<Recording> recording;
  /// With the places of its missing values, which the next question may need.
  std::optional<io::array> asRead;
  std::optional<io::array> data;
  std::optional<io::array> with;
  /// Those of a matrix product, which are read when they are needed.
  std::optional<io::request> factor;
  std::optional<io::request> bias;
  /// The true result and the condition number.
  study::input_report outline;

  /// The terms of the selected output. With none selected, those of the worst if the set-up
  /// `hasOwnOrders`.
  std::shared_ptr<const Source> excerpt;
  /// Those that showed which is the worst: in ulps, of the `plainStrategy` under no conditions.
  std::shared_ptr<const study::output_errors> plainErrors;
  slice_place place;  ///< of an excerpt that is a slice

  /// The set-up's question, with the other factor of a dot product in place.
  study::question question(const Setup& setup) const;
  /// `weights: 10000 f32 values, shape 100x100`.
  QString description() const;
};

/// `earlier` is the source of a set-up that reads the same, or null. Throws only `cancelled`.
Source loadSource(const Setup& setup, const Source* earlier, progress& monitor);

/// The set-up's file, generator or pasted text. Throws `error`.
std::unique_ptr<io::input> openInput(const Setup& setup, const io::request& wanted,
                                     progress& monitor);

/// The first array that `wanted` selects. Throws `error`.
io::array loadFirst(const io::request& wanted, progress& monitor);

}  // namespace sumscope::gui
