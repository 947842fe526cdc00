#include "views/view.hpp"

#include <QBoxLayout>
#include <QEvent>
#include <QStackedWidget>
#include <QTimer>

#include "base/error.hpp"
#include "plot/large_plot.hpp"
#include "state/command_line.hpp"
#include "strings.hpp"
#include "study/effort.hpp"
#include "widgets/message_page.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

// The core's messages follow "error:", and so start in lower case. One may start with a file name.
QString asSentence(QString text) {
  const QString first = text.section(' ', 0, 0);
  const bool isWord = std::ranges::all_of(first, [](QChar c) { return c.isLetter(); });
  if (isWord && !text.isEmpty()) text[0] = text[0].toUpper();
  return text;
}

}  // namespace

View::View(Session& session, const QString& name, QString title, QString question)
    : m_session(session),
      m_title(std::move(title)),
      m_question(std::move(question)),
      m_controls(new QHBoxLayout),
      m_pages(new QStackedWidget),
      m_body(new QVBoxLayout),
      m_summary(plainLabel({}, "summary")),
      m_message(new MessagePage([&session] { session.undo(); })),
      m_large(new LargePlot([this] { toggleMaximised(); })),
      m_patience(new QTimer(this)) {
  setObjectName(name);
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);

  auto* picture = new QWidget;
  auto* pictureLayout = new QVBoxLayout(picture);
  pictureLayout->addLayout(m_body, 1);
  pictureLayout->addWidget(m_summary);
  m_summary->hide();
  m_summary->setContentsMargins(10, 4, 10, 8);
  m_summary->setWordWrap(true);
  m_summary->setTextInteractionFlags(Qt::TextSelectableByMouse);
  m_summary->setMinimumWidth(1);
  m_pages->addWidget(m_message);
  m_pages->addWidget(picture);
  m_pages->addWidget(m_large);
  connect(&m_large->plot(), &Plot::clicked, this,
          [this](int id) { emit m_maximised->clicked(id); });
  connect(&m_large->plot(), &Plot::menuRequested, this, &View::plotMenuRequested);
  m_pages->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  m_controls->addStretch();
  auto* layout = new QVBoxLayout(this);
  layout->addLayout(m_controls);
  layout->addWidget(m_pages, 1);
  for (QVBoxLayout* stack : {layout, pictureLayout, m_body}) {
    stack->setContentsMargins(0, 0, 0, 0);
    stack->setSpacing(0);
  }
  m_controls->setSpacing(6);

  // The last picture stays for a moment, so that a slider does not flicker, but never so long that
  // it could be taken for the new one.
  m_patience->setSingleShot(true);
  m_patience->setInterval(250);
  connect(m_patience, &QTimer::timeout, this, [this] { showMessage("Working…", false); });
}

bool View::hasPicture() const { return m_delivered && m_pages->currentIndex() != 0; }

std::shared_ptr<const Source> View::currentSource() const {
  const std::shared_ptr<const Source>& all = m_session.source();
  const bool narrows =
      scope() == Scope::Excerpt || (scope() == Scope::Selection && m_session.setup().output());
  return all && all->excerpt && narrows && usesInput() ? all->excerpt : all;
}

Setup View::withOwnStrategies() const {
  Setup chosen = setup();
  if (chosen.hasOwnOrders()) chosen.strategies.clear();
  if (chosen.isExcerpt && m_source && m_session.setup().chosenOperation().is_matrix())
    chosen.strategies = productStrategies(m_source->outline.info.type);
  return chosen;
}

void View::refresh() {
  m_excerpt.reset();
  const std::shared_ptr<const Source> current = currentSource();
  if (current != m_session.source()) m_excerpt = m_session.setup().excerpt();
  updateDefaults();
  for (const auto& update : std::as_const(m_controlUpdates)) update();
  if (!current) {
    m_state = State::Stale;
    m_delivered = false;
    if (!m_patience->isActive()) m_patience->start();
    return;
  }
  const bool sameSource = current == std::exchange(m_source, current);
  try {
    const bool canList = scope() == Scope::File && source().names.size() > 1;
    if (usesInput() && !source().problem.isEmpty() && !canList) {
      if (source().isPrompt) throw Prompt(source().problem.toStdString());
      throw error(source().problem.toStdString());
    }
    updateControls();
    const QString key = workKey();
    if (m_state == State::Stale || !sameSource || key != m_key) return start(key);
    if (hasPicture()) redraw();
  } catch (const error& failure) {
    m_session.runner().stop(Runner::Ending::Replaced);
    m_key.clear();
    settle(qs(failure.what()), dynamic_cast<const Prompt*>(&failure) == nullptr);
  }
}

