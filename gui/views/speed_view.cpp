#include <QGridLayout>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plot/plot.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/axis.hpp"
#include "study/excerpt.hpp"
#include "sum/threads.hpp"
#include "views/line_chart.hpp"
#include "views/row_text.hpp"
#include "views/sweep_view.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

enum SpeedPart : std::uint8_t { Trade, ByWidth, ByThreads, BySize };

template <class Numbers>
QString listed(const QString& name, const Numbers& settings) {
  QStringList texts;
  for (const auto setting : settings) texts << QString::number(setting);
  return name + '=' + texts.join(',');
}

class SpeedView : public SweepView {
 public:
  explicit SpeedView(Session& session)
      : SweepView(session, "speed", "Speed", "What does each cure cost?"), m_legend(addLegend()) {
    for (const char* name : {"trade", "byWidth", "byThreads", "bySize"}) {
      m_plots << makePlot(name);
      const qsizetype part = m_plots.size() - 1;
      selectOnClick(m_plots.last(), part, part == BySize ? Follow::Length : Follow::Nothing);
    }
    auto* top = new QHBoxLayout;
    top->addWidget(m_plots[BySize], 4);
    top->addWidget(m_plots[ByWidth], 3);
    top->addWidget(m_plots[ByThreads], 3);
    body()->addLayout(top, 1);
    body()->addWidget(m_plots[Trade], 1);
  }

 protected:
  QList<SweepPlan> plans() const override {
    if (!setup().strategies.isEmpty() && timed({}).strategies.isEmpty()) {
      throw error(summary().toStdString());
    }
    std::vector<unsigned> threads;
    const unsigned cores = std::max(available_cores(), 2U);
    for (unsigned count = 1; count < cores; count = count < 4 ? count + 1 : 2 * count)
      threads.push_back(count);
    threads.push_back(cores);

    std::uint64_t most = study::slices_of(source().data->data, source().outline).length;
    // Far enough to leave the caches.
    if (generatesLengths(setup())) most = std::max<std::uint64_t>(most, 10'000'000);
    std::vector<std::uint64_t> lengths = study::lengths_up_to(most, 2);
    std::erase_if(lengths,
                  [&](std::uint64_t length) { return length < 100 && length * 10 < most; });
    return {
        {timed({}), {onceOver(setup())}, 0.6},
        {timed(condition::simd), {listed("simd", simd_widths())}, 0.6},
        {timed(condition::threads), {listed("threads", threads)}, 0.6},
        {.setup = timed({}), .over = {onceOver(setup())}, .timingSeconds = 2, .lengths = lengths}};
  }

  std::vector<Rows> partsOf(const Recording& recording) const override {
    Rows rows = recording.selected;
    std::erase_if(rows, [](const Row& row) { return !row.time; });
    if (rows.empty()) throw error("these results have no times. " + gpuTimeAdvice().toStdString());
    return {report::rows_at(rows, setup().at), report::rows_along(rows, {{condition::simd}}),
            report::rows_along(rows, {{condition::threads}}),
            report::rows_along(rows, {.count = true})};
  }

  void draw() override {
    Chart bySize = throughput(BySize, "size", countOf, "No strategy ran at two sizes.");
    bySize.x = {.title = "values", .logarithmic = true};
    m_plots[BySize]->setChart(bySize);
    m_plots[ByWidth]->setChart(byCondition(ByWidth, condition::simd, "width", "SIMD width, bits"));
    m_plots[ByThreads]->setChart(byCondition(ByThreads, condition::threads, "threads", "threads"));
    m_plots[Trade]->setChart(trade());

    QList<LegendEntry> entries;
    for (const SpeedPart part : {Trade, BySize, ByWidth, ByThreads})
      addToLegend(entries, rows(part), theme());
    entries << LegendEntry{"Pareto front", {theme().faint, Marker::None}, Qt::SolidLine};
    m_legend->setEntries(entries);
    setSummary(summary());
  }

 private:
  /// The set-up with the strategies that really run here and, if one is given, heed a condition.
  Setup timed(std::optional<condition> heeded) const {
    Setup chosen = setup();
    const choices options = setup().question().chosen;
    chosen.strategies.removeIf([&](const QString& name) {
      const plan p =
          make_plan(strategy::parse(name.toStdString()), source().data->info.type, options);
      if (p.where == backend::model) return true;
      return heeded && !p.how.info().obeys.contains(*heeded) &&
             !p.how.info().depends_on.contains(*heeded);
    });
    return chosen;
  }

