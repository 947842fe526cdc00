#include "base/number_text.hpp"
#include "panels/panels.hpp"
#include "strings.hpp"
#include "widgets/path_field.hpp"

namespace sumscope::gui {
namespace {

// The default has no flag.
QList<Choice> operationChoices() {
  QList<Choice> choices;
  for (const operation op : all_operations()) {
    if (op.per_slice()) choices.append({op == operation() ? "" : qs(op.name()), qs(op.title())});
  }
  return choices;
}

QList<Choice> typeChoices(const QString& automatic) {
  QList<Choice> choices{{"", automatic}};
  for (const dtype type : all_dtypes) choices << Choice{qs(name_of(type)), qs(name_of(type))};
  return choices;
}

class ArithmeticPanel : public QWidget {
 public:
  explicit ArithmeticPanel(Session& session)
      : m_session(session),
        m_form(compactForm(this)),
        m_op(new ChoiceBox("op", operationChoices(), flagSetter(session, "op"))),
        m_ddof(new TextField("ddof", "0", flagSetter(session, "ddof"))),
        m_with(new PathField("with", "a file or gen:…", PathField::Files,
                             flagSetter(session, "with"))),
        m_withSelect(
            new TextField("with-select", "if it has several", flagSetter(session, "with-select"))),
        m_storage(new ChoiceBox(
            "storage", typeChoices("auto"),
            [this](const QString& type) { flagSetter(m_session, storageFlag())(type); })),
        m_accumulate(
            new ChoiceBox("accumulate", typeChoices("auto"), flagSetter(session, "accumulate"))),
        m_result(new ChoiceBox("round-to", typeChoices("auto"), flagSetter(session, "round-to"))),
        m_backend(new ChoiceBox(
            "backend",
            {{"", "auto"}, {"cpu", "cpu"}, {"cuda", "cuda"}, {"model", "model: simulate"}},
            flagSetter(session, "backend"))) {
    m_form->addRow("Compute", m_op);
    m_form->addRow("ddof", m_ddof);
    m_form->addRow("With", m_with);
    m_form->addRow("Its tensor", m_withSelect);

    auto* types = new QGridLayout;
    types->setVerticalSpacing(1);
    const std::tuple<const char*, ChoiceBox*, const char*> columns[] = {
        {"Storage", m_storage, "The type that holds the values"},
        {"Accumulate", m_accumulate,
         "The type of the partial sums: by default f32 for 16-bit values, and otherwise theirs"},
        {"Result", m_result, "The type that the sum is rounded to: by default the accumulator's"}};
    int column = 0;
    for (const auto& [title, box, tip] : columns) {
      box->setToolTip(tip);
      box->setAccessibleName(title);
      types->addWidget(plainLabel(title), 0, column);
      types->addWidget(box, 1, column);
      types->setColumnStretch(column++, 1);
    }
    m_form->addRow(types);
    m_form->addRow("Backend", m_backend);
    follow(session, this, [this] { showSetup(); });
  }

 private:
  /// Text and generators make their values straight in the type; a binary file's are rounded to it.
  QString storageFlag() const {
    const Setup& setup = m_session.setup();
    const bool declares = setup.origin != Setup::Origin::File || m_isText;
    return declares && !setup.flags.contains("convert") ? "dtype" : "convert";
  }

  void showRecorded(const Row& row) {
    m_op->setValue(row.op == "sum" ? QString() : qs(row.op));
    m_storage->setValue(qs(name_of(row.type)));
    m_accumulate->setValue(row.accumulate ? qs(name_of(*row.accumulate)) : QString());
    m_result->setValue(row.round_to ? qs(name_of(*row.round_to)) : QString());
    for (QWidget* extra : std::initializer_list<QWidget*>{m_ddof, m_with, m_withSelect, m_backend})
      m_form->setRowVisible(extra, false);
  }

  void showSetup() {
    const Setup& setup = m_session.setup();
    const QMap<QString, QString>& flags = setup.flags;
    if (const auto& source = m_session.source()) {
      if (source->data) m_isText = source->data->info.source_type == "text";
      setEnabled(!source->recording);
      if (source->recording) return showRecorded(source->recording->selected[0]);
    }
    const QString op = flags.value("op");
    m_op->setValue(op == "sum" ? QString() : op);
    m_ddof->setValue(flags.value("ddof"));
    m_with->setValue(flags.value("with"));
    m_form->setRowVisible(m_ddof, setup.applies("ddof"));
    m_withSelect->setValue(flags.value("with-select"));
    m_form->setRowVisible(m_with, setup.applies("with"));
    m_form->setRowVisible(m_withSelect, setup.applies("with-select"));
    m_storage->setValue(flags.value(storageFlag()));
    m_accumulate->setValue(flags.value("accumulate"));
    m_result->setValue(flags.value("round-to"));
    m_backend->setValue(flags.value("backend") == "auto" ? QString() : flags.value("backend"));
    m_form->setRowVisible(m_backend, true);
  }

  Session& m_session;
  QFormLayout* m_form;
  ChoiceBox* m_op;
  TextField* m_ddof;
  PathField* m_with;
  TextField* m_withSelect;
  ChoiceBox* m_storage;
  ChoiceBox* m_accumulate;
  ChoiceBox* m_result;
  ChoiceBox* m_backend;
  bool m_isText = false;
};

}  // namespace

QWidget* makeArithmeticPanel(Session& session) { return new ArithmeticPanel(session); }

}  // namespace sumscope::gui
