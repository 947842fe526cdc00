// The saved form of a set-up, which docs/app.md defines. Every later release must read it.
#pragma once

#include "state/setup.hpp"

namespace sumscope::gui {

/// Whole or not at all. Throws `error`.
void saveSetup(const Setup& setup, const QString& path);

/// Throws `error`, naming the cause.
Setup loadSetup(const QString& path);

/// Where the set-up is kept when the window closes.
QString lastSetupPath();

/// The bytes of a JSON file. Throws `error`.
QByteArray readDocument(const QString& path);

enum class FileKind : std::uint8_t { Numbers, Results, Setup, Tree, Located, Trace };

/// From a look at both ends of a file. What is not recognised is left to the readers of numbers.
FileKind kindOfFile(const QString& path);

/// Keeps any output from replacing the files that `setup` names, even those that are not read yet.
void guardInputs(const Setup& setup);

/// Throws `error`.
void writeFile(const QString& path, const QByteArray& bytes);

}  // namespace sumscope::gui
