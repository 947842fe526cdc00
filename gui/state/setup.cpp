#include "state/setup.hpp"

#include <QRegularExpression>
#include <algorithm>

#include "study/sweep/grid.hpp"

namespace sumscope::gui {

const QStringList& readingFlags() {
  static const QStringList names = {"select",   "dtype",  "convert",   "format",  "missing",
                                    "encoding", "skip",   "delimiter", "decimal", "thousands",
                                    "header",   "totals", "comment"};
  return names;
}

const QStringList& questionFlags() {
  static const QStringList names = {"op",   "ddof",       "with",     "with-select",
                                    "axis", "accumulate", "round-to", "backend"};
  return names;
}

void Setup::setFlag(const QString& name, const QString& value) {
  if (value.isEmpty()) {
    flags.remove(name);
  } else {
    flags[name] = value;
  }
}

void Setup::setOrigin(Origin next) {
  origin = next;
  for (const QString& name : readingFlags()) flags.remove(name);
  flags.remove("axis");
  note.clear();
}

QString Setup::inputWord() const {
  return origin == Origin::File ? path : origin == Origin::Generator ? generator : "-";
}

bool Setup::readsTheSameAs(const Setup& other) const {
  return inputWord() == other.inputWord() && (origin != Origin::Pasted || pasted == other.pasted) &&
         // Along an axis, a table is read as one matrix.
         flags.contains("axis") == other.flags.contains("axis") &&
         std::ranges::all_of(readingFlags(), [&](const QString& name) {
           return flags.value(name) == other.flags.value(name);
         });
}

operation Setup::chosenOperation() const {
  return operation::parse(flags.value("op").toStdString()).value_or(operation());
}

bool Setup::applies(const QString& flag) const {
  const operation op = chosenOperation();
  // Pasted text has been decoded already.
  if (flag == "encoding") return origin != Origin::Pasted;
  if (flag == "ddof") return op.is_centred();
  return !flag.startsWith("with") || op.takes_two();
}

QStringList Setup::valuesOf(const QString& flag) const {
  if (!flags.contains(flag) || !applies(flag)) return {};
  if (flag != "missing") return {flags[flag]};
  // A comma with no space after it may be a decimal mark, and must not make two codes of one.
  return flags[flag].split(QRegularExpression(",?\\s+"), Qt::SkipEmptyParts);
}

io::request Setup::request() const {
  io::request wanted;
  wanted.path = inputWord().toStdString();
  for (const QString& name : readingFlags()) {
    for (const QString& value : valuesOf(name)) setCoreOption(wanted, name, value);
  }
  return wanted;
}

study::question Setup::question() const {
  study::question asked;
  asked.chosen.at = at;
  for (const QString& name : strategies) setCoreOption(asked, "strategy", name);
  for (const QString& name : questionFlags()) {
    // The source holds the other factor of a dot product, read once.
    if (!flags.contains(name) || !applies(name) || name.startsWith("with")) continue;
    setCoreOption(asked, name, flags[name]);
  }
  return asked;
}

QString generatorSetting(const QString& spelling, const QString& key) {
  for (const QString& piece : spelling.split(',')) {
    if (piece.startsWith(key + '=')) return piece.mid(key.size() + 1);
  }
  return {};
}

QString withGeneratorSetting(const QString& spelling, const QString& key, const QString& value) {
  QStringList pieces = spelling.split(',');
  const auto found = std::ranges::find_if(
      pieces, [&](const QString& piece) { return piece.startsWith(key + '='); });
  const QString piece = value.isEmpty() ? QString() : key + '=' + value;
  if (found == pieces.end()) {
    pieces << piece;
  } else {
    *found = piece;
  }
  pieces.removeAll(QString());
  return pieces.join(',');
}

conditions without(const conditions& at, condition_set dropped) {
  condition_set kept = at.given();
  for (const condition c : dropped.members()) kept.erase(c);
  return study::restricted(at, kept);
}

}  // namespace sumscope::gui
