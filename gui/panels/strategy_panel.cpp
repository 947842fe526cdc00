#include <QApplication>
#include <QEvent>
#include <QListWidget>
#include <QPainter>

#include "base/error.hpp"
#include "panels/panels.hpp"
#include "plot/theme.hpp"
#include "strings.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {
namespace {

QIcon markerIcon(const QString& name, const Theme& theme) {
  // Drawn large, so that it is sharp on any screen.
  constexpr int scale = 4;
  QPixmap pixmap(14 * scale, 14 * scale);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  drawMarker(painter, QPointF(7, 7) * scale, theme.strategy(name), 4 * scale, false, theme);
  painter.end();
  return pixmap;
}

class StrategyPanel : public QWidget {
 public:
  explicit StrategyPanel(Session& session)
      : m_session(session),
        m_list(new QListWidget),
        m_other(new QLineEdit),
        m_problem(plainLabel({}, "strategyProblem")) {
    m_list->setObjectName("strategies");
    m_list->setAccessibleName("Strategies");
    m_list->setSelectionMode(QAbstractItemView::NoSelection);
    m_list->setIconSize({14, 14});
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_list->setMinimumHeight(6 * fontMetrics().height());
    // The usual ones first, so that what is ticked is in view.
    for (const QString& name : Setup().strategies) addItem(name);
    for (const strategy& how : strategy::all()) addItem(qs(how.text()));
    connect(m_list, &QListWidget::itemChanged, this, [this] { readTicks(); });

    m_other->setObjectName("otherStrategy");
    m_other->setPlaceholderText("Add one, such as kahan:lanes=8");
    connect(m_other, &QLineEdit::returnPressed, this, [this] { addOther(); });
    connect(m_other, &QLineEdit::textEdited, m_problem, &QLabel::hide);
    m_problem->setWordWrap(true);
    m_problem->hide();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(3);
    layout->addWidget(m_list, 1);
    layout->addWidget(m_other);
    layout->addWidget(m_problem);
    follow(session, this, [this] { showSetup(); });
  }

 protected:
  void changeEvent(QEvent* event) override {
    if (event->type() == QEvent::PaletteChange) showSetup();
    QWidget::changeEvent(event);
  }

 private:
  QListWidgetItem* addItem(const QString& name) {
    if (const auto found = m_list->findItems(name, Qt::MatchExactly); !found.isEmpty())
      return found[0];
    const QSignalBlocker quiet(m_list);
    auto* item = new QListWidgetItem(name, m_list);
    item->setCheckState(Qt::Unchecked);
    item->setToolTip(plainTip(qs(strategy::parse(name.toStdString()).info().summary)));
    return item;
  }

  void addOther() {
    try {
      QListWidgetItem* item =
          addItem(qs(strategy::parse(m_other->text().trimmed().toStdString()).text()));
      m_other->clear();
      item->setCheckState(Qt::Checked);
      m_list->scrollToItem(item);
    } catch (const error& failure) {
      m_problem->setText(qs(failure.what()));
      m_problem->show();
    }
  }

  void readTicks() {
    m_session.edit([&](Setup& setup) {
      setup.strategies.clear();
      for (int i = 0; i < m_list->count(); ++i) {
        if (m_list->item(i)->checkState() == Qt::Checked)
          setup.strategies << m_list->item(i)->text();
      }
    });
  }

  void showSetup() {
    QStringList ticked = m_session.setup().strategies;
    for (const QString& name : std::as_const(ticked)) addItem(name);
    if (const auto& source = m_session.source(); source && source->recording) {
      ticked.clear();
      for (const Row& row : source->recording->selected) ticked << qs(row.kernel);
      ticked.removeDuplicates();
    }
    const QSignalBlocker quiet(m_list);
    const Theme theme = Theme::of(QApplication::palette());
    const bool recolours = std::exchange(m_dark, theme.dark) != theme.dark;
    for (int i = 0; i < m_list->count(); ++i) {
      QListWidgetItem* item = m_list->item(i);
      item->setCheckState(ticked.contains(item->text()) ? Qt::Checked : Qt::Unchecked);
      if (recolours || item->icon().isNull()) item->setIcon(markerIcon(item->text(), theme));
    }
    if (m_session.source()) setEnabled(!m_session.source()->recording);
  }

  Session& m_session;
  QListWidget* m_list;
  QLineEdit* m_other;
  QLabel* m_problem;
  bool m_dark = false;
};

}  // namespace

QWidget* makeStrategyPanel(Session& session) { return new StrategyPanel(session); }

}  // namespace sumscope::gui
