#include <QFileInfo>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QTabBar>
#include <QTimer>
#include <QToolButton>

#include "panels/panels.hpp"
#include "plot/canvas.hpp"
#include "strings.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {
namespace {

// A text editor takes seconds to lay out more.
constexpr qsizetype maxEdited = 200'000;

/// The flags that a message about an unclear file asks for.
QWidget* makeReadingOptions(Session& session) {
  auto* options = new QWidget;
  QFormLayout* form = compactForm(options);
  const std::pair<const char*, const char*> fields[] = {
      {"format", "npy, text, raw, …"},   {"dtype", "f32, bf16, i16, …"},
      {"missing", "-999, nan, …"},       {"encoding", "UTF-8"},
      {"skip", "leading lines"},         {"delimiter", "detected"},
      {"decimal", "detected"},           {"thousands", "none"},
      {"totals", "keep, drop or lines"}, {"comment", "#, % or //"}};
  for (const auto& [name, hint] : fields) {
    auto* field = new TextField(name, hint, flagSetter(session, name));
    form->addRow(QString("--") + name, field);
    follow(session, field, [&session, field] {
      field->setValue(session.setup().flags.value(field->objectName()));
    });
  }
  auto* header = new ChoiceBox("header", {{"", "detected"}, {"yes", "yes"}, {"no", "no"}},
                               flagSetter(session, "header"));
  form->addRow("--header", header);
  follow(session, header,
         [&session, header] { header->setValue(session.setup().flags.value("header")); });
  return options;
}

class InputPanel : public QWidget {
 public:
  InputPanel(Session& session, const std::function<void()>& open)
      : m_session(session),
        m_origins(new QTabBar),
        m_file(new QWidget),
        m_fileName(new ElidedLabel("fileName")),
        m_generator(makeGeneratorPanel(session)),
        m_pasted(new QPlainTextEdit),
        m_pause(new QTimer(this)),
        m_names(new ChoiceBox("select", {}, [this](const QString& name) { choose(name); })),
        m_fullName(plainLabel({}, "fullName")),
        m_axis(new ChoiceBox("axis", {}, flagSetter(session, "axis"))),
        m_more(new QToolButton),
        m_reading(makeReadingOptions(session)),
        m_form(compactForm(this)) {
    m_origins->setObjectName("origin");
    m_origins->setDrawBase(false);
    for (const char* title : {"File", "Generator", "Paste"}) m_origins->addTab(title);
    connect(m_origins, &QTabBar::currentChanged, this, [this](int index) {
      m_session.edit([&](Setup& setup) { setup.setOrigin(static_cast<Setup::Origin>(index)); });
    });

    auto* openButton = new QPushButton("Open…");
    connect(openButton, &QPushButton::clicked, this, open);
    auto* fileRow = new QHBoxLayout(m_file);
    fileRow->setContentsMargins(0, 0, 0, 0);
    fileRow->addWidget(m_fileName, 1);
    fileRow->addWidget(openButton);

    m_pasted->setObjectName("pasted");
    m_pasted->setFont(fixedFont(font()));
    m_pasted->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_pasted->setTabChangesFocus(true);
    m_pasted->setFixedHeight(5 * fontMetrics().height() + 12);
    m_pause->setSingleShot(true);
    m_pause->setInterval(200);
    connect(m_pasted, &QPlainTextEdit::textChanged, m_pause, qOverload<>(&QTimer::start));
    connect(m_pause, &QTimer::timeout, this, [this] {
      m_shownText = m_pasted->toPlainText();
      m_session.edit([&](Setup& setup) { setup.pasted = m_shownText; });
    });

    m_more->setText("Reading options");
    m_more->setObjectName("readingOptions");
    m_more->setCheckable(true);
    m_more->setAutoRaise(true);
    m_more->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    m_more->setIconSize({8, 8});
    connect(m_more, &QToolButton::toggled, this, [this] { showSetup(); });
    for (QComboBox* box : {m_names, m_axis})
      box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    for (QWidget* wide : std::initializer_list<QWidget*>{m_origins, m_file, m_generator, m_pasted})
      m_form->addRow(wide);
    m_form->addRow("Tensor", m_names);
    m_fullName->setMinimumWidth(1);
    m_form->addRow(m_fullName);
    m_form->addRow("Axis", m_axis);
    m_form->addRow(m_more);
    m_form->addRow(m_reading);
    follow(session, this, [this] {
      showSetup();
      if (m_session.source()) showSource(*m_session.source());
    });
  }

