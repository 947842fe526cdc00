// Everything that the user has chosen, as a value: it can be compared, undone and saved.
#pragma once

#include <QMap>
#include <QStringList>

#include "command/options.hpp"

namespace sumscope::gui {

struct Setup {
  enum class Origin : std::uint8_t { File, Generator, Pasted };

  // Only one is read. The others are kept, so that a look at a generator loses nothing.
  Origin origin = Origin::Generator;
  QString path;
  QString generator = "gen:normal,n=1e5";
  QString pasted;

  /// The command line's shared options, by their names without the dashes. None is empty.
  QMap<QString, QString> flags;
  QStringList strategies = {"naive",      "pairwise:leaf=256", "kahan:lanes=1", "simd:unroll=4",
                            "gpu-atomic", "gpu-block-atomic",  "fixed",         "exact"};
  conditions at;

  /// If it is empty, the session chooses one once it has read the input.
  QString view = "overview";
  /// The views' own settings, as `variance.runs`, and `output`, the one that is selected.
  QMap<QString, QString> options;
  /// What to notice in an example.
  QString note;
  /// Whether this stands for the terms of one output of the input. It is never saved.
  bool isExcerpt = false;

  /// An empty value removes it.
  void setFlag(const QString& name, const QString& value);
  /// Switches to another input, and drops what applied only to the last.
  void setOrigin(Origin next);
  /// A path, a generator, or `-` for pasted numbers.
  QString inputWord() const;
  bool readsTheSameAs(const Setup& other) const;
  operation chosenOperation() const;
  bool hasOutputs() const { return flags.contains("axis") || hasOwnOrders(); }
  /// Whether its outputs are more than sums of slices, so that few strategies compute them.
  bool hasOwnOrders() const;
  std::optional<std::uint64_t> output() const;
  /// The same for the terms of one output.
  Setup excerpt() const;
  /// False for a flag of another operation than the chosen one, which is kept but not used.
  bool applies(const QString& flag) const;
  /// One for each time that the command line would give it. Spaces part those of
  /// `missing`.
  QStringList valuesOf(const QString& flag) const;

  // These throw `error` for a flag that is not valid.
  io::request request() const;
  /// It leaves out the other operands, which the source holds.
  study::question question() const;
  study::question questionWithInputs() const;

  friend bool operator==(const Setup&, const Setup&) = default;
};

/// `commands::set_option` for Qt's strings.
template <class Target>
void setCoreOption(Target& target, const QString& option, const QString& value) {
  commands::set_option(target, option.toStdString(), value.toStdString());
}

/// The flags that say how to read the input, and those that say what to compute.
const QStringList& readingFlags();
const QStringList& questionFlags();
/// Those that take no value on the command line, and are `yes` here.
bool isSwitch(const QString& flag);

/// The strategies that can compute its outputs, and the one that stands for usual code.
QStringList strategiesFor(const Setup& setup, dtype storage);
QString plainStrategy(const Setup& setup);
/// Those that `analyze` shows for a matrix product.
QStringList productStrategies(dtype storage);

/// The value of `key` in a generator's spelling, or nothing.
QString generatorSetting(const QString& spelling, const QString& key);
/// An empty value removes the key.
QString withGeneratorSetting(const QString& spelling, const QString& key, const QString& value);

conditions without(const conditions& at, condition_set dropped);

}  // namespace sumscope::gui
