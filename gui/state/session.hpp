#pragma once

#include <QElapsedTimer>
#include <QObject>

#include "state/runner.hpp"
#include "state/source.hpp"

namespace sumscope::gui {

/// The set-up and its input, which the side panel and every view share.
class Session : public QObject {
  Q_OBJECT

 public:
  const Setup& setup() const { return m_setup; }
  /// Null while it is being read.
  const std::shared_ptr<const Source>& source() const { return m_source; }
  Runner& runner() { return m_runner; }

  void apply(const Setup& next);
  void edit(const std::function<void(Setup&)>& change);
  /// Reads the input again, and so recomputes everything.
  void reload();
  /// Makes a result's conditions those of every view.
  void select(const Row& row);
  void selectOutput(std::uint64_t output);
  /// Goes to the worst addition of a strategy.
  void trace(const QString& strategy);
  /// Changes whenever the input's file may have.
  int reloads() const { return m_reloads; }

  bool canUndo() const { return !m_undo.isEmpty(); }
  bool canRedo() const { return !m_redo.isEmpty(); }
  void undo() { travel(m_undo, m_redo); }
  void redo() { travel(m_redo, m_undo); }

 signals:
  void setupChanged();
  void sourceChanged();

 private:
  void change(const Setup& next);
  void travel(QList<Setup>& from, QList<Setup>& to);
  void load();
  void chooseView();

  Setup m_setup;
  bool m_started = false;
  int m_reloads = 0;
  std::shared_ptr<const Source> m_source;
  /// The last source, for as long as the set-up reads the same.
  std::shared_ptr<const Source> m_reusable;
  QList<Setup> m_undo;
  QList<Setup> m_redo;
  QElapsedTimer m_sinceEdit;
  Runner m_runner;
};

/// The set-up that shows a file: numbers, recorded results, locate's findings, a saved set-up or a
/// probed tree. Throws `error` for either of the last two if it is damaged.
Setup setupForFile(const QString& path, Setup current);

/// The set-up that compares two checkpoints, folders or traces.
Setup setupForPair(const QString& first, const QString& second, Setup current);

}  // namespace sumscope::gui
