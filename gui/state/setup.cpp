#include "state/setup.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::gui {
namespace {

class FlagReader {
 public:
  explicit FlagReader(const QMap<QString, QString>& flags) : m_flags(flags) {}

  std::string text(const char* name) const { return m_flags.value(name).toStdString(); }

  template <class Parse>
  auto parsed(const char* name, const char* allowed, Parse parse) const {
    decltype(parse(std::string())) value;
    if (!m_flags.contains(name)) return value;
    value = parse(text(name));
    if (!value) {
      throw error(std::string("--") + name + " must be " + allowed + ", not " + quote(text(name)));
    }
    return value;
  }

  std::optional<dtype> type(const char* name) const {
    return parsed(name, "f16, bf16, f32 or f64", parse_dtype);
  }
  std::uint64_t count(const char* name) const {
    return parsed(name, "a whole number", parse_count).value_or(0);
  }

 private:
  const QMap<QString, QString>& m_flags;
};

}  // namespace

const QStringList& readingFlags() {
  static const QStringList names = {"select",    "dtype",   "convert",   "format", "skip",
                                    "delimiter", "decimal", "thousands", "header"};
  return names;
}

const QStringList& questionFlags() {
  static const QStringList names = {"op",   "ddof",       "with",    "with-select",
                                    "axis", "accumulate", "round-to"};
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
         std::ranges::all_of(readingFlags(), [&](const QString& name) {
           return flags.value(name) == other.flags.value(name);
         });
}

io::request Setup::request() const {
  const FlagReader given(flags);
  io::request wanted;
  wanted.path = inputWord().toStdString();
  if (flags.contains("select")) wanted.select = {given.text("select")};
  wanted.declared_type = given.text("dtype");
  wanted.convert = given.type("convert");
  wanted.format = given.text("format");
  wanted.skip = given.count("skip");
  wanted.delimiter = given.text("delimiter");
  wanted.decimal = given.text("decimal");
  wanted.thousands = given.text("thousands");
  wanted.header = given.parsed("header", "yes or no", [](const std::string& word) {
    return word == "yes" || word == "no" ? std::optional(word == "yes") : std::nullopt;
  });
  return wanted;
}

study::question Setup::question() const {
  const FlagReader given(flags);
  study::question asked;
  for (const QString& name : strategies)
    asked.strategies.push_back(strategy::parse(name.toStdString()));
  choices& chosen = asked.chosen;
  given.parsed("op", "sum, mean, var, std or dot",
               [&](const std::string& name) { return choose_op(chosen, name); });
  if (chosen.stat.is_spread()) chosen.stat.ddof = given.count("ddof");
  chosen.accumulate = given.type("accumulate");
  chosen.round_to = given.type("round-to");
  chosen.at = at;
  asked.axis = given.parsed("axis", "a whole number", [](const std::string& text) {
    bool valid = false;
    const std::int64_t axis = QString::fromStdString(text).toLongLong(&valid);
    return valid ? std::optional(axis) : std::nullopt;
  });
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
