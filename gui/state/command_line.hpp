#pragma once

#include "state/setup.hpp"

namespace sumscope::gui {

/// `sumscope VERB INPUT …` for a POSIX shell, with the set-up's flags, strategies and conditions,
/// and then `more`. `select` names the array that is shown, where the input has several.
QString commandLine(const Setup& setup, const QString& select, const QString& verb,
                    const QStringList& more = {});

/// The flags alone.
QStringList flagWords(const Setup& setup, const QString& select);

/// `sumscope` and these words, each quoted as it needs.
QString commandLine(const QStringList& words);

}  // namespace sumscope::gui
