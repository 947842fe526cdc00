#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QFileDialog>
#include <QGridLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSplitter>

#include "base/number_text.hpp"
#include "panels/panels.hpp"
#include "plot/canvas.hpp"
#include "report/advise/advise.hpp"
#include "strings.hpp"
#include "views/row_text.hpp"
#include "views/views.hpp"
#include "widgets/document_html.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

using study::advice;
using study::candidate;

/// What differs from one such machine, or one run, to the next.
QStringList usualDemands(const QString& target) {
  QStringList names{"offset", "run"};
  if (target != "gpu") names << "simd" << "threads";
  if (target != "cpu") names << "grid" << "block" << "sms";
  return names;
}

class AdviseView : public View {
 public:
  explicit AdviseView(Session& session)
      : View(session, "advise", "Advise", "Which strategy should I use?"),
        m_advice(new Prose("advice")),
        m_code(new QPlainTextEdit),
        m_copy(new QPushButton("Copy code")) {
    addDemands();
    m_code->setObjectName("code");
    m_code->setReadOnly(true);
    m_code->setFont(smallFont(fixedFont(font())));
    m_code->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    m_code->setPlaceholderText("The code to paste appears here when a strategy qualifies.");
    m_copy->setObjectName("copyCode");
    connect(m_copy, &QPushButton::clicked, this,
            [this] { QApplication::clipboard()->setText(m_code->toPlainText()); });

    auto* split = new QSplitter;
    split->addWidget(m_advice);
    auto* codePane = new QWidget;
    auto* codeLayout = new QGridLayout(codePane);
    m_language = new ChoiceBox(
        "code",
        {{"", "The target's language"}, {"cpp", "C++"}, {"cuda", "CUDA"}, {"python", "Python"}},
        [this](const QString& value) { setOption("code", value); });
    codeLayout->addWidget(m_language, 0, 0);
    codeLayout->addWidget(m_copy, 0, 2);
    codeLayout->addWidget(m_code, 1, 0, 1, 3);
    codeLayout->setColumnStretch(1, 1);
    split->addWidget(codePane);
    split->setSizes({520, 480});
    split->setChildrenCollapsible(false);
    body()->addWidget(split, 1);
  }

  Sections sections() const override { return Input | Arithmetic | Conditions; }
  QStringList strategiesInUse() const override { return {}; }
  Scope scope() const override { return Scope::Selection; }

  QString command() const override {
    Setup chosen = setup();
    chosen.strategies.clear();
    chosen.at = without(chosen.at, sameAcross());
    QStringList more;
    const auto add = [&](const QString& flag, const QString& value) {
      if (!value.isEmpty()) more << "--" + flag << value;
    };
    add("same-across", ticked().join(','));
    add(isAbsolute() ? "max-error" : "max-ulp", option("budget"));
    for (const char* key : {"target", "code", "timings"}) add(key, option(key));
    if (isThorough()) more << "--thorough";
    return commandFor(chosen, "advise", more);
  }

  Table data() const override {
    Table table{{"strategy", "accumulate", "qualifies", "cpu_ns_per_element", "gpu_ns_per_element",
                 "worst_error", "verdict"}};
    const auto ns = [](const std::optional<study::speed>& time) {
      return exactCell(time ? std::optional(time->ns) : std::nullopt);
    };
    for (const candidate& c : m_report->inputs[0].candidates) {
      table.rows << TableRow{
          {{qs(c.what().how.text())},
           {qs(name_of(c.what().types.accumulate))},
           numericCell(c.qualifies ? "true" : "false"),
           ns(c.cpu),
           ns(c.gpu),
           exactCell(c.worst.trials == 0 ? std::nullopt : std::optional(c.worst.size)),
           {qs(report::verdict_text(c, m_report->inputs[0], m_report->wanted))}}};
    }
    return table;
  }

  QString report() const override {
    return paragraphHtml("Demands: " + qs(report::demands_text(m_report->wanted))) +
           m_advice->content() + "<pre>" + m_code->toPlainText().toHtmlEscaped() + "</pre>";
  }

 protected:
  void updateDefaults() override { setDefault("same", usualDemands(option("target")).join(',')); }

  void updateControls() override {
    for (QCheckBox* box : std::as_const(m_boxes))
      box->setChecked(ticked().contains(box->objectName()));
    m_language->setValue(option("code"));
    m_timings->setText(option("timings").isEmpty() ? "GPU times from a file…"
                                                   : "Forget the GPU times");
    m_timings->setToolTip(plainTip(displayed(option("timings"))));
    m_timings->setVisible(option("target") != "cpu");
  }

