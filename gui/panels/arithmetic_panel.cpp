#include <QCheckBox>

#include "base/number_text.hpp"
#include "panels/panels.hpp"
#include "strings.hpp"
#include "widgets/path_field.hpp"

namespace sumscope::gui {
namespace {

// The default has no flag.
QList<Choice> operationChoices() {
  QList<Choice> choices;
  for (const operation op : all_operations())
    choices.append({op == operation() ? "" : qs(op.name()),
                    op.is_matrix() ? "matrix product" : qs(op.title())});
  return choices;
}

QList<Choice> typeChoices(std::optional<dtype> automatic) {
  QList<Choice> choices{{"", automatic ? "auto: " + qs(name_of(*automatic)) : "auto"}};
  for (const dtype type : all_dtypes) choices << Choice{qs(name_of(type)), qs(name_of(type))};
  return choices;
}

class ArithmeticPanel : public QWidget {
 public:
  explicit ArithmeticPanel(Session& session)
      : m_session(session),
        m_form(compactForm(this)),
        m_op(new ChoiceBox("op", operationChoices(), flagSetter(session, "op"))),
        m_storage(new ChoiceBox(
            "storage", {},
            [this](const QString& type) { flagSetter(m_session, storageFlag())(type); })),
        m_accumulate(new ChoiceBox("accumulate", {}, flagSetter(session, "accumulate"))),
        m_result(new ChoiceBox("round-to", {}, flagSetter(session, "round-to"))),
        m_backend(new ChoiceBox("backend",
                                {{"", "auto: run, or simulate"},
                                 {"cpu", "cpu"},
                                 {"cuda", "cuda"},
                                 {"model", "model: simulate"}},
                                flagSetter(session, "backend"))) {
    m_form->addRow("Compute", m_op);
    addText("ddof", "ddof", "0");
    addText("window", "Window", "none");
    addText("by", "By key", "none, or a column");
    addSwitch("transposed", "Transpose the input");
    addPath("with", "With", "a file or gen:…");
    addText("with-select", "Its tensor", "if it has several");
    addSwitch("with-transposed", "Transpose that");
    addPath("bias", "Bias", "none");
    addText("bias-select", "Its tensor", "if it has several");
    const std::tuple<const char*, ChoiceBox*, const char*> types[] = {
        {"Storage", m_storage, "The type that holds the values"},
        {"Accumulate", m_accumulate,
         "The type of the partial sums. By default, a library or an all-reduce keeps its own"},
        {"Result", m_result, "The type that the sum is rounded to: by default the accumulator's"}};
    for (const auto& [title, box, tip] : types) {
      box->setToolTip(tip);
      m_form->addRow(title, box);
    }
    m_form->addRow("Backend", m_backend);
    for (QComboBox* box : findChildren<QComboBox*>())
      box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    follow(session, this, [this] { showSetup(); });
  }

 private:
  struct FlagRow {
    QString flag;
    QWidget* control;
    TextSink show;
  };

  void addText(const QString& flag, const QString& label, const QString& placeholder) {
    auto* field = new TextField(flag, placeholder, flagSetter(m_session, flag));
    m_form->addRow(label, field);
    m_rows << FlagRow{flag, field, [field](const QString& value) { field->setValue(value); }};
  }

  void addPath(const QString& flag, const QString& label, const QString& placeholder) {
    auto* field = new PathField(flag, placeholder, PathField::Files, flagSetter(m_session, flag));
    m_form->addRow(label, field);
    m_rows << FlagRow{flag, field, [field](const QString& value) { field->setValue(value); }};
  }

  void addSwitch(const QString& flag, const QString& label) {
    auto* box = new QCheckBox(label);
    box->setObjectName(flag);
    connect(box, &QCheckBox::clicked, this,
            [set = flagSetter(m_session, flag)](bool isOn) { set(isOn ? "yes" : ""); });
    m_form->addRow({}, box);
    m_rows << FlagRow{flag, box,
                      [box](const QString& value) { box->setChecked(!value.isEmpty()); }};
  }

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
    for (const FlagRow& each : std::as_const(m_rows)) m_form->setRowVisible(each.control, false);
    m_form->setRowVisible(m_backend, false);
  }

  void showWhatAutoChose(const Source& source) {
    const Setup& setup = m_session.setup();
    const std::optional<dtype> stored =
        source.data ? std::optional(source.data->info.type) : std::nullopt;
    const std::optional<dtype> usual =
        stored ? std::optional(default_accumulator(*stored)) : std::nullopt;
    const std::optional<dtype> chosen = parse_dtype(setup.flags.value("accumulate").toStdString());
    m_storage->setChoices(typeChoices(setup.flags.contains(storageFlag()) ? std::nullopt : stored));
    m_accumulate->setChoices(typeChoices(usual));
    m_result->setChoices(typeChoices(chosen ? chosen : usual));
  }

  void showSetup() {
    const Setup& setup = m_session.setup();
    const QMap<QString, QString>& flags = setup.flags;
    if (const auto& source = m_session.source()) {
      if (source->data) m_isText = source->data->info.source_type == "text";
      showWhatAutoChose(*source);
      setEnabled(!source->recording);
      if (source->recording) return showRecorded(source->recording->selected[0]);
    }
    const QString op = flags.value("op");
    m_op->setValue(op == "sum" ? QString() : op);
    for (const auto& [flag, control, show] : std::as_const(m_rows)) {
      show(flags.value(flag));
      // Each of these would only crowd the panel of a view that shows one sum.
      const bool isGroup = flag == "window" || flag == "by";
      const bool isAside =
          isGroup ? setup.view != "outputs" : flag == "bias-select" && !flags.contains("bias");
      m_form->setRowVisible(control, setup.applies(flag) && (!isAside || flags.contains(flag)));
    }
    m_storage->setValue(flags.value(storageFlag()));
    m_accumulate->setValue(flags.value("accumulate"));
    m_result->setValue(flags.value("round-to"));
    m_backend->setValue(flags.value("backend") == "auto" ? QString() : flags.value("backend"));
    m_form->setRowVisible(m_backend, true);
  }

  Session& m_session;
  QFormLayout* m_form;
  ChoiceBox* m_op;
  QList<FlagRow> m_rows;
  ChoiceBox* m_storage;
  ChoiceBox* m_accumulate;
  ChoiceBox* m_result;
  ChoiceBox* m_backend;
  bool m_isText = false;
};

}  // namespace

QWidget* makeArithmeticPanel(Session& session) { return new ArithmeticPanel(session); }

}  // namespace sumscope::gui
