#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>
#include <cmath>

#include "base/error.hpp"
#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/canvas.hpp"
#include "report/analyze/analyze.hpp"
#include "report/captions.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/analyze.hpp"
#include "study/axis.hpp"
#include "study/excerpt.hpp"
#include "views/row_text.hpp"
#include "views/views.hpp"
#include "widgets/document_html.hpp"
#include "widgets/prose.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

Cell digitsCell(const Row& row) {
  if (!row.value) return {"-"};
  const report::marked_number marked =
      report::mark_wrong_digits(*row.value, row.correctly_rounded ? 0 : row.error.value_or(0));
  return {.text = qs(marked.text),
          .number = row.number,
          .isDigits = true,
          .firstWrong = static_cast<qsizetype>(marked.first_wrong),
          .endWrong = static_cast<qsizetype>(marked.end_wrong)};
}

using OverallCells = std::vector<report::overall_cells>;

Table resultsTable(const Rows& rows, const OverallCells& overall) {
  const bool inUlps = report::has_ulps(rows);
  const bool typesVary = std::ranges::any_of(rows, [](const Row& row) {
    return row.accumulate.value_or(row.type) != row.type ||
           row.round_to.value_or(row.type) != row.type;
  });
  double greatest = 0;
  for (const Row& row : rows) {
    const double size = report::error_size(row, inUlps).value_or(0);
    if (std::isfinite(size)) greatest = std::max(greatest, size);
  }
  const QString unit = inUlps ? ", ulps" : "";
  Table table{
      {"strategy", "result", "error" + unit, "bound" + unit, "ns a value", "ran on", "same bits"}};
  constexpr qsizetype afterBound = 4;
  for (qsizetype i = 0; !overall.empty() && i < std::ssize(report::overall_cells::titles); ++i)
    table.header.insert(afterBound + i, report::overall_cells::titles[i]);
  if (typesVary) table.header.insert(1, "adds in");
  for (const Row& row : rows) {
    const double size = report::error_size(row, inUlps).value_or(0);
    const QString name = qs(report::series_of(row));
    const std::optional<double> bound = report::bound_size(row, inUlps);
    QList<Cell> cells{
        {.text = qs(row.kernel), .strategy = name, .simulated = isSimulated(row)},
        digitsCell(row),
        {.text = errorText(row),
         .number = size,
         .bar = size == 0 || row.correctly_rounded ? 0 : std::min(size / greatest, 1.0)},
        {bound && std::isfinite(*bound) ? qs(bound_figure(*bound)) : "-", bound.value_or(HUGE_VAL)},
        {row.time ? (qs(figure(row.time->ns)) + ' ' + spreadText(row)).trimmed() : "-",
         row.time ? row.time->ns : HUGE_VAL},
        {.text = backendText(row), .isFaint = isSimulated(row)},
        {qs(row.guarantee)}};
    if (!overall.empty()) {
      qsizetype at = afterBound;
      for (const std::string& text : overall[table.rows.size()].texts) {
        const double number = text == "all" ? 100 : qs(text).remove('%').toDouble();
        cells.insert(at++, Cell{qs(text), number});
      }
    }
    if (typesVary) {
      cells.insert(1,
                   Cell{!row.never_rounds && row.accumulate ? qs(name_of(*row.accumulate)) : "-"});
    }
    table.rows << TableRow{cells, rowTip(row)};
  }
  return table;
}

class Overview : public View {
 public:
  explicit Overview(Session& session)
      : View(session, "overview", "Overview", "How wrong is each strategy's sum, and why?"),
        m_truthTitle(plainLabel()),
        m_truth(plainLabel({}, "truth")),
        m_trace(new QPushButton("Trace")),
        m_table(new TableView("results")),
        m_diagnosis(new Prose("diagnosis")),
        m_split(new QSplitter(Qt::Vertical)) {
    QFont large = boldFont(fixedFont(font()));
    large.setPointSizeF(large.pointSizeF() * 1.5);
    m_truth->setFont(large);
    m_truth->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QLabel* key = plainLabel("Marked digits are wrong. A bound is the worst case.");
    key->setForegroundRole(QPalette::PlaceholderText);
    auto* top = new QHBoxLayout;
    top->setContentsMargins(10, 8, 10, 8);
    top->setSpacing(12);
    top->addWidget(m_truthTitle);
    top->addWidget(m_truth, 1);
    top->addWidget(key);
    top->addWidget(m_trace);
    m_trace->setObjectName("traceRow");
    m_trace->setToolTip(
        "Shows the worst addition of the selected row, as a double click on it does");
    connect(m_trace, &QPushButton::clicked, this, [this] { trace(m_table->currentIndex()); });
    connect(m_table, &QTreeWidget::activated, this, [this](const QModelIndex& row) { trace(row); });
    m_split->addWidget(m_table);
    m_split->addWidget(m_diagnosis);
    m_split->setStretchFactor(1, 1);
    m_split->setChildrenCollapsible(false);
    addThoroughChoice();
    body()->addLayout(top);
    body()->addWidget(m_split, 1);
  }

  Sections sections() const override {
    return View::sections() &
           ~(setup().hasOwnOrders() || session().setup().chosenOperation().is_matrix() ? Strategies
                                                                                       : 0);
  }
  QStringList strategiesInUse() const override { return withOwnStrategies().strategies; }
  Scope scope() const override { return Scope::Selection; }
  QString command() const override {
    return commandFor(withOwnStrategies(), "analyze",
                      isThorough() ? QStringList{"--thorough"} : QStringList());
  }
  Table data() const override { return rowTable(m_rows); }
  QString caption() const override {
    return currentSource() ? currentSource()->description() : View::caption();
  }
  QString report() const override {
    return headingHtml(m_truthTitle->text() + ' ' + m_truth->text()) +
           toHtml(m_table->table(), theme()) + m_diagnosis->content();
  }