  Work work() override {
    study::question asked = source().question(setup());
    asked.strategies.clear();
    asked.thorough = isThorough();
    asked.chosen.at = without(asked.chosen.at, sameAcross());
    return [this, data = numbers(), asked, wanted = demands(),
            timings = option("timings")](Task& task) mutable {
      if (!timings.isEmpty()) wanted.timings = study::read_results_file(timings.toStdString());
      const auto show = [&](const study::question& question, study::depth depth) {
        const auto done = std::make_shared<const study::advice_report>(
            study::advise(data, question, wanted, task, depth));
        deliver(task, [this, done, depth] {
          m_report = done;
          m_isFirstLook = depth == study::depth::summary;
        });
      };
      study::question cures = asked;
      cures.strategies = {strategy::parse("fixed"), strategy::parse("exact")};
      if (data.info.count >= minWorthAPreview && asked.chosen.op.per_slice() &&
          !asked.chosen.op.is_matrix())
        show(cures, study::depth::summary);
      show(asked, study::depth::full);
    };
  }

  void draw() override {
    const advice& given = m_report->inputs.at(0);
    const study::demands& wanted = m_report->wanted;
    report::document page = report::choice_document(*m_report, given);
    if (m_isFirstLook)
      page.text("So far this is only among fixed and exact. Trying the other strategies…");
    page.add(report::evidence_document(*m_report, given, true));
    m_advice->setContent(toHtml(page, theme()) + listHtml("Notes", listOf(m_report->data.notes)));

    QStringList code;
    for (const snippet& snippet : given.code) code << qs(snippet.code);
    if (m_code->toPlainText() != code.join('\n')) m_code->setPlainText(code.join('\n'));
    m_copy->setEnabled(!code.isEmpty());
    const bool lacksGpuTimes = wanted.where != study::target::cpu &&
                               std::ranges::none_of(given.candidates, [](const candidate& c) {
                                 return c.gpu.has_value();
                               });
    setSummary(lacksGpuTimes
                   ? gpuTimeAdvice().replace("open that file here", "choose that file above")
                   : QString());
  }

 private:
  void addDemands() {
    addField("Error budget", "budget", "", 90)->setPlaceholderText("none");
    addChoice({}, "unit", {{"ulps", "ulps"}, {"absolute", "absolute"}});
    const ChoiceBox* target =
        addChoice("Runs on", "target",
                  {{"cpu", "a CPU"}, {"gpu", "a GPU"}, {"both", "both, with the same bits"}});
    // Boxes that were ticked for another machine must not let this one's conditions through.
    connect(target, &QComboBox::activated, this, [this] {
      QStringList names = ticked() + usualDemands(option("target"));
      names.removeDuplicates();
      if (names.size() != ticked().size()) setOption("same", names.join(','));
    });
    m_timings = new QPushButton;
    connect(m_timings, &QPushButton::clicked, this, [this] {
      const bool forgets = !option("timings").isEmpty();
      setOption("timings",
                forgets ? QString()
                        : QFileDialog::getOpenFileName(this, "GPU times", {}, "Results (*.json)"));
    });
    addControl({}, m_timings);
    addThoroughChoice();

    auto* row = new QGridLayout;
    row->setContentsMargins(10, 8, 10, 0);
    row->setHorizontalSpacing(14);
    row->setVerticalSpacing(2);
    row->addWidget(plainLabel("Must not matter"), 0, 0);
    const auto addBox = [&](const QString& name, const QString& label, const QString& meaning) {
      const int place = static_cast<int>(m_boxes.size());
      auto* box = m_boxes.emplace_back(new QCheckBox(label));
      box->setObjectName(name);
      box->setToolTip(plainTip(meaning));
      connect(box, &QCheckBox::clicked, this, [this] {
        QStringList names;
        for (const QCheckBox* each : std::as_const(m_boxes)) {
          if (each->isChecked()) names << each->objectName();
        }
        setOption("same", names.isEmpty() ? "none" : names.join(','));
      });
      row->addWidget(box, place / 5, 1 + place % 5);
    };
    for (const condition_info& c : all_conditions())
      addBox(qs(c.name), labelOf(c.id), qs(c.meaning));
    addBox("batch", "Batch", "the other slices that are summed in the same call");
    row->setColumnStretch(6, 1);
    static_cast<QBoxLayout*>(layout())->insertLayout(0, row);
  }

  QStringList ticked() const {
    return option("same") == "none" ? QStringList() : option("same").split(',');
  }
  bool isAbsolute() const { return option("unit") == "absolute"; }

  study::demands sameness() const {
    study::demands wanted;
    for (const QString& name : ticked()) setCoreOption(wanted, "same-across", name);
    return wanted;
  }

  condition_set sameAcross() const { return sameness().steady(); }

  study::demands demands() const {
    study::demands wanted = sameness();
    if (const QString text = option("budget"); !text.isEmpty()) {
      setCoreOption(wanted, isAbsolute() ? "max-error" : "max-ulp", text);
    }
    for (const char* key : {"target", "code"}) {
      if (!option(key).isEmpty()) setCoreOption(wanted, key, option(key));
    }
    return wanted;
  }

  QList<QCheckBox*> m_boxes;
  QPushButton* m_timings = nullptr;
  ChoiceBox* m_language = nullptr;
  Prose* m_advice;
  QPlainTextEdit* m_code;
  QPushButton* m_copy;
  std::shared_ptr<const study::advice_report> m_report;
  bool m_isFirstLook = false;
};

}  // namespace

View* makeAdviseView(Session& session) { return new AdviseView(session); }

}  // namespace sumscope::gui
