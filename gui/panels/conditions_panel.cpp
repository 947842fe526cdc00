#include <QPushButton>

#include "base/error.hpp"
#include "panels/panels.hpp"
#include "strings.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {
namespace {

class ConditionsPanel : public QWidget {
 public:
  explicit ConditionsPanel(Session& session)
      : m_session(session),
        m_grid(new QGridLayout),
        m_reset(new QPushButton("Reset all")),
        m_problem(plainLabel({}, "conditionProblem")) {
    for (const condition_info& info : all_conditions()) {
      auto* field = new TextField(qs(info.name), {},
                                  [this, c = info.id](const QString& text) { set(c, text); });
      field->setToolTip(plainTip(qs(info.name) + ": " + qs(info.meaning)));
      field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
      field->setParent(this);
      m_labels.emplace_back(new QLabel(labelOf(info.id), this))->setBuddy(field);
      m_fields << field;
      m_defaults << defaultOf(info.id);
    }
    m_grid->setVerticalSpacing(3);
    m_grid->setHorizontalSpacing(4);
    for (const int column : {1, 3}) m_grid->setColumnStretch(column, 1);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->addLayout(m_grid);
    rows->addWidget(m_reset);
    rows->addWidget(m_problem);
    m_problem->setWordWrap(true);
    m_problem->hide();
    m_reset->setObjectName("resetConditions");
    connect(m_reset, &QPushButton::clicked, this,
            [this] { m_session.edit([](Setup& setup) { setup.at = {}; }); });
    follow(session, this, [this] { showSetup(); });
  }

  void showOnly(condition_set heeded, const conditions& defaults) {
    int place = 0;
    for (const condition_info& info : all_conditions()) {
      const bool shows = heeded.contains(info.id) || m_session.setup().at.has(info.id);
      const auto i = static_cast<int>(info.id);
      m_fields[i]->setPlaceholderText(defaults.has(info.id) ? QString::number(defaults[info.id])
                                                            : m_defaults[i]);
      for (QWidget* part : std::initializer_list<QWidget*>{m_labels[i], m_fields[i]}) {
        m_grid->removeWidget(part);
        if (shows) m_grid->addWidget(part, place / 4, place % 4);
        part->setVisible(shows);
        place += shows ? 1 : 0;
      }
    }
  }

 private:
  /// What a strategy that depends on it takes when it is not set.
  static QString defaultOf(condition c) {
    choices simulated;
    simulated.where = backend::model;
    for (const strategy& how : strategy::all()) {
      const conditions at = make_plan(how, dtype::f32, simulated).at;
      if (at.has(c)) return QString::number(at[c]);
    }
    return "0";
  }

  void set(condition c, const QString& text) {
    m_problem->hide();
    try {
      m_session.edit([&](Setup& setup) {
        setup.at = without(setup.at, {c});
        if (text.trimmed().isEmpty()) return;
        setup.at.set(c, conditions::parse(std::string(name_of(c)) + '=' + text.toStdString())[c]);
      });
    } catch (const error& failure) {
      m_problem->setText(qs(failure.what()));
      m_problem->show();
    }
  }

  void showSetup() {
    const conditions& at = m_session.setup().at;
    m_problem->hide();
    for (const condition_info& info : all_conditions()) {
      m_fields[static_cast<int>(info.id)]->setValue(at.has(info.id) ? QString::number(at[info.id])
                                                                    : QString());
    }
    m_reset->setVisible(!at.given().empty());
  }

  Session& m_session;
  QGridLayout* m_grid;
  QList<QLabel*> m_labels;
  QList<TextField*> m_fields;
  QStringList m_defaults;
  QPushButton* m_reset;
  QLabel* m_problem;
};

}  // namespace

QString labelOf(condition c) {
  switch (c) {
    case condition::simd: return "SIMD bits";
    case condition::offset: return "Offset";
    case condition::threads: return "Threads";
    case condition::ranks: return "Ranks";
    case condition::grid: return "GPU blocks";
    case condition::block: return "Block size";
    case condition::sms: return "GPU SMs";
    case condition::run: return "Run";
    default: return "Data order";
  }
}

void showConditions(QWidget& panel, condition_set heeded, const conditions& defaults) {
  static_cast<ConditionsPanel&>(panel).showOnly(heeded, defaults);
}

QWidget* makeConditionsPanel(Session& session) { return new ConditionsPanel(session); }

}  // namespace sumscope::gui
