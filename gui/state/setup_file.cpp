#include "state/setup_file.hpp"

#include <QDir>
#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>
#include <QStandardPaths>

#include "base/error.hpp"
#include "base/input_guard.hpp"
#include "base/text.hpp"
#include "io/document.hpp"
#include "os/output_file.hpp"

namespace sumscope::gui {
namespace {

constexpr int schema = 1;

const QStringList& origins() {
  static const QStringList names = {"file", "generator", "pasted"};
  return names;
}

// Data beside or below the set-up is named relative to it, so that their folder can be moved.
QString relativeIfInside(const QString& path, const QDir& folder) {
  if (!QDir::isAbsolutePath(path)) return path;
  const QString relative = folder.relativeFilePath(path);
  return relative.startsWith("../") ? path : "./" + relative;
}

QString resolved(const QString& path, const QDir& folder) {
  return path.startsWith("./") ? QDir::cleanPath(folder.absoluteFilePath(path)) : path;
}

// Among flags and options, only a path is absolute or starts with `./`.
QJsonObject objectOf(const QMap<QString, QString>& map, const QDir& folder) {
  QJsonObject object;
  for (const auto& [key, value] : map.asKeyValueRange()) {
    const bool isText = readingFlags().contains(key.section('.', -1));
    object[key] = isText ? value : relativeIfInside(value, folder);
  }
  return object;
}

QString textOf(const QJsonValue& value, const QString& key, const QString& fallback = {}) {
  if (value.isUndefined()) return fallback;
  if (!value.isString()) throw error(quote(key.toStdString()) + " must be a string");
  return value.toString();
}

QMap<QString, QString> mapAt(const QJsonObject& document, const QString& key, const QDir& folder) {
  if (document.contains(key) && !document[key].isObject()) {
    throw error(quote(key.toStdString()) + " must be an object");
  }
  QMap<QString, QString> map;
  const QJsonObject object = document[key].toObject();
  for (const QString& name : object.keys()) {
    const QString value = textOf(object[name], name);
    if (!value.isEmpty())
      map[name] = readingFlags().contains(name) ? value : resolved(value, folder);
  }
  return map;
}

Setup parseSetup(const QJsonObject& document, const QDir& folder) {
  if (document["kind"] != "setup") throw error("it is not a saved set-up");
  if (document["schema"] != schema) {
    throw error("it has schema " + std::to_string(document["schema"].toInt()) +
                ", and this sumscope reads " + std::to_string(schema));
  }
  Setup setup;
  const auto text = [&](const QString& key, const QString& fallback = {}) {
    return textOf(document[key], key, fallback);
  };
  const qsizetype origin = origins().indexOf(text("origin"));
  if (origin < 0) throw error("'origin' must be file, generator or pasted");
  setup.origin = static_cast<Setup::Origin>(origin);
  setup.path = resolved(text("path"), folder);
  setup.generator = text("generator", setup.generator);
  if (!setup.generator.startsWith("gen:")) throw error("'generator' must start with gen:");
  setup.pasted = text("pasted");
  setup.flags = mapAt(document, "flags", folder);
  for (const QString& name : setup.flags.keys()) {
    if (readingFlags().contains(name) || questionFlags().contains(name)) continue;
    throw error("it has the unknown flag " + quote(name.toStdString()));
  }
  if (!document["strategies"].isArray()) throw error("'strategies' must be a list");
  setup.strategies.clear();
  for (const auto& name : document["strategies"].toArray()) {
    setup.strategies << QString::fromStdString(
        strategy::parse(textOf(name, "strategies").toStdString()).text());
  }
  setup.strategies.removeDuplicates();
  setup.at = conditions::parse(text("at").toStdString());
  setup.view = text("view", setup.view);
  setup.options = mapAt(document, "options", folder);
  setup.note = text("note");
  return setup;
}

}  // namespace

void guardInputs(const Setup& setup) {
  for (const QString& path : QStringList{setup.path, setup.flags.value("with"),
                                         setup.flags.value("bias"), setup.flags.value("by")} +
                                 setup.options.values()) {
    guard_input(path.toStdString());
  }
}

void writeFile(const QString& path, const QByteArray& bytes) {
  output_file file(path.toStdString());
  file.write({bytes.constData(), static_cast<std::size_t>(bytes.size())});
  file.commit();
}

void saveSetup(const Setup& setup, const QString& path) {
  const QDir folder = QFileInfo(path).absoluteDir();
  const QJsonObject document{{"schema", schema},
                             {"kind", "setup"},
                             {"origin", origins()[static_cast<int>(setup.origin)]},
                             {"path", relativeIfInside(setup.path, folder)},
                             {"generator", setup.generator},
                             {"pasted", setup.pasted},
                             {"flags", objectOf(setup.flags, folder)},
                             {"strategies", QJsonArray::fromStringList(setup.strategies)},
                             {"at", QString::fromStdString(setup.at.text())},
                             {"view", setup.view},
                             {"options", objectOf(setup.options, folder)},
                             {"note", setup.note}};
  if (kindOfFile(path) == FileKind::Setup) unguard_input(path.toStdString());
  writeFile(path, QJsonDocument(document).toJson());
}

QString lastSetupPath() {
  return QStandardPaths::writableLocation(QStandardPaths::AppConfigLocation) + "/last-setup.json";
}

QByteArray readDocument(const QString& path) {
  const io::file opened = io::open_file(QFile::encodeName(path).toStdString(), progress::none());
  const io::region contents = io::read_document(opened);
  return QByteArrayView(contents.bytes()).toByteArray();
}

Setup loadSetup(const QString& path) {
  const QByteArray text = readDocument(path);
  try {
    QJsonParseError fault;
    const QJsonDocument document = QJsonDocument::fromJson(text, &fault);
    if (document.isNull())
      throw error("it is not valid JSON: " + fault.errorString().toStdString());
    return parseSetup(document.object(), QFileInfo(path).absoluteDir());
  } catch (const error& failure) {
    throw error("cannot open " + printable(path.toStdString()) + ": " + failure.what());
  }
}

FileKind kindOfFile(const QString& path) {
  constexpr qint64 look = 1 << 16;
  QFile file(path);
  if (!QFileInfo(path).isFile() || !file.open(QIODevice::ReadOnly)) return FileKind::Numbers;
  QByteArray ends = file.read(look);
  if (ends.startsWith("\xef\xbb\xbf")) ends.remove(0, 3);
  // A safetensors file can start with this byte too, but has zeros in its length.
  const bool isJson = ends.trimmed().startsWith('{') && !ends.contains('\0');
  if (file.size() > look && file.seek(file.size() - look)) ends += file.read(look);
  if (ends.startsWith("PK") && ends.contains("trace.json")) return FileKind::Trace;
  if (!isJson) return FileKind::Numbers;

  const QString text = QString::fromLatin1(ends);
  const auto has = [&](const char* pattern) { return text.contains(QRegularExpression(pattern)); };
  if (has(R"("kind"\s*:\s*"setup")")) return FileKind::Setup;
  if (has(R"("kind"\s*:\s*"tree")")) return FileKind::Tree;
  if (has(R"("kind"\s*:\s*"locate")")) return FileKind::Located;
  return has(R"re("(schema|benchmarks)"\s*:)re") ? FileKind::Results : FileKind::Numbers;
}

}  // namespace sumscope::gui
