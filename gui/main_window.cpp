#include "main_window.hpp"

#include <QDragEnterEvent>
#include <QFileDialog>
#include <QMenu>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabBar>
#include <QToolButton>

#include "base/error.hpp"
#include "panels/navigator.hpp"
#include "panels/side_panel.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "views/views.hpp"
#include "widgets/banner.hpp"

namespace sumscope::gui {

MainWindow::MainWindow()
    : m_views(makeViews(m_session)),
      m_pages(new QStackedWidget),
      m_navigator(new Navigator(m_views,
                                [this](const QString& name) {
                                  m_session.edit([&](Setup& setup) { setup.view = name; });
                                })),
      m_side(new SidePanel(m_session, [this] { askToOpen(); })),
      m_caption(new ElidedLabel("caption")),
      m_note(new Banner("note", false)),
      m_problem(new Banner("problem", true)) {
  setAcceptDrops(true);
  for (View* view : std::as_const(m_views)) {
    m_pages->addWidget(view);
    connect(view, &View::settled, this, &MainWindow::settled);
    connect(view, &View::openRequested, this,
            [this](const QString& path) { path.isEmpty() ? askToOpen() : open(path); });
    connect(view, &View::plotMenuRequested, this,
            [this](const QPoint& at) { findChild<QMenu*>("plotMenu")->popup(at); });
  }
  auto* wholeAgain = new QPushButton("Back to all the outputs");
  m_wholeAgain = wholeAgain;
  wholeAgain->setObjectName("allOutputs");
  connect(wholeAgain, &QPushButton::clicked, this, [this] {
    m_session.edit([](Setup& setup) {
      setup.options.remove("output");
      setup.view = "outputs";
    });
  });
  connect(m_note, &Banner::dismissed, this,
          [this] { m_session.edit([](Setup& setup) { setup.note.clear(); }); });
  m_caption->setContentsMargins(6, 5, 6, 5);

  auto* right = new QWidget;
  auto* layout = new QVBoxLayout(right);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  for (QWidget* part : std::initializer_list<QWidget*>{m_problem, m_note}) layout->addWidget(part);
  auto* subject = new QHBoxLayout;
  subject->addWidget(m_caption, 1);
  subject->addWidget(m_wholeAgain);
  layout->addLayout(subject);
  layout->addWidget(m_pages, 1);
  auto* split = new QSplitter;
  split->addWidget(m_side);
  split->addWidget(right);
  split->setCollapsible(1, false);
  split->setStretchFactor(1, 1);
  split->setSizes({split->widget(0)->minimumWidth(), 1000});
  auto* central = new QWidget;
  auto* rows = new QVBoxLayout(central);
  rows->setContentsMargins(0, 0, 0, 0);
  rows->setSpacing(0);
  rows->addWidget(m_navigator);
  rows->addWidget(split, 1);
  setCentralWidget(central);
  // A file that is dropped on a text field is still meant to be opened.
  for (QWidget* child : findChildren<QWidget*>()) child->setAcceptDrops(false);

  addProgress();
  follow(m_session, this, [this] { refresh(); });
  addMenus(*this);
  m_pages->setFocus();
  resize(1280, 720);
}

// The widgets refer to the session, which would otherwise go first.
MainWindow::~MainWindow() {
  m_session.runner().shutDown({});
  m_session.blockSignals(true);
  for (QTabBar* bar : findChildren<QTabBar*>()) bar->blockSignals(true);
  for (QLineEdit* field : findChildren<QLineEdit*>()) field->blockSignals(true);
  delete takeCentralWidget();
}

View& MainWindow::currentView() const { return *m_views[m_pages->currentIndex()]; }

void MainWindow::addProgress() {
  auto* activity = new ElidedLabel("activity");
  activity->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  auto* bar = new QProgressBar;
  bar->setTextVisible(false);
  bar->setFixedSize(160, fontMetrics().height() - 3);
  auto* stop = new QToolButton;
  stop->setObjectName("stop");
  stop->setText("Stop");
  stop->setAutoRaise(true);
  stop->setFixedHeight(fontMetrics().height() + 2);
  statusBar()->setSizeGripEnabled(false);
  statusBar()->addPermanentWidget(activity, 1);
  statusBar()->addPermanentWidget(bar);
  statusBar()->addPermanentWidget(stop);

  Runner& runner = m_session.runner();
  const auto showBusy = [=](bool busy) {
    bar->setRange(0, 0);
    activity->clear();
    for (QWidget* part : std::initializer_list<QWidget*>{activity, bar, stop})
      part->setVisible(busy);
  };
  showBusy(false);
  connect(&runner, &Runner::busyChanged, this, showBusy);
  connect(&runner, &Runner::progressed, this, [=](const QString& text, double fraction) {
    constexpr int steps = 1000;
    activity->setFullText(text);
    bar->setMaximum(fraction < 0 ? 0 : steps);
    bar->setValue(static_cast<int>(std::max(fraction, 0.0) * steps));
  });
  connect(stop, &QToolButton::clicked, this, [&runner] { runner.stop(); });
}

void MainWindow::refresh() {
  const Setup& setup = m_session.setup();
  const auto wanted = std::ranges::find(m_views, setup.view, &View::objectName);
  m_pages->setCurrentWidget(wanted != m_views.end() ? *wanted : m_views[0]);
  m_navigator->setCurrent(currentView());
  m_note->setText(setup.note);
  const bool isFile = setup.origin == Setup::Origin::File && !setup.path.isEmpty();
  // `[*]` in a title is Qt's mark for unsaved changes, and doubling it escapes it.
  setWindowTitle(isFile ? displayed(QFileInfo(setup.path).fileName()).replace("[*]", "[*][*]") +
                              " — sumscope"
                        : "sumscope");
  View& view = currentView();
  view.refresh();
  m_side->showFor(view);
  m_wholeAgain->setVisible(view.showsExcerpt());
  const bool isAlone = view.showsExcerpt() && m_session.setup().hasOwnOrders();
  m_caption->setFullText((isAlone ? "One output's terms, taken alone: " : "") + view.caption());
}

bool MainWindow::attempt(const std::function<void()>& action) {
  m_problem->setText({});
  try {
    action();
    return true;
  } catch (const error& failure) {
    m_problem->setText(qs(failure.what()));
    return false;
  }
}

void MainWindow::open(const QString& path) {
  const bool worked = attempt([&] {
    const Setup before = m_session.setup();
    const Setup next = setupForFile(path, before);
    m_session.apply(next);
    // The file may have changed since.
    if (next.readsTheSameAs(before)) m_session.reload();
  });
  if (worked && QFileInfo::exists(path) && path != lastSetupPath())
    emit opened(QFileInfo(path).absoluteFilePath());
}

void MainWindow::askToOpen() {
  const QString path = QFileDialog::getOpenFileName(this, "Open numbers, results or a set-up",
                                                    QFileInfo(m_session.setup().path).path());
  if (!path.isEmpty()) open(path);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls() || event->mimeData()->hasText()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  // A move would have the file manager delete the file.
  event->setDropAction(Qt::CopyAction);
  event->accept();
  takeData(*this, *event->mimeData());
}

void takeData(MainWindow& window, const QMimeData& data) {
  const QList<QUrl> urls = data.urls();
  if (urls.size() == 2 && std::ranges::all_of(urls, &QUrl::isLocalFile)) {
    Session& session = window.session();
    return session.apply(
        setupForPair(urls[0].toLocalFile(), urls[1].toLocalFile(), session.setup()));
  }
  if (!urls.isEmpty() && urls[0].isLocalFile()) return window.open(urls[0].toLocalFile());
  window.attempt([&] {
    if (!urls.isEmpty()) throw error("only files on this machine can be opened");
    if (data.text().trimmed().isEmpty()) throw error("there is no text to take numbers from");
    window.session().edit([&](Setup& setup) {
      if (setup.origin != Setup::Origin::Pasted) setup.setOrigin(Setup::Origin::Pasted);
      setup.setFlag("select", {});
      setup.pasted = data.text();
      if (!window.currentView().usesInput()) setup.view.clear();
    });
  });
}

}  // namespace sumscope::gui