 private:
  void choose(const QString& name) {
    m_session.edit([&](Setup& setup) {
      setup.setFlag("select", name);
      // The next tensor may have fewer.
      setup.setFlag("axis", {});
    });
  }

  void showSetup() {
    const Setup& setup = m_session.setup();
    const QSignalBlocker quietTabs(m_origins);
    m_origins->setCurrentIndex(static_cast<int>(setup.origin));
    const bool isGenerated = setup.origin == Setup::Origin::Generator;
    m_form->setRowVisible(m_file, setup.origin == Setup::Origin::File);
    m_form->setRowVisible(m_generator, isGenerated);
    m_form->setRowVisible(m_pasted, setup.origin == Setup::Origin::Pasted);
    m_form->setRowVisible(m_more, !isGenerated);
    m_more->setArrowType(m_more->isChecked() ? Qt::DownArrow : Qt::RightArrow);
    m_form->setRowVisible(m_reading, !isGenerated && m_more->isChecked());
    m_fileName->setFullText(setup.path.isEmpty() ? "No file"
                                                 : displayed(QFileInfo(setup.path).fileName()));
    m_fileName->setToolTip(plainTip(displayed(setup.path)));

    const bool isEditable = setup.pasted.size() <= maxEdited;
    m_pasted->setPlaceholderText(isEditable
                                     ? "Numbers, a list or a table"
                                     : "Too long to edit here. Paste or type to replace it.");
    if (setup.pasted == m_shownText) return;
    const QSignalBlocker quietText(m_pasted);
    m_pause->stop();
    m_shownText = setup.pasted;
    m_pasted->setPlainText(isEditable ? setup.pasted : QString());
  }

  void showSource(const Source& source) {
    QList<Choice> names;
    for (const QString& name : source.names) names << Choice{name, displayed(name)};
    m_names->setChoices(names);
    m_names->setCurrentIndex(static_cast<int>(source.chosen));
    const bool isText = source.data && source.data->info.source_type == "text";
    static_cast<QLabel*>(m_form->labelForField(m_names))
        ->setText(source.recording ? "Input"
                  : isText         ? "Column"
                                   : "Tensor");
    const bool choosesOne = names.size() > 1 && m_session.setup().view != "tensors";
    m_form->setRowVisible(m_names, choosesOne);
    // In lines that end at a separator, where there is one.
    m_fullName->setText(m_names->currentText()
                            .replace(QRegularExpression("(.{1,32}$|.{12,31}[./_]|.{32})"), "\\1\n")
                            .trimmed());
    constexpr int fitsInTheBox = 22;
    m_form->setRowVisible(m_fullName, choosesOne && m_names->currentText().size() > fitsInTheBox);

    QList<Choice> axes{{"", "none: all the values"}};
    const std::vector<std::uint64_t> shape =
        source.asRead ? source.asRead->info.shape : std::vector<std::uint64_t>();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      axes << Choice{QString::number(axis), QString("%1, of length %2").arg(axis).arg(shape[axis])};
    }
    const QString chosen = m_session.setup().flags.value("axis");
    m_axis->setChoices(axes);
    m_axis->setValue(chosen);
    m_form->setRowVisible(
        m_axis, m_session.setup().applies("axis") && (shape.size() > 1 || !chosen.isEmpty()));
    // A message that names a flag should find it in view.
    if (!source.asRead && source.problem.contains(" --")) m_more->setChecked(true);
  }

  Session& m_session;
  QTabBar* m_origins;
  QWidget* m_file;
  ElidedLabel* m_fileName;
  QWidget* m_generator;
  QPlainTextEdit* m_pasted;
  QString m_shownText;
  QTimer* m_pause;
  ChoiceBox* m_names;
  QLabel* m_fullName;
  ChoiceBox* m_axis;
  QToolButton* m_more;
  QWidget* m_reading;
  QFormLayout* m_form;
};

}  // namespace

QWidget* makeInputPanel(Session& session, const std::function<void()>& open) {
  return new InputPanel(session, open);
}

}  // namespace sumscope::gui
