#include <QCommandLinkButton>
#include <QFileInfo>
#include <QGridLayout>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QSettings>

#include "plot/canvas.hpp"
#include "state/examples.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

QLabel* heading(const QString& text) {
  QLabel* label = plainLabel(text);
  label->setFont(boldFont(label->font()));
  return label;
}

class StartView : public View {
 public:
  explicit StartView(Session& session)
      : View(session, "start", "Start", "Where do I begin?"),
        m_recent(new QListWidget),
        m_restore(new QPushButton("Restore the last set-up")) {
    auto* grid = new QGridLayout;
    grid->setContentsMargins(20, 8, 20, 16);
    grid->setHorizontalSpacing(20);
    grid->addLayout(questions(), 0, 0, 1, 3);
    grid->setRowMinimumHeight(1, 10);
    addOwnNumbers(*grid);
    addExamples(*grid);
    addFiles(*grid);
    for (const int column : {0, 1, 2}) grid->setColumnStretch(column, 1);
    grid->setRowStretch(3, 1);
    body()->addLayout(grid, 1);
  }

  Sections sections() const override { return {}; }
  QString caption() const override {
    return "The same numbers can give different sums. See how wrong one is, what changes it, and "
           "what each cure costs.";
  }
  QString command() const override { return {}; }
  Table data() const override { return {}; }

 protected:
  Work work() override {
    return [this](Task& task) { deliver(task, [] {}); };
  }

  void draw() override {
    m_recent->clear();
    for (const QString& path : QSettings().value("recent").toStringList()) {
      auto* item = new QListWidgetItem(displayed(QFileInfo(path).fileName()), m_recent);
      item->setData(Qt::UserRole, path);
      item->setToolTip(plainTip(displayed(path)));
    }
    m_restore->setVisible(QFileInfo::exists(lastSetupPath()));
  }

 private:
  QLayout* questions() {
    auto* row = new QHBoxLayout;
    for (const ViewGroup& group : viewGroups().mid(1)) {
      auto* button = new QCommandLinkButton(group.question, group.summary);
      button->setObjectName("ask " + group.views[0]);
      button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
      button->setFixedHeight(6 * fontMetrics().height());
      connect(button, &QPushButton::clicked, this, [this, view = group.views[0]] {
        session().edit([&](Setup& next) { next.view = view; });
      });
      row->addWidget(button, 1);
    }
    return row;
  }

  void addOwnNumbers(QGridLayout& grid) {
    auto* numbers = new QPlainTextEdit;
    numbers->setObjectName("ownNumbers");
    numbers->setAccessibleName("Your own numbers");
    numbers->setFont(fixedFont(font()));
    numbers->setTabChangesFocus(true);
    numbers->setPlaceholderText("Type or paste a list or a table, such as 1e16 1 -1e16");
    auto* buttons = new QHBoxLayout;
    for (const auto& [text, opens] :
         {std::pair("Sum them", ""), {"Trace each addition", "trace"}}) {
      auto* button = new QPushButton(text);
      button->setObjectName(QString("own ") + opens);
      button->setEnabled(false);
      connect(numbers, &QPlainTextEdit::textChanged, button,
              [=] { button->setEnabled(!numbers->document()->isEmpty()); });
      connect(button, &QPushButton::clicked, this, [this, numbers, view = QString(opens)] {
        Setup next;
        next.origin = Setup::Origin::Pasted;
        next.pasted = numbers->toPlainText();
        next.view = view;
        session().apply(next);
      });
      buttons->addWidget(button);
    }
    grid.addWidget(heading("Your own numbers"), 2, 0);
    grid.addWidget(numbers, 3, 0);
    grid.addLayout(buttons, 4, 0);
  }

  void addExamples(QGridLayout& grid) {
    auto* list = new QListWidget;
    list->setObjectName("exampleList");
    list->setAccessibleName("Examples");
    for (const Example& example : examples())
      (new QListWidgetItem(example.title, list))->setToolTip(plainTip(example.setup.note));
    onChoice(list, [this, list](const QListWidgetItem* item) {
      session().apply(examples()[list->row(item)].setup);
    });
    grid.addWidget(heading("Examples"), 2, 1);
    grid.addWidget(list, 3, 1, 2, 1);
  }

  void addFiles(QGridLayout& grid) {
    m_recent->setObjectName("recentList");
    m_recent->setAccessibleName("Recent files");
    onChoice(m_recent, [this](const QListWidgetItem* item) {
      emit openRequested(item->data(Qt::UserRole).toString());
    });
    auto* open = new QPushButton("Open a file…");
    connect(open, &QPushButton::clicked, this, [this] { emit openRequested({}); });
    m_restore->setObjectName("restore");
    connect(m_restore, &QPushButton::clicked, this,
            [this] { emit openRequested(lastSetupPath()); });
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(open);
    buttons->addWidget(m_restore);
    grid.addWidget(heading("Recent files"), 2, 2);
    grid.addWidget(m_recent, 3, 2);
    grid.addLayout(buttons, 4, 2);
  }

  void onChoice(QListWidget* list, const std::function<void(const QListWidgetItem*)>& use) {
    list->setSpacing(1);
    for (const auto signal : {&QListWidget::itemClicked, &QListWidget::itemActivated})
      connect(list, signal, this, use);
  }

  QListWidget* m_recent;
  QPushButton* m_restore;
};

}  // namespace

View* makeStartView(Session& session) { return new StartView(session); }

}  // namespace sumscope::gui
