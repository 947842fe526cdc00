#include "state/command_line.hpp"

#include "strings.hpp"

namespace sumscope::gui {

QString commandLine(const QStringList& words) {
  QString line = "sumscope";
  for (const QString& word : words) line += ' ' + shellWord(word);
  return line;
}

QStringList flagWords(const Setup& setup, const QString& select) {
  QStringList words;
  for (const QString& name : readingFlags() + questionFlags()) {
    const QString value = name == "select" ? select : setup.flags.value(name);
    if (value.isEmpty() || !setup.applies(name)) continue;
    if (name == "header") {
      words << (value == "yes" ? "--header" : "--no-header");
    } else if (isSwitch(name)) {
      words << "--" + name;
    } else if (name == "missing") {
      for (const QString& code : setup.valuesOf(name)) words << "--missing=" + code;
    } else if (value.startsWith('-')) {
      words << "--" + name + '=' + value;
    } else {
      words << "--" + name << value;
    }
  }
  return words;
}

QString commandLine(const Setup& setup, const QString& select, const QString& verb,
                    const QStringList& more) {
  QStringList words = QStringList{verb, setup.inputWord()} + flagWords(setup, select);
  for (const QString& name : setup.strategies) words << "--strategy" << name;
  if (!setup.at.given().empty()) words << "--at" << qs(setup.at.text());
  QString line = commandLine(words + more);
  if (setup.origin != Setup::Origin::Pasted) return line;
  return "printf %s " + shellWord(setup.pasted) + " | " + line;
}

}  // namespace sumscope::gui
