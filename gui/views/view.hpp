#pragma once

#include <QWidget>

#include "plot/legend.hpp"
#include "state/session.hpp"
#include "widgets/controls.hpp"
#include "widgets/path_field.hpp"
#include "widgets/table.hpp"

class QHBoxLayout;
class QStackedWidget;
class QVBoxLayout;

namespace sumscope::gui {

class LargePlot;
class MessagePage;
class Plot;

/// One tab. A subclass says what work its picture needs and how to draw the result; this starts
/// that work when the set-up calls for it, and shows progress and problems in its place.
class View : public QWidget {
  Q_OBJECT

 public:
  /// Of the side panel.
  enum Section : std::uint8_t { Input = 1, Arithmetic = 2, Strategies = 4, Conditions = 8 };
  using Sections = int;
  /// What it shows of an input with many outputs.
  enum class Scope : std::uint8_t {
    Excerpt,    ///< the source's excerpt, if it has one
    Selection,  ///< the same only if the user selected it
    Array,
    File,  ///< every array, whatever is wrong with the chosen one
  };

  /// `name` is for --view, and `question` is what the view answers.
  View(Session& session, const QString& name, QString title, QString question);

  const QString& title() const { return m_title; }
  const QString& question() const { return m_question; }

  /// For the view in front, after any change to the session.
  void refresh();
  /// Whether it has all that it is going to show for this set-up.
  bool isSettled() const { return m_state == State::Settled; }
  /// Whether it shows results, which may be partial, as opposed to a message.
  bool hasPicture() const;
  /// Why it has no picture, once it is settled.
  const QString& problem() const { return m_problem; }

  /// The commands that print the same numbers, or nothing if there are none.
  virtual QString command() const = 0;
  /// What is drawn, with every digit.
  virtual Table data() const = 0;
  /// The line that says what the view is about.
  virtual QString caption() const;
  /// Whatever it shows outside its canvases, as HTML for an exported picture.
  virtual QString report() const;
  /// Those that matter to it.
  virtual Sections sections() const { return Input | Arithmetic | Strategies | Conditions; }
  /// Those whose conditions matter to it. None stands for all.
  virtual QStringList strategiesInUse() const { return setup().strategies; }
  /// What it takes for conditions that are not set, where that is not what a strategy would.
  virtual conditions ownDefaults() const { return {}; }
  virtual Scope scope() const { return Scope::Excerpt; }
  bool usesInput() const { return (sections() & Input) != 0; }
  /// Whether it shows one output's terms, which no command prints.
  bool showsExcerpt() const { return m_excerpt.has_value(); }

  /// The one that is maximised or was last used, or else the first that shows. It may be null.
  Plot* currentPlot() const;
  /// Has the current plot fill the view, or brings the rest back.
  void toggleMaximised();
  QList<LegendEntry> legendOf(const Plot& plot) const;

 protected:
  /// Changes whenever the work would give another result.
  virtual QString workKey() const { return command(); }
  /// Called on the UI thread; what it returns runs on another, and must reach the view only through
  /// `deliver`. Throws `error` to show a message instead.
  virtual Work work() = 0;
  /// From what was delivered, the options and the theme.
  virtual void draw() = 0;
  /// For the options whose defaults depend on the set-up.
  virtual void updateDefaults() {}
  /// For the controls that depend on the input.
  virtual void updateControls() {}

  /// From the work's thread: has `store` called on the UI thread, and then `draw`.
  void deliver(Task& task, std::function<void()> store);

  Session& session() const { return m_session; }
  const Setup& setup() const { return m_excerpt ? *m_excerpt : m_session.setup(); }
  /// With the commands' own choice of strategies where the side panel's would not do.
  Setup withOwnStrategies() const;
  /// Null while it is being read.
  std::shared_ptr<const Source> currentSource() const;
  /// Valid in `work` and `draw`, and while there is a picture.
  const Source& source() const { return *m_source; }
  /// Throws `error` for recorded results.
  const io::array& numbers() const;
  Theme theme() const { return Theme::of(palette()); }
  QString commandFor(const Setup& chosen, const QString& verb, const QStringList& more = {}) const;

  QString option(const QString& key) const;
  void setOption(const QString& key, const QString& value);
  void setDefault(const QString& key, const QString& value) { m_defaults[key] = value; }
  // Controls for options, in the row at the top. A choice defaults to its first.
  ChoiceBox* addChoice(const QString& label, const QString& key, const QList<Choice>& choices);
  TextField* addField(const QString& label, const QString& key, const QString& fallback, int width);
  void addPathField(const QString& label, const QString& key, const QString& placeholder,
                    PathField::Kind kind);
  /// Shown only for an input so large that a study leaves its slow parts out.
  void addThoroughChoice();
  bool isThorough() const { return !option("thorough").isEmpty(); }
  void addControl(const QString& label, QWidget* control);
  /// Gives it a share of the row's spare room.
  void stretchControl(QWidget* control, int share = 1);

  QVBoxLayout* body() const { return m_body; }
  Plot* makePlot(const QString& name);
  /// Above the plots, all of which it controls.
  Legend* addLegend();
  /// A few sentences below everything else.
  void setSummary(const QString& text);

  void changeEvent(QEvent* event) override;

 signals:
  void settled();
  /// An empty path asks the user for one.
  void openRequested(const QString& path);
  void plotMenuRequested(const QPoint& at);

 private:
  enum class State : std::uint8_t { Stale, Working, Settled };

  void start(const QString& key);
  void finish(Runner::Ending ending, const QString& problem);
  void redraw();
  void showMessage(const QString& text, bool isError);
  void settle(const QString& problem, bool isError = true);

  Session& m_session;
  QString m_title;
  QString m_question;
  QMap<QString, QString> m_defaults;
  QList<std::function<void()>> m_controlUpdates;

  std::shared_ptr<const Source> m_source;
  std::optional<Setup> m_excerpt;
  QString m_key;
  State m_state = State::Stale;
  bool m_delivered = false;
  QString m_problem;

  QHBoxLayout* m_controls;
  QStackedWidget* m_pages;
  QVBoxLayout* m_body;
  QLabel* m_summary;
  MessagePage* m_message;
  LargePlot* m_large;
  Legend* m_sharedLegend = nullptr;
  Plot* m_maximised = nullptr;
  QTimer* m_patience;
};

}  // namespace sumscope::gui
