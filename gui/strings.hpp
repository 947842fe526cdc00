// Text between the core and Qt. Qt guesses whether a string is HTML, so names from files are
// escaped wherever it would guess.
#pragma once

#include <QStringList>
#include <string_view>
#include <utility>
#include <vector>

namespace sumscope::gui {

inline QString qs(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QStringList listOf(const std::vector<std::string>& texts);

/// For a file name or a tensor's name: control characters and direction overrides become escapes.
QString displayed(const QString& text);

QString plainTip(const QString& text);

/// A heading over a table of labels and values. Lines with no value are left out.
QString detailTip(const QString& heading, const QList<std::pair<QString, QString>>& lines);

/// A path made absolute, or a generator as it is. Above all, this keeps `-` from the core, which
/// would wait for standard input.
QString absoluteInput(const QString& text);

/// One word for a POSIX shell.
QString shellWord(const QString& word);

/// The shortest text that reads back as `value`.
QString exactText(double value);

}  // namespace sumscope::gui