void View::start(const QString& key) {
  Work needed = work();
  m_session.runner().start(
      std::move(needed),
      [this](Runner::Ending ending, const QString& problem) { finish(ending, problem); });
  m_key = key;
  m_state = State::Working;
  m_delivered = false;
  m_problem.clear();
  if (!m_patience->isActive()) m_patience->start();
}

void View::deliver(Task& task, std::function<void()> store) {
  task.post([this, store = std::move(store)] {
    store();
    m_patience->stop();
    if (!std::exchange(m_delivered, true)) {
      for (Plot* plot : findChildren<Plot*>()) plot->resetZoom();
    }
    redraw();
  });
}

void View::redraw() {
  m_pages->setCurrentIndex(m_maximised != nullptr ? 2 : 1);
  draw();
  if (m_maximised != nullptr) m_large->mirror(*m_maximised, legendOf(*m_maximised));
}

Plot* View::currentPlot() const {
  if (!hasPicture()) return nullptr;
  if (m_maximised != nullptr) return &m_large->plot();
  QList<Plot*> plots = findChildren<Plot*>();
  plots.removeIf(
      [this](const Plot* plot) { return !plot->isVisibleTo(this) || plot->chart().isEmpty(); });
  auto* focused = qobject_cast<Plot*>(focusWidget());
  return plots.contains(focused) ? focused : plots.value(0);
}

void View::toggleMaximised() {
  Plot* plot = currentPlot();
  if (plot == nullptr) throw error("this view shows no plot now");
  Plot* before = std::exchange(m_maximised, m_maximised != nullptr ? nullptr : plot);
  m_large->plot().resetZoom();
  redraw();
  (before != nullptr ? before : &m_large->plot())->setFocus();
}

QList<LegendEntry> View::legendOf(const Plot& plot) const {
  QList<LegendEntry> entries =
      m_sharedLegend != nullptr ? m_sharedLegend->entries() : QList<LegendEntry>();
  entries.removeIf([&](const LegendEntry& entry) {
    return entry.isSeries ? std::ranges::count(plot.chart().series, entry.label, &Series::name) == 0
                          : !plot.chart().usesKey;
  });
  return entries;
}

void View::finish(Runner::Ending ending, const QString& problem) {
  if (ending == Runner::Ending::Replaced) {
    m_state = State::Stale;
  } else if (ending == Runner::Ending::Stopped && !m_delivered) {
    settle("Stopped. F5 starts again.", false);
  } else {
    settle(problem);
    if (ending == Runner::Ending::Stopped)
      setSummary("Stopped, so this is partial. F5 starts again.");
  }
}

void View::settle(const QString& problem, bool isError) {
  m_patience->stop();
  m_state = State::Settled;
  m_problem = problem;
  if (!problem.isEmpty()) showMessage(asSentence(problem), isError);
  emit settled();
}

void View::showMessage(const QString& text, bool isError) {
  m_delivered = false;
  m_message->setMessage(text, isError, m_session.canUndo());
  m_pages->setCurrentIndex(0);
}

void View::changeEvent(QEvent* event) {
  // A view at the back may be out of step with the set-up, and is drawn when it comes forward.
  if (event->type() == QEvent::PaletteChange && isVisible() && hasPicture()) redraw();
  QWidget::changeEvent(event);
}

const io::array& View::numbers() const {
  if (!source().data) {
    throw Prompt(
        "this view needs the numbers themselves, and a file of results holds only their sums");
  }
  if (source().data->info.count == 0) throw Prompt("the input has no values. Their sum is 0.");
  return *source().data;
}

