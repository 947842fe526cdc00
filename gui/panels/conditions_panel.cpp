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
        m_reset(new QPushButton("Reset all")),
        m_problem(plainLabel({}, "conditionProblem")) {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setVerticalSpacing(3);
    for (const condition_info& info : all_conditions()) {
      const QString name = qs(info.name);
      auto* field = new TextField(name, defaultOf(info.id),
                                  [this, c = info.id](const QString& text) { set(c, text); });
      field->setToolTip(plainTip(qs(info.meaning)));
      field->setAccessibleName(name);
      field->setMinimumWidth(40);
      field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
      const int place = static_cast<int>(m_fields.size());
      grid->addWidget(plainLabel(name), place / 2, place % 2 * 2);
      grid->addWidget(field, place / 2, place % 2 * 2 + 1);
      m_fields << field;
    }
    for (const int column : {1, 3}) grid->setColumnStretch(column, 1);
    const int lastRow = grid->rowCount() - 1;
    grid->addWidget(m_reset, lastRow, 2, 1, 2);
    grid->addWidget(m_problem, lastRow + 1, 0, 1, 4);
    m_problem->setWordWrap(true);
    m_problem->hide();
    m_reset->setObjectName("resetConditions");
    connect(m_reset, &QPushButton::clicked, this,
            [this] { m_session.edit([](Setup& setup) { setup.at = {}; }); });
    follow(session, this, [this] { showSetup(); });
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
    m_reset->setEnabled(!at.given().empty());
  }

  Session& m_session;
  QList<TextField*> m_fields;
  QPushButton* m_reset;
  QLabel* m_problem;
};

}  // namespace

QWidget* makeConditionsPanel(Session& session) { return new ConditionsPanel(session); }

}  // namespace sumscope::gui
