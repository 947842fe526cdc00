#include "arguments.hpp"

#include <QCommandLineParser>
#include <QFile>
#include <QFileInfo>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/input_guard.hpp"
#include "base/text.hpp"
#include "os/machine.hpp"
#include "state/examples.hpp"
#include "state/session.hpp"
#include "strings.hpp"

namespace sumscope::gui {
namespace {

QStringList exampleNames() {
  QStringList names;
  for (const Example& example : examples()) names << example.name;
  return names;
}

void declare(QCommandLineParser& parser, const QStringList& views) {
  parser.setApplicationDescription(
      "See how wrong a floating-point sum is, what changes it, and what each cure costs.");
  parser.addPositionalArgument(
      "INPUT",
      "Numbers, a generator such as gen:normal,n=1e6, recorded results, a "
      "saved set-up, a probed tree or a report of locate. Two are compared.",
      "[INPUT]");
  parser.addOptions(
      {{{"h", "help"}, "Print this help."},
       {"version", "Print the version."},
       {"view", "One of " + views.join(", ") + '.', "NAME"},
       {"example", "One of " + exampleNames().join(", ") + '.', "NAME"},
       {"screenshot", "Wait for the result, save the window and exit. Needs no display.",
        "FILE.png"},
       {"theme", "system, light or dark.", "NAME"},
       {"size", "Of the window. Default: 1280x720.", "WxH"},
       {"strategy", "As for sumscope. Repeats.", "S"},
       {"value", "For the explain view. Repeats.", "V"},
       {"at", "As for sumscope.", "KEY=N,..."}});
  for (const QString& name : readingFlags() + questionFlags()) {
    parser.addOption({name, "As for sumscope.", isSwitch(name) ? "" : "VALUE"});
  }
  parser.addOption({"no-header", "As for sumscope."});
}

QString oneOf(const QCommandLineParser& parser, const QString& name, const QStringList& allowed) {
  const QString value = parser.value(name);
  if (allowed.contains(value)) return value;
  throw error(QString("--%1 must be one of %2, not ").arg(name, allowed.join(", ")).toStdString() +
              quote(value.toStdString()));
}

// The app reads its input again whenever an option changes, and a pipe can be read once.
QString readPipe(const QString& path, const QString& encoding) {
  QFile pipe(path);
  if (!(path == "-" ? pipe.open(stdin, QIODevice::ReadOnly) : pipe.open(QIODevice::ReadOnly))) {
    throw error(displayed(path).toStdString() + ": " + pipe.errorString().toStdString());
  }
  guard_input(pipe.handle());
  const std::optional<std::string> text = transcode(
      pipe.readAll().toStdString(), encoding.isEmpty() ? "UTF-8" : encoding.toStdString(), "UTF-8");
  if (!text || text->find('\0') != npos) {
    throw error(
        "only text can come through a pipe: if it is not UTF-8, name its encoding with --encoding; "
        "save anything else to a file, and open that");
  }
  return qs(*text);
}

void takeInput(Arguments& into, const QString& input, const QString& encoding) {
  const QFileInfo file(input);
  Setup& setup = into.setup;
  if (input.startsWith("gen:")) {
    setup.setOrigin(Setup::Origin::Generator);
    setup.generator = input;
  } else if (input == "-" || (file.exists() && !file.isFile() && !file.isDir())) {
    setup.setOrigin(Setup::Origin::Pasted);
    setup.pasted = readPipe(input, encoding);
    setup.view.clear();
  } else {
    setup = setupForFile(input, setup);
    if (file.exists()) into.openedFile = file.absoluteFilePath();
  }
}

void refuseWhatWouldBeIgnored(const Setup& setup, const QCommandLineParser& parser) {
  if (parser.values("select").size() > 1) throw error("the app takes one --select");
  if (parser.values("by").size() > 1) throw error("the app takes one --by");
  if (parser.isSet("header") && parser.isSet("no-header")) {
    throw error("--header and --no-header contradict each other");
  }
  for (const QString& name : questionFlags()) {
    if (!parser.isSet(name) || setup.applies(name)) continue;
    throw error(QString("--%1 does not apply to --op %2")
                    .arg(name, setup.flags.value("op", "sum"))
                    .toStdString());
  }
}

void takeSharedOptions(Setup& setup, const QCommandLineParser& parser) {
  for (const QString& name : readingFlags() + questionFlags()) {
    if (!parser.isSet(name)) continue;
    const QString value = isSwitch(name)      ? "yes"
                          : name == "missing" ? parser.values(name).join(' ')
                                              : parser.value(name);
    setup.setFlag(name, name == "with" || name == "bias" ? absoluteInput(value) : value);
  }
  refuseWhatWouldBeIgnored(setup, parser);
  if (parser.isSet("value")) setup.options["explain.values"] = parser.values("value").join(' ');
  if (parser.isSet("no-header")) setup.setFlag("header", "no");
  if (parser.isSet("at")) setup.at = conditions::parse(parser.values("at").join(',').toStdString());
  if (parser.isSet("strategy")) setup.strategies.clear();
  for (const QString& name : parser.values("strategy"))
    setup.strategies << qs(strategy::parse(name.toStdString()).text());
  setup.strategies.removeDuplicates();
  if (parser.isSet("strategy")) {
    setup.options["trace.left"] = setup.options["outputs.strategy"] = setup.strategies[0];
    if (setup.strategies.size() > 1) setup.options["trace.right"] = setup.strategies[1];
  }
  setup.request();
  setup.question();
}

// Three views have inputs of their own, and the options are meant for those.
void passOptionsToView(Setup& setup, const Setup& before, const QCommandLineParser& parser) {
  const bool compares = setup.view == "compare";
  if (!compares && setup.view != "drift" && setup.view != "locate") return;
  for (const QString& name : readingFlags() + questionFlags()) {
    if (setup.flags.value(name) == before.flags.value(name)) continue;
    if (!compares || questionFlags().contains(name) || name == "convert" || name == "missing") {
      throw error(
          QString("--%1 does not apply to the %2 view").arg(name, setup.view).toStdString());
    }
    setup.options["compare." + name] = setup.flags.value(name);
  }
  setup.flags = before.flags;
  if (setup.view == "drift" && parser.isSet("strategy"))
    setup.options["drift.strategy"] = setup.strategies[0];
}

QSize sizeOf(const QString& text) {
  constexpr int largest = 8192;
  const QSize size(text.section('x', 0, 0).toInt(), text.section('x', 1).toInt());
  if (size.isEmpty() || size.width() > largest || size.height() > largest) {
    throw error("--size must be like 1280x720, and at most 8192 a side, not " +
                quote(text.toStdString()));
  }
  return size;
}

}  // namespace

bool needsNoDisplay(int argc, char** argv) {
  return std::any_of(argv + 1, argv + argc, [](std::string_view word) {
    return word.starts_with("--screenshot") || word == "--help" || word == "-h" ||
           word == "--version";
  });
}

Arguments parseArguments(const QStringList& words, const QStringList& views) {
  QCommandLineParser parser;
  declare(parser, views);
  if (!parser.parse(words))
    throw error(printable(parser.errorText().toStdString()) + " See --help.");
  Arguments given;
  if (parser.isSet("help")) given.reply = parser.helpText();
  if (parser.isSet("version")) given.reply = "sumscope " + qs(version()) + '\n';
  if (!given.reply.isEmpty()) return given;

  given.setup =
      parser.isSet("example")
          ? examples()[exampleNames().indexOf(oneOf(parser, "example", exampleNames()))].setup
          : sampleSetup();
  const QStringList inputs = parser.positionalArguments();
  if (inputs.size() > 2) throw error("give one INPUT, or two to compare");
  if (inputs.size() == 2) given.setup = setupForPair(inputs[0], inputs[1], given.setup);
  if (inputs.size() == 1) takeInput(given, inputs[0], parser.value("encoding"));
  const Setup before = given.setup;
  takeSharedOptions(given.setup, parser);
  const bool isBare = !parser.isSet("example") && inputs.isEmpty() && given.setup == before;
  if (isBare) given.setup.view = "start";
  if (parser.isSet("view")) given.setup.view = oneOf(parser, "view", views);
  if (given.setup.view != before.view) given.setup.note.clear();
  passOptionsToView(given.setup, before, parser);
  if (parser.isSet("theme")) given.theme = oneOf(parser, "theme", {"system", "light", "dark"});
  if (parser.isSet("size")) given.size = sizeOf(parser.value("size"));
  given.screenshot = parser.value("screenshot");
  if (parser.isSet("screenshot") && !given.screenshot.endsWith(".png", Qt::CaseInsensitive)) {
    throw error("--screenshot needs a name that ends in .png");
  }
  return given;
}

}  // namespace sumscope::gui
