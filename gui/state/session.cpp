#include "state/session.hpp"

#include <QFileInfo>
#include <algorithm>

#include "base/number_text.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "study/trace.hpp"

namespace sumscope::gui {

void Session::apply(const Setup& next) {
  if (m_started && next == m_setup) return;
  Setup sameView = next;
  sameView.view = m_setup.view;
  if (m_started && sameView != m_setup) {
    // A drag or a burst of typing is one step.
    constexpr int burstMilliseconds = 500;
    constexpr qsizetype maxSteps = 200;
    const bool isBurst = m_sinceEdit.isValid() && m_sinceEdit.elapsed() < burstMilliseconds &&
                         next.origin == m_setup.origin && next.path == m_setup.path &&
                         next.note == m_setup.note;
    if (!isBurst) m_undo << m_setup;
    if (m_undo.size() > maxSteps) m_undo.removeFirst();
    m_redo.clear();
    m_sinceEdit.start();
  }
  change(next);
}

void Session::edit(const std::function<void(Setup&)>& change) {
  Setup next = m_setup;
  change(next);
  // An example's sentence would be false of anything else.
  if (!next.readsTheSameAs(m_setup) || next.flags != m_setup.flags ||
      next.strategies != m_setup.strategies || next.view != m_setup.view) {
    next.note.clear();
  }
  // These numbers would stand for something else.
  const auto outputsOf = [](const Setup& setup) {
    return QStringList{setup.flags.value("op"),
                       setup.flags.value("axis"),
                       setup.flags.value("window"),
                       setup.flags.value("with"),
                       setup.flags.value("with-select"),
                       setup.flags.value("transposed"),
                       setup.flags.value("with-transposed")};
  };
  const bool sameOutputs = next.readsTheSameAs(m_setup) && outputsOf(next) == outputsOf(m_setup);
  if (!sameOutputs) next.options.remove("output");
  if (!sameOutputs || next.output() != m_setup.output()) next.options.remove("trace.step");
  apply(next);
}

void Session::travel(QList<Setup>& from, QList<Setup>& to) {
  if (from.isEmpty()) return;
  to << m_setup;
  m_sinceEdit.invalidate();
  change(from.takeLast());
}

void Session::change(const Setup& next) {
  const bool sameInput = std::exchange(m_started, true) && next.readsTheSameAs(m_setup);
  const bool sameQuestion = next.flags == m_setup.flags && next.output() == m_setup.output();
  if (next.inputWord() != m_setup.inputWord()) ++m_reloads;
  m_setup = next;
  if (!sameInput) m_reusable.reset();
  if (!sameInput || !sameQuestion) load();
  chooseView();
  emit setupChanged();
}

void Session::chooseView() {
  if (!m_setup.view.isEmpty() || !m_source) return;
  const bool hasSeveral =
      m_source->names.size() > 1 && !m_source->recording && !m_setup.flags.contains("select");
  m_setup.view = hasSeveral ? "tensors" : "overview";
}

void Session::reload() {
  // A key is numbered among the file's, which may have changed.
  if (m_setup.chosenOperation().has_keys()) m_setup.options.remove("output");
  ++m_reloads;
  m_reusable.reset();
  load();
  emit setupChanged();
}

void Session::load() {
  m_source.reset();
  const auto loaded = std::make_shared<Source>();
  m_runner.start([loaded, setup = m_setup, earlier = m_reusable](
                     Task& task) { *loaded = loadSource(setup, earlier.get(), task); },
                 [this, loaded](Runner::Ending ending, const QString& problem) {
                   if (ending == Runner::Ending::Replaced) return;
                   if (ending == Runner::Ending::Done) {
                     m_source = m_reusable = loaded;
                   } else {
                     // A stopped thread may still be writing to `loaded`.
                     const auto failed = std::make_shared<Source>();
                     failed->problem =
                         problem.isEmpty() ? "reading was stopped: F5 starts it again" : problem;
                     m_source = failed;
                   }
                   chooseView();
                   emit sourceChanged();
                 });
}

void Session::select(const Row& row) {
  m_sinceEdit.invalidate();
  edit([&](Setup& setup) {
    for (const condition c : row.at.given().members()) setup.at.set(c, row.at[c]);
    if (!m_source || !m_source->recording) setup.options["trace.left"] = qs(row.kernel);
  });
}

void Session::selectOutput(std::uint64_t output) {
  m_sinceEdit.invalidate();
  edit([&](Setup& setup) { setup.options["output"] = QString::number(output); });
}

void Session::trace(const QString& strategy) {
  edit([&](Setup& setup) {
    setup.view = "trace";
    setup.options["trace.left"] = strategy;
    for (const char* key : {"trace.side", "trace.step"}) setup.options.remove(key);
  });
}

Setup setupForFile(const QString& path, Setup current) {
  const QString absolute = QFileInfo(path).absoluteFilePath();
  const FileKind kind = kindOfFile(absolute);
  if (kind == FileKind::Setup) return loadSetup(absolute);
  if (kind == FileKind::Located || kind == FileKind::Trace) {
    current.view = "locate";
    current.note.clear();
    current.options["locate.a"] = absolute;
    current.options.remove("locate.b");
    return current;
  }
  current.options.remove("trace.step");
  if (kind == FileKind::Tree) {
    const study::tree_file tree = study::read_tree_file(absolute.toStdString());
    current.setOrigin(Setup::Origin::Generator);
    current.flags = {{"dtype", qs(name_of(tree.type))}};
    current.generator = "gen:normal,n=" + QString::number(tree.count);
    current.view = "trace";
    current.options["trace.left"] = current.options["trace.tree"] = absolute;
    current.options["trace.terms"] = QString::number(tree.count);
    current.note = "The probed order, shown on normal values. Open a file to see it on your own.";
    return current;
  }
  current.setOrigin(Setup::Origin::File);
  current.path = absolute;
  // Any other view is what the user wants to see of the next file too.
  static const QStringList left = {"start", "overview", "tensors", "compare", "locate", "drift"};
  if (left.contains(current.view)) current.view.clear();
  return current;
}

Setup setupForPair(const QString& first, const QString& second, Setup current) {
  current.view = kindOfFile(first) == FileKind::Trace ? "locate" : "compare";
  current.note.clear();
  const QString own = current.view + '.';
  current.options.removeIf([&](const auto& entry) { return entry.key().startsWith(own); });
  current.options[own + 'a'] = absoluteInput(first);
  current.options[own + 'b'] = absoluteInput(second);
  return current;
}

}  // namespace sumscope::gui