 protected:
  QString workKey() const override { return command() + qs(setup().at.text()); }

  Work work() override {
    if (source().recording) {
      return [this, input = session().source(), at = setup().at](Task& task) {
        deliver(task, [this, rows = report::rows_at(input->recording->selected, at)] {
          m_rows = rows;
          m_shown = report::in_one_unit(rows);
          m_overall.clear();
        });
      };
    }
    if (setup().strategies.isEmpty() && !setup().hasOwnOrders())
      throw Prompt("tick a strategy in the side panel");
    study::input_report exact = source().outline;
    exact.diagnosed.reset();
    study::question asked = source().question(withOwnStrategies());
    asked.thorough = isThorough();
    return [this, exact, data = *source().data, asked](Task& task) {
      const auto show = [&](study::input_report input, std::vector<std::string> notes) {
        deliver(task, [this, input = std::move(input), notes = std::move(notes)] {
          store(input, notes);
        });
      };
      // The values come at once; bounds, times and the diagnosis take many times as long.
      if (exact.truth && data.info.count >= 100 * minWorthAPreview) show(exact, {});
      if (data.info.count >= minWorthAPreview) show(study::evaluate_once({data, asked}, task), {});
      study::data_report done = study::analyze(data, asked, task);
      show(std::move(done.inputs.at(0)), std::move(done.notes));
    };
  }

  void draw() override {
    const bool rowsChanged = m_table->table().rows.size() != std::ssize(m_rows);
    m_table->setTable(resultsTable(m_shown, m_overall));
    if (rowsChanged) {
      const int tableHeight = std::min(m_table->sizeHint().height(), height() * 6 / 10);
      m_split->setSizes({tableHeight, std::max(m_split->height() - tableHeight, 1)});
    }
    m_trace->setVisible(!source().recording && !setup().hasOwnOrders());
    if (source().recording) return drawRecorded();
    m_truthTitle->setText("True " + qs(report::truth_caption(m_input)));
    m_truth->setText(m_input.truth ? qs(m_input.truth->text(m_input.truth_digits())) : "none");

    QString html = listHtml("Notes", source().notes + m_notes);
    if (m_input.diagnosed) {
      html += toHtml(report::diagnosis_document(m_input), theme());
    } else if (m_input.located) {
      html += toHtml(report::places_document(m_input), theme());
    } else {
      html +=
          paragraphHtml(m_input.truth ? "Timing and diagnosing…" : "There are no slices to sum.");
    }
    m_diagnosis->setContent(html);
  }

 private:
  void trace(const QModelIndex& row) {
    if (m_trace->isHidden() || m_table->table().rows.isEmpty()) return;
    session().trace(row.isValid() ? m_table->cellAt(row.siblingAtColumn(0)).text
                                  : m_table->table().rows[0].cells[0].text);
  }

  void store(const study::input_report& input, const std::vector<std::string>& notes) {
    m_input = input;
    m_rows.clear();
    m_shown.clear();
    m_overall.clear();
    for (const study::result& r : input.results) {
      if (!r.worst) continue;
      m_rows.push_back(report::row_of(input, r));
      m_shown.push_back(report::compared_row(input, r));
    }
    for (const study::comparison& c : input.compared) {
      if (c.overall) m_overall.emplace_back(*c.overall, input.results[0].values.size());
    }
    m_notes = listOf(notes);
    if (!m_overall.empty()) {
      m_notes << "The result, the error and the bound are for the worst " +
                     qs(report::output_noun(input)) +
                     ", and the next four "
                     "columns for all. " +
                     qs(report::overall_cells::note(input));
    }
    const auto hasOtherUlps = [&](const Row& row) { return row.round_to != input.ulp_type(); };
    if (std::ranges::any_of(m_rows, hasOtherUlps)) m_notes << qs(report::slice_cells::note(input));
    m_notes.removeAll(QString());
  }

  void drawRecorded() {
    const Recording& recording = *source().recording;
    m_truthTitle->setText("True result");
    m_truth->setText(m_rows[0].truth.empty() ? "not recorded"
                     : m_rows[0].axis        ? "differs by row: each shows its own worst slice"
                                             : qs(m_rows[0].truth));
    m_diagnosis->setContent(listHtml(
        "Recorded results",
        {QString("The file has %1, %2 of them for this input.")
             .arg(qs(counted(recording.rows.size(), "result")))
             .arg(recording.selected.size()),
         "The table shows each strategy once, on " + qs(counted(m_rows[0].count, "value")) +
             ", under the recorded conditions nearest to those in the side panel.",
         "Error, Alignment, Launch, Variance and Speed plot whatever the file varies. A diagnosis "
         "needs the numbers themselves."}));
  }

  QLabel* m_truthTitle;
  QLabel* m_truth;
  QPushButton* m_trace;
  TableView* m_table;
  Prose* m_diagnosis;
  QSplitter* m_split;
  study::input_report m_input;
  Rows m_rows;   // as the command's JSON has them
  Rows m_shown;  // in one slice and one unit
  OverallCells m_overall;
  QStringList m_notes;
};

}  // namespace

View* makeOverview(Session& session) { return new Overview(session); }

}  // namespace sumscope::gui
