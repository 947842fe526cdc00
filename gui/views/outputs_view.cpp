#include <QBoxLayout>
#include <QPushButton>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "report/captions.hpp"
#include "strings.hpp"
#include "study/output_errors.hpp"
#include "views/row_text.hpp"
#include "views/views.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

using study::output_cell;

constexpr std::size_t maxListed = 100;

class OutputsView : public View {
 public:
  explicit OutputsView(Session& session)
      : View(session, "outputs", "Outputs", "Where among the outputs is the error?"),
        m_strategy(addChoice("Strategy", "strategy", {})),
        m_legend(addLegend()),
        m_plot(makePlot("places")),
        m_table(new TableView("worstOutputs")),
        m_trace(new QPushButton("Trace its terms")) {
    addChoice("Error in", "unit",
              {{"ulps", "ulps of the true result"}, {"absolute", "absolute terms"}});
    m_trace->setObjectName("traceOutput");
    addControl({}, m_trace);
    body()->addWidget(m_plot, 3);
    body()->addWidget(m_table, 2);
    connect(m_plot, &Plot::clicked, this, [this](int id) { choose(id); });
    connect(m_table, &TableView::rowChosen, this, [this](int row) { choose(row); });
    connect(m_trace, &QPushButton::clicked, this,
            [this] { this->session().trace(tracesAsItIs() ? chosen().strategies[0] : "naive"); });
  }

  Sections sections() const override { return Input | Arithmetic | Conditions; }
  Scope scope() const override { return Scope::Array; }
  QStringList strategiesInUse() const override { return {option("strategy")}; }
  QString command() const override { return commandFor(chosen(), "analyze"); }
  Table data() const override { return tableOf(m_found->cells.size(), true); }
  QString report() const override { return toHtml(tableOf(10, false), theme()); }

 protected:
  void updateDefaults() override {
    setDefault("strategy", plainStrategy(setup()));
    m_trace->setEnabled(false);
  }

  void updateControls() override {
    if (!source().data) return;
    m_strategy->setChoices(choicesOf(strategiesFor(setup(), source().data->info.type)));
    m_strategy->setValue(chosen().strategies[0]);
  }

  QString workKey() const override { return command() + option("unit"); }

  Work work() override {
    const io::array& all = numbers();
    if (!setup().hasOutputs()) {
      throw Prompt(
          "this sum has one output. For many, choose an axis, a window, a key, prefix sums or a "
          "matrix product in the side panel.");
    }
    // Selecting an output makes another source of the same values.
    const std::pair key(workKey(), source().asRead.value().owner);
    const bool isPlain =
        inUlps() && chosen().strategies[0] == plainStrategy(setup()) && setup().at.given().empty();
    const auto known = key == m_foundFor ? m_found : isPlain ? source().plainErrors : nullptr;
    return [this, whole = study::excerpt{all, source().question(chosen())}, ulps = inUlps(), key,
            found = known](Task& task) mutable {
      if (!found)
        found = std::make_shared<study::output_errors>(study::errors_by_output(whole, ulps, task));
      deliver(task, [this, found, key] {
        m_found = found;
        m_foundFor = key;
      });
    };
  }

  void draw() override {
    const study::input_report& input = m_found->input;
    const study::result& r = input.results[0];
    Chart chart = m_found->rows > 1 ? heatMap() : line();
    chart.title = QString("%1: %2 of %3 correctly rounded")
                      .arg(qs(r.what.how.text()))
                      .arg(m_found->correctly_rounded)
                      .arg(qs(counted(m_found->studied, "output")));
    if (input.entries && input.entries->studied)
      chart.title += QString(", a sample of %1").arg(input.entries->total());
    chart.badge = badgeOf(r.what.where);
    const auto selected = std::ranges::find(m_found->cells, setup().output(), &output_cell::output);
    if (selected != m_found->cells.end())
      chart.selected = static_cast<int>(selected - m_found->cells.begin());
    chart.describe = [found = m_found](int id) {
      const QList<Cell> cells = cellsOf(*found, found->cells[id], true);
      return detailTip(cells[0].text, {{"result", cells[1].text},
                                       {"true result", cells[2].text},
                                       {"error", cells[3].text},
                                       {"in ulps", cells[4].text}});
    };
    m_plot->setChart(std::move(chart));
    m_table->setTable(tableOf(maxListed, false));
    m_trace->setEnabled(setup().output().has_value());
    if (!setup().output()) m_table->clearSelection();
    const bool isCoarse = m_found->cells.size() < m_found->studied;
    setSummary(QString(isCoarse ? "Each mark and row is the worst of the outputs at and near its "
                                  "place. "
                                : "") +
               "Click one to study that output in every other view." +
               (input.op.is_ordered() ? " There its terms are summed alone, so an error that a "
                                        "running sum carried over from other terms does not show."
                                      : ""));
  }

 private:
  bool inUlps() const { return option("unit") != "absolute"; }

  Setup chosen() const {
    Setup one = setup();
    const bool fits =
        source().data && strategiesFor(one, source().data->info.type).contains(option("strategy"));
    one.strategies = {fits ? option("strategy") : plainStrategy(one)};
    return one;
  }

  /// The other operations' orders are not those of a sum of the output's terms.
  bool tracesAsItIs() const { return setup().chosenOperation().per_slice(); }

  void choose(int cell) {
    if (hasPicture()) session().selectOutput(m_found->cells.at(cell).output);
  }