QString View::caption() const {
  const std::shared_ptr<const Source> current = currentSource();
  if (!current) return "Reading " + displayed(setup().inputWord()) + "…";
  const study::input_report& input = current->outline;
  if (!input.truth || input.has_arrays() || !current->problem.isEmpty())
    return current->description();
  return current->description() + "   ·   true " + qs(input.op.title()) + ' ' +
         qs(input.truth->text(input.truth_digits()));
}

QString View::report() const { return paragraphHtml(m_summary->text()); }

QString View::commandFor(const Setup& chosen, const QString& verb, const QStringList& more) const {
  if (!m_source || !source().data) return {};
  const bool selects = source().names.size() > 1 && chosen.readsTheSameAs(setup());
  return commandLine(chosen, selects ? source().names[source().chosen] : QString(), verb, more);
}

QString View::option(const QString& key) const {
  return setup().options.value(objectName() + '.' + key, m_defaults.value(key));
}

void View::setOption(const QString& key, const QString& value) {
  m_session.edit([&](Setup& next) {
    next.options[objectName() + '.' + key] = value;
    if (value.isEmpty()) next.options.remove(objectName() + '.' + key);
  });
}

void View::addControl(const QString& label, QWidget* control) {
  m_controls->setContentsMargins(10, 6, 10, 2);
  const auto append = [this](QWidget* widget) {
    m_controls->insertWidget(m_controls->count() - 1, widget);
  };
  if (!label.isEmpty()) {
    if (m_controls->count() > 1) m_controls->insertSpacing(m_controls->count() - 1, 8);
    append(plainLabel(label));
    control->setAccessibleName(label);
  }
  append(control);
}

ChoiceBox* View::addChoice(const QString& label, const QString& key, const QList<Choice>& choices) {
  if (!m_defaults.contains(key) && !choices.isEmpty()) setDefault(key, choices[0].value);
  auto* box =
      new ChoiceBox(key, choices, [this, key](const QString& value) { setOption(key, value); });
  box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  box->setMinimumWidth(60);
  box->setMaximumWidth(230);
  addControl(label, box);
  if (!choices.isEmpty()) m_controlUpdates << [this, box, key] { box->setValue(option(key)); };
  return box;
}

void View::addThoroughChoice() {
  ChoiceBox* box = addChoice({}, "thorough", {{"", "Quick"}, {"yes", "Thorough"}});
  box->setAccessibleName("Effort");
  m_controlUpdates << [this, box] {
    const std::shared_ptr<const Source> input = currentSource();
    box->setVisible(isThorough() ||
                    (input && input->data && input->data->info.count > study::max_values_in_full));
  };
}

TextField* View::addField(const QString& label, const QString& key, const QString& fallback,
                          int width) {
  setDefault(key, fallback);
  auto* field =
      new TextField(key, fallback, [this, key](const QString& value) { setOption(key, value); });
  field->setMaximumWidth(width);
  addControl(label, field);
  m_controlUpdates <<
      [this, field, key] { field->setValue(setup().options.value(objectName() + '.' + key)); };
  return field;
}

void View::addPathField(const QString& label, const QString& key, const QString& placeholder,
                        PathField::Kind kind) {
  auto* field = new PathField(key, placeholder, kind,
                              [this, key](const QString& path) { setOption(key, path); });
  addControl(label, field);
  stretchControl(field);
  m_controlUpdates << [this, field, key] { field->setValue(option(key)); };
}

void View::stretchControl(QWidget* control, int share) {
  m_controls->setStretchFactor(control, share);
}

Plot* View::makePlot(const QString& name) {
  auto* plot = new Plot(name, this);
  connect(plot, &Plot::menuRequested, this, &View::plotMenuRequested);
  return plot;
}

Legend* View::addLegend() {
  auto* legend = m_sharedLegend = new Legend;
  m_body->addWidget(legend);
  connect(legend, &Legend::hiddenChanged, this, [this](const QSet<QString>& names) {
    for (Plot* plot : findChildren<Plot*>()) plot->setHiddenSeries(names);
  });
  return legend;
}

void View::setSummary(const QString& text) {
  m_summary->setText(text);
  m_summary->setVisible(!text.isEmpty());
}

}  // namespace sumscope::gui