  Chart throughput(SpeedPart part, const QString& against, const Coordinate& x,
                   const QString& ifEmpty) const {
    Chart chart;
    chart.title = "Throughput against " + against;
    chart.y = {.title = "GB/s", .logarithmic = true};
    chart.series = linesOf(
        rows(part), x,
        [](const Row& row) {
          return row.time ? std::optional(gigabytesPerSecond(row)) : std::nullopt;
        },
        theme());
    chart.describe = describer(part);
    if (chart.isEmpty()) chart.message = isFilling() ? "Timing…" : ifEmpty;
    return chart;
  }

  Chart byCondition(SpeedPart part, condition varied, const QString& against,
                    const QString& title) const {
    const auto settingOf = [&](const Row& row) { return static_cast<double>(row.at[varied]); };
    Chart chart = throughput(
        part, against, settingOf,
        source().recording ? "The file does not vary this." : "No ticked strategy heeds this.");
    chart.x.title = title;
    QList<Tick>& ticks = chart.x.ticks;
    for (const Row& row : rows(part)) {
      const double at = settingOf(row);
      if (std::ranges::count(ticks, at, &Tick::at) == 0)
        ticks << Tick{at, at == 0 ? "scalar" : QString::number(at)};
    }
    std::ranges::sort(ticks, {}, &Tick::at);
    return chart;
  }

  Chart trade() const {
    const Rows all = report::in_one_unit(rows(Trade));
    const bool inUlps = report::has_ulps(all);
    const auto timeOf = [](const Row& row) {
      return row.time ? std::optional(row.time->ns) : std::nullopt;
    };
    const auto errorOf = [&](const Row& row) { return report::error_size(row, inUlps); };
    Chart chart;
    chart.title = "Error against time, and where each gives the same bits";
    chart.x = {.title = "ns a value", .logarithmic = true};
    chart.y = {.title = inUlps ? "|error| in ulps" : "|error|", .logarithmic = true};
    chart.describe = describer(Trade);
    Series front{{}, {theme().faint, Marker::None}};
    for (const std::size_t i : report::pareto_front(all, inUlps)) {
      if (!front.points.isEmpty()) front.points << Point{all[i].time->ns, front.points.last().y};
      front.points << Point{all[i].time->ns, *errorOf(all[i])};
    }
    if (front.points.isEmpty()) {
      chart.message = isFilling() ? "Timing…" : "These results have no errors.";
      return chart;
    }
    chart.badge = badgeOf(all);
    chart.x.title +=
        ", on " + qs(counted(all[0].count, "value")) + "; the lines show the spread of the samples";
    chart.series = {front};
    for (Series series : linesOf(all, timeOf, errorOf, theme())) {
      series.radius = 4.5;
      for (Point& point : series.points) {
        const Row& row = all[point.id];
        point.label = series.name + (row.guarantee.empty() ? "" : ": " + qs(row.guarantee)) +
                      (row.time->disturbed ? " (disturbed)" : "");
        chart.edges << QLineF(std::max(point.x - row.time->noise, point.x / 2), point.y,
                              point.x + row.time->noise, point.y);
      }
      chart.series << series;
    }
    // The last are drawn on top, and have first claim on the room for labels.
    const std::vector<std::size_t> best = report::pareto_front(all, inUlps);
    std::ranges::stable_sort(chart.series, {}, [&](const Series& series) {
      if (series.name.startsWith("fixed") || series.name.startsWith("exact")) return 3;
      return series.name.isEmpty() ? 0 : std::ranges::count(best, series.points[0].id) != 0 ? 2 : 1;
    });
    return chart;
  }

  QString summary() const {
    if (source().recording) {
      const auto onGpu = [](const Row& row) { return row.where == backend::cuda && row.time; };
      return std::ranges::any_of(source().recording->selected, onGpu) ? QString() : gpuTimeAdvice();
    }
    QStringList simulated = setup().strategies;
    for (const QString& name : timed({}).strategies) simulated.removeAll(name);
    if (simulated.isEmpty()) return {};
    const bool needsGpu = std::ranges::any_of(simulated, [](const QString& name) {
      return strategy::parse(name.toStdString()).info().cuda.has_value();
    });
    return "Simulated here, so not timed: " + simulated.join(", ") + ". " +
           (needsGpu ? gpuTimeAdvice() : QString());
  }

  Legend* m_legend;
  QList<Plot*> m_plots;
};

}  // namespace

View* makeSpeedView(Session& session) { return new SpeedView(session); }

}  // namespace sumscope::gui
