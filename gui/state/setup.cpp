#include "state/setup.hpp"

#include <QRegularExpression>
#include <algorithm>

#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/product_job.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::gui {

const QStringList& readingFlags() {
  static const QStringList names = {"select",   "dtype",  "convert",   "format",  "missing",
                                    "encoding", "skip",   "delimiter", "decimal", "thousands",
                                    "header",   "totals", "comment"};
  return names;
}

const QStringList& questionFlags() {
  static const QStringList names = {"op",       "ddof",        "window",     "by",
                                    "with",     "with-select", "transposed", "with-transposed",
                                    "bias",     "bias-select", "axis",       "accumulate",
                                    "round-to", "backend"};
  return names;
}

bool isSwitch(const QString& flag) { return flag == "header" || flag.endsWith("transposed"); }

QStringList strategiesFor(const Setup& setup, dtype storage) {
  const operation op = setup.chosenOperation();
  QStringList names;
  for (const strategy& how : strategies_for(op, storage)) {
    const library_info* library = how.info().library;
    if (op.takes_two() && library != nullptr && library->other_operation) continue;
    if (can_compute(how, op)) names << QString::fromStdString(how.text());
  }
  return names;
}

QStringList productStrategies(dtype storage) {
  choices chosen;
  chosen.op = operation::parse("matmul").value();
  QStringList names;
  for (const strategy& how : strategies_for(chosen.op, storage)) {
    if (shown_by_default(how, chosen)) names << QString::fromStdString(how.text());
  }
  return names;
}

QString plainStrategy(const Setup& setup) {
  return setup.chosenOperation().is_matrix() ? "fused" : "naive";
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
  for (const char* name : {"axis", "by"}) flags.remove(name);
  options.remove("output");
  note.clear();
  isExcerpt = false;
}

QString Setup::inputWord() const {
  return origin == Origin::File ? path : origin == Origin::Generator ? generator : "-";
}

bool Setup::readsTheSameAs(const Setup& other) const {
  return inputWord() == other.inputWord() && (origin != Origin::Pasted || pasted == other.pasted) &&
         // A table is then read as one matrix, or by its rows.
         flags.contains("axis") == other.flags.contains("axis") &&
         chosenOperation().is_matrix() == other.chosenOperation().is_matrix() &&
         hasOwnOrders() == other.hasOwnOrders() && valuesOf("by") == other.valuesOf("by") &&
         std::ranges::all_of(readingFlags(), [&](const QString& name) {
           return flags.value(name) == other.flags.value(name);
         });
}

operation Setup::chosenOperation() const {
  operation op = operation::parse(flags.value("op").toStdString()).value_or(operation());
  if (op.takes_groups() && flags.contains("by")) op.set_keyed();
  if (op.takes_groups() && flags.contains("window"))
    op.set_window(std::max(flags["window"].toULongLong(), 1ULL));
  return op;
}

bool Setup::hasOwnOrders() const {
  return !chosenOperation().per_slice() || chosenOperation().is_matrix();
}

std::optional<std::uint64_t> Setup::output() const {
  bool isNumber = false;
  const std::uint64_t number = options.value("output").toULongLong(&isNumber);
  return isNumber && hasOutputs() ? std::optional(number) : std::nullopt;
}

Setup Setup::excerpt() const {
  Setup one = *this;
  const operation op = chosenOperation();
  if (op.is_matrix()) {
    one.setFlag("op", "dot");
    one.strategies = QStringList{"fused", "split-k-atomic:parts=4"} + strategies;
    one.strategies.removeDuplicates();
  }
  if (op.info().scope == term_scope::prefix) one.setFlag("op", {});
  for (const char* name : {"axis", "window", "by"}) one.flags.remove(name);
  one.isExcerpt = true;
  return one;
}

bool Setup::applies(const QString& flag) const {
  const operation op = chosenOperation();
  // Pasted text has been decoded already.
  if (flag == "encoding") return origin != Origin::Pasted;
  if (flag == "ddof") return op.is_centred();
  if (flag == "window" || flag == "by") return op.takes_groups();
  if (flag == "axis") return !op.is_matrix();
  if (flag.startsWith("bias") || flag.endsWith("transposed")) return op.is_matrix();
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

study::question Setup::questionWithInputs() const {
  study::question asked;
  asked.chosen.at = at;
  for (const QString& name : strategies) setCoreOption(asked, "strategy", name);
  for (const QString& name : questionFlags()) {
    for (const QString& value : valuesOf(name)) setCoreOption(asked, name, value);
  }
  return asked;
}

study::question Setup::question() const {
  study::question asked = questionWithInputs();
  asked.with.reset();
  asked.bias.reset();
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
