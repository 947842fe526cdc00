#include <QBoxLayout>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "plot/plot.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/axis.hpp"
#include "study/excerpt.hpp"
#include "views/line_chart.hpp"
#include "views/row_text.hpp"
#include "views/sweep_view.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

// The quick one first.
enum ErrorPart : std::uint8_t { ByCondition, ByLength };

constexpr std::uint64_t illLength = 10'000;

class ErrorView : public SweepView {
 public:
  explicit ErrorView(Session& session)
      : SweepView(session, "error", "Error",
                  "How does the error grow with length and with cancellation?"),
        m_legend(addLegend()),
        m_byLength(makePlot("byLength")),
        m_byCondition(makePlot("byCondition")) {
    addChoice("Error in", "unit",
              {{"ulps", "ulps of the true result"}, {"absolute", "absolute terms"}});
    addChoice("Bounds", "bounds", {{"hidden", "hidden"}, {"shown", "shown"}});
    auto* plots = new QHBoxLayout;
    plots->addWidget(m_byLength);
    plots->addWidget(m_byCondition);
    body()->addLayout(plots, 1);
    selectOnClick(m_byLength, ByLength, Follow::Length);
    selectOnClick(m_byCondition, ByCondition, Follow::Generator);
  }

 protected:
  QList<SweepPlan> plans() const override {
    const dtype type = source().data->info.type;
    Setup ill = setup();
    ill.setOrigin(Setup::Origin::Generator);
    ill.generator = "gen:ill,n=" + QString::number(illLength);
    ill.setFlag("dtype", qs(name_of(type)));
    // The generator's condition number is that of a sum.
    if (source().outline.op.is_statistic()) ill.setFlag("op", {});
    ill.strategies.removeIf([](const QString& name) {
      return strategy::parse(name.toStdString()).info().products != nullptr;
    });
    const char* range = type == dtype::f64   ? "cond=1..1e36*100"
                        : type == dtype::f16 ? "cond=1..1e9*10"
                                             : "cond=1..1e16*10";

    const study::input_report& input = source().outline;
    std::uint64_t most = study::slices_of(source().data->data, input).length;
    if (generatesLengths(setup())) most = std::max<std::uint64_t>(most, 1'000'000);
    std::vector<std::uint64_t> lengths = study::lengths_up_to(most, most < 200 ? 10 : 3);
    if (generatesLengths(setup()) && setup().generator.startsWith("gen:ill")) {
      std::erase_if(lengths, [](std::uint64_t length) { return length < 100; });
    }
    return {{.setup = ill, .over = {range}, .bounds = true},
            {.setup = setup(), .over = {onceOver(setup())}, .bounds = true, .lengths = lengths}};
  }

  std::vector<Rows> partsOf(const Recording& recording) const override {
    std::vector<Rows> parts{report::rows_along(recording.selected, {.condition_number = true}),
                            report::rows_along(recording.selected, {.count = true})};
    if (parts[ByCondition].empty() && parts[ByLength].empty()) {
      throw Prompt(
          "these results have one length and one condition number. A sweep of a generator "
          "with --over n=… or --over cond=… fills this view.");
    }
    return parts;
  }

  void draw() override {
    const bool isLive = !source().recording;
    Chart byLength = chartOf(ByLength, countOf);
    byLength.title = "Against length";
    byLength.x.title = !isLive || generatesLengths(setup()) ? "n, the number of values"
                       : source().outline.axis ? "the first n values of the worst slice"
                                               : "the first n values of the input";
    Chart byCondition = chartOf(ByCondition, report::generated_condition_number);
    byCondition.title = "Against cancellation";
    byCondition.x.title = "condition number, Σ|x| / |Σx|";
    if (isLive) {
      byCondition.x.title += QString(", of %1 generated values").arg(illLength);
      const study::input_report& input = slice() ? *slice() : source().outline;
      if (generatesLengths(setup()))
        byLength.rules << Rule{static_cast<double>(input.info.count), "this input"};
      if (input.diagnosed && input.diagnosed->condition_number && !input.op.is_statistic() &&
          !input.axis) {
        byCondition.rules << Rule{input.diagnosed->condition_number->round_to(dtype::f64),
                                  slice() ? "the worst slice" : "this input"};
      }
    }
    m_byLength->setChart(byLength);
    m_byCondition->setChart(byCondition);

    QList<LegendEntry> entries;
    for (const ErrorPart part : {ByCondition, ByLength}) addToLegend(entries, rows(part), theme());
    if (std::ranges::any_of(entries, &LegendEntry::hollow)) {
      entries << LegendEntry{"simulated", {theme().faint}, Qt::DashLine, true};
    }
    if (showsBounds())
      entries << LegendEntry{"rigorous bound", {theme().faint, Marker::None}, Qt::DotLine};
    m_legend->setEntries(entries);
  }

 private:
  bool inUlps() const { return option("unit") != "absolute"; }
  bool showsBounds() const { return option("bounds") != "hidden"; }

  Chart chartOf(ErrorPart part, const Coordinate& x) const {
    const bool ulps = inUlps();
    Chart chart;
    chart.x.logarithmic = chart.y.logarithmic = true;
    chart.y.title = ulps ? "|error| in ulps" : "|error|";
    chart.describe = describer(part);
    const auto bound = [&](const Row& row) {
      return showsBounds() ? report::bound_size(row, ulps) : std::nullopt;
    };
    const Rows shown = report::in_one_unit(rows(part));
    for (Series line : linesOf(shown, x, bound, theme())) {
      line.look.marker = Marker::None;
      line.line = Qt::DotLine;
      for (Point& point : line.points) point.id = noItem;
      chart.series << line;
    }
    chart.series +=
        linesOf(shown, x, [&](const Row& row) { return report::error_size(row, ulps); }, theme());
    if (chart.isEmpty()) {
      chart.message = isFilling()          ? "Working…"
                      : rows(part).empty() ? "The file does not vary this."
                                           : "The file records errors only in ulps.";
    }
    return chart;
  }

  Legend* m_legend;
  Plot* m_byLength;
  Plot* m_byCondition;
};

}  // namespace

View* makeErrorView(Session& session) { return new ErrorView(session); }

}  // namespace sumscope::gui