  double sizeOf(const output_cell& cell) const {
    const severity rank = cell.error.rank;
    if (rank.kind == severity::grade::not_finite) return HUGE_VAL;
    if (inUlps()) return rank.kind == severity::grade::ulps ? rank.size : HUGE_VAL;
    return std::abs(cell.error.absolute.round_to(dtype::f64));
  }

  Chart line() const {
    const operation& op = m_found->input.op;
    Chart chart;
    chart.x = {.title = op.is_matrix()     ? "entry"
                        : op.has_keys()    ? "key, numbered in order"
                        : op.window() != 0 ? "position of the window's first term"
                        : op.per_slice()   ? "slice, numbered in C order"
                                           : "position of the prefix's last term",
               .wholeNumbers = true};
    chart.y = {.title = inUlps() ? "|error| in ulps" : "|error|", .logarithmic = true};
    Series points{{}, theme().strategy(chosen().strategies[0]), Qt::NoPen};
    const bool isSimulated = m_found->input.results[0].what.where == backend::model;
    for (const output_cell& cell : m_found->cells) {
      const int id = static_cast<int>(points.points.size());
      points.points << Point{static_cast<double>(cell.column),
                             sizeOf(cell),
                             id,
                             isSimulated,
                             {},
                             id < 3 && sizeOf(cell) > 0 ? qs(cell.name) : QString()};
    }
    chart.series = {points};
    m_legend->setEntries({});
    return chart;
  }

  Chart heatMap() const {
    QList<double> sizes;  // greatest first
    for (const output_cell& cell : m_found->cells) {
      if (std::isfinite(sizeOf(cell)) && sizeOf(cell) != 0) sizes << sizeOf(cell);
    }
    const double greatest = sizes.value(0);
    // Errors in ulps are heavy-tailed, since some entries cancel.
    const double decades =
        sizes.isEmpty() ? 1 : std::max(std::log10(greatest / sizes[sizes.size() * 9 / 10]), 1.0);
    bool anyNotFinite = false;
    const auto colourOf = [&](const output_cell& cell) {
      const double size = sizeOf(cell);
      anyNotFinite = anyNotFinite || !std::isfinite(cell.value);
      if (!std::isfinite(cell.value)) return theme().wrong;
      if (size == 0) return theme().grid;
      return Theme::sequential(std::clamp(1 + std::log10(size / greatest) / decades, 0.0, 1.0));
    };
    Chart chart;
    const auto edge = [](std::uint64_t place) { return static_cast<double>(place) - 0.5; };
    chart.x = {
        .title = "column", .wholeNumbers = true, .range = Span{-0.5, edge(m_found->columns)}};
    chart.y = {.title = "row", .wholeNumbers = true, .range = Span{-0.5, edge(m_found->rows)}};
    const bool isSimulated = m_found->input.results[0].what.where == backend::model;
    for (const output_cell& cell : m_found->cells) {
      chart.boxes << Box{{edge(cell.column), edge(cell.column + m_found->cell_width)},
                         {edge(cell.row), edge(cell.row + m_found->cell_height)},
                         colourOf(cell),
                         isSimulated,
                         {},
                         static_cast<int>(chart.boxes.size())};
    }
    LegendEntry ramp{inUlps() ? "|error| in ulps, on a logarithmic scale"
                              : "|error|, on a logarithmic scale"};
    for (int i = 0; i <= 20; ++i) ramp.ramp << Theme::sequential(i / 20.0);
    ramp.rampLow = "≤ " + qs(figure(greatest / std::pow(10, decades)));
    ramp.rampHigh = qs(figure(greatest));
    const LegendEntry none{"no error", {theme().grid, Marker::Square}};
    QList<LegendEntry> entries = greatest == 0 ? QList{none} : QList{ramp, none};
    if (anyNotFinite) entries << LegendEntry{"infinite or NaN", {theme().wrong, Marker::Square}};
    m_legend->setEntries(entries);
    return chart;
  }

  static QList<Cell> cellsOf(const study::output_errors& found, const output_cell& cell,
                             bool inFull) {
    const dtype type = found.input.results[0].what.types.round_to;
    const double error = cell.error.absolute.round_to(dtype::f64);
    const std::optional<double> ulps = cell.error.ulps;
    return {{qs(cell.name)},
            {qs(shortest_text(cell.value, type)), cell.value},
            {qs(cell.truth.text(found.input.truth_digits())), cell.truth.round_to(dtype::f64)},
            {inFull ? exactText(error) : qs(figure(error)), std::abs(error)},
            inFull ? exactCell(ulps)
                   : Cell{qs(report::error_cell(cell.error)), std::abs(ulps.value_or(HUGE_VAL))}};
  }

  Table tableOf(std::size_t most, bool inFull) const {
    Table table{{"output", "result", "true result", "error", "in ulps"}};
    for (std::size_t i = 0; i < std::min(most, m_found->cells.size()); ++i)
      table.rows << TableRow{cellsOf(*m_found, m_found->cells[i], inFull)};
    return table;
  }

  ChoiceBox* m_strategy;
  Legend* m_legend;
  Plot* m_plot;
  TableView* m_table;
  QPushButton* m_trace;
  std::shared_ptr<const study::output_errors> m_found;
  std::pair<QString, std::shared_ptr<const void>> m_foundFor;
};

}  // namespace

View* makeOutputsView(Session& session) { return new OutputsView(session); }

}  // namespace sumscope::gui
