// The alignment and launch views: one strategy's results over two conditions.
#include <QBoxLayout>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/exact_number.hpp"
#include "base/text.hpp"
#include "plot/plot.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/sweep/grid.hpp"
#include "views/row_text.hpp"
#include "views/sweep_view.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

struct Side {
  condition varied;
  std::set<std::uint64_t> settings;
  QString title;
};

struct Layout {
  Side across;
  Side up;
  QString strategy;  // by default
  /// Shows `fixed` beside it, and counts only a GPU's times.
  bool isLaunch = false;
};

/// Colours and labels the cells of a view's maps on one scale.
class Shading {
 public:
  Shading(const QString& mode, const Rows& rows, bool gpuTimesOnly, const Theme& theme)
      : m_mode(mode), m_gpuTimesOnly(gpuTimesOnly), m_theme(theme) {
    m_inUlps = report::has_ulps(rows);
    for (const Row& row : rows) {
      if (row.number) m_results.try_emplace(row.digest, m_results.size());
      const std::optional<double> amount = amountOf(row);
      if (amount && std::isfinite(*amount)) m_greatest = std::max(m_greatest, *amount);
    }
  }

  void shade(Box& box, const Row& row) const {
    box.hatched = isSimulated(row);
    box.fill = m_theme.grid;
    if (m_mode == "distinct") {
      if (!row.number) return;
      box.fill = Theme::category(m_results.at(row.digest));
      box.text = '#' + QString::number(m_results.at(row.digest) + 1);
    } else if (const std::optional<double> amount = amountOf(row)) {
      box.fill = Theme::sequential(*amount == 0 ? 0 : *amount / m_greatest);
      box.text = m_mode == "speed" ? qs(figure(*amount)) : errorText(row).remove(" abs");
    }
  }

  LegendEntry key() const {
    if (m_mode == "distinct") return {"Cells of one colour and number have the same bits."};
    if (m_greatest == 0)
      return {m_mode == "speed" ? "Nothing here was timed." : "No finite error is above 0."};
    LegendEntry entry{m_mode == "speed" ? "GB/s" : m_inUlps ? "|error| in ulps" : "|error|"};
    constexpr int steps = 24;
    for (int i = 0; i <= steps; ++i)
      entry.ramp << Theme::sequential(static_cast<double>(i) / steps);
    entry.rampLow = "0";
    entry.rampHigh = qs(figure(m_greatest));
    return entry;
  }

  bool isTimed(const Row& row) const {
    return row.time && (!m_gpuTimesOnly || row.where == backend::cuda);
  }

 private:
  std::optional<double> amountOf(const Row& row) const {
    if (m_mode != "speed") return report::error_size(row, m_inUlps);
    return isTimed(row) ? std::optional(gigabytesPerSecond(row)) : std::nullopt;
  }

  QString m_mode;
  bool m_gpuTimesOnly;
  Theme m_theme;
  bool m_inUlps = true;
  double m_greatest = 0;
  std::map<std::uint64_t, std::size_t> m_results;
};

class HeatMapView : public SweepView {
 public:
  HeatMapView(Session& session, const QString& name, const QString& title, const QString& question,
              Layout layout)
      : SweepView(session, name, title, question),
        m_layout(std::move(layout)),
        m_legend(addLegend()) {
    setDefault("strategy", m_layout.strategy);
    m_strategies = addChoice("Strategy", "strategy", {});
    addChoice("Colour by", "colour",
              {{"error", "error"}, {"distinct", "distinct result"}, {"speed", "speed"}});
    auto* plots = new QHBoxLayout;
    for (const char* plotName : {"map", "fixedMap"}) {
      if (!m_plots.isEmpty() && !m_layout.isLaunch) break;
      plots->addWidget(m_plots.emplace_back(makePlot(plotName)));
      connect(m_plots.last(), &Plot::clicked, this, [this](int id) { choose(id); });
    }
    body()->addLayout(plots, 1);
  }

  Sections sections() const override { return Input | Arithmetic | Conditions; }
  QStringList strategiesInUse() const override { return {option("strategy")}; }

 protected:
  void updateControls() override {
    QStringList names;
    if (source().recording) {
      for (const auto& [name, members] : bySeries(recordedRows(*source().recording))) names << name;
    } else {
      for (const strategy& how : strategy::all()) {
        const auto reaches = [&](condition c) {
          return how.info().depends_on.contains(c) || how.info().obeys.contains(c);
        };
        const bool isAboutIt =
            m_layout.isLaunch
                ? reaches(condition::grid)
                : reaches(condition::simd) || how.info().depends_on.contains(condition::offset);
        if (isAboutIt) names << qs(how.text());
      }
    }
    m_strategies->setChoices(choicesOf(names));
    m_shown = option("strategy");
    if (source().recording && !names.contains(m_shown)) m_shown = names.value(0);
    if (!m_shown.isEmpty()) m_strategies->setValue(m_shown);
  }

  QList<SweepPlan> plans() const override {
    SweepPlan plan{setup(), {}, option("colour") == "speed" ? 3.0 : 0.0};
    plan.setup.strategies = {m_shown};
    if (m_layout.isLaunch && m_shown != "fixed") plan.setup.strategies << "fixed";
    for (const Side* side : {&m_layout.across, &m_layout.up}) {
      QStringList settings;
      for (const std::uint64_t setting : settingsOf(*side)) settings << QString::number(setting);
      plan.over << qs(name_of(side->varied)) + '=' + settings.join(',');
    }
    return {plan};
  }

  std::vector<Rows> partsOf(const Recording& recording) const override {
    Rows rows = recordedRows(recording);
    if (rows.empty()) {
      throw error(QString("these results vary neither %1 nor %2. A sweep with --over %1=… --over "
                          "%2=… fills this view.")
                      .arg(qs(name_of(m_layout.across.varied)), qs(name_of(m_layout.up.varied)))
                      .toStdString());
    }
    std::erase_if(rows, [&](const Row& row) {
      return qs(report::series_of(row)) != m_shown && !(m_layout.isLaunch && row.kernel == "fixed");
    });
    return {rows};
  }

  void draw() override {
    const Shading shading(option("colour"), rows(0), m_layout.isLaunch, theme());
    QStringList sentences;
    for (Plot* plot : std::as_const(m_plots)) {
      const QString subject = plot == m_plots[0] ? m_shown.section(' ', 0, 0) : "fixed";
      Rows own;
      std::ranges::copy_if(rows(0), std::back_inserter(own),
                           [&](const Row& row) { return qs(row.kernel) == subject; });
      plot->setChart(chartOf(subject, own, shading));
      if (!own.empty() && !isFilling()) sentences << sentenceOn(subject, own);
    }
    sentences.removeDuplicates();
    QList<LegendEntry> entries{shading.key()};
    if (std::ranges::any_of(rows(0), isSimulated)) {
      entries << LegendEntry{.label = "simulated", .hatched = true};
      if (option("colour") == "speed") {
        sentences << (m_layout.isLaunch
                          ? gpuTimeAdvice()
                          : "What this machine cannot run is simulated, and has no time.");
      }
    }
    m_legend->setEntries(entries);
    setSummary(sentences.join(' ') + " Click a cell to use its conditions in every view.");
  }

 private:
  Rows recordedRows(const Recording& recording) const {
    return report::rows_along(recording.selected, {{m_layout.across.varied, m_layout.up.varied}});
  }

  std::set<std::uint64_t> settingsOf(const Side& side) const {
    std::set<std::uint64_t> settings = side.settings;
    if (setup().at.has(side.varied)) settings.insert(setup().at[side.varied]);
    return settings;
  }

  /// Fills in the axis, and returns the settings in the order of their cells.
  QList<std::uint64_t> layOut(const Side& side, Axis& axis) const {
    std::set<std::uint64_t> settings;
    if (!source().recording) settings = settingsOf(side);
    for (const Row& row : rows(0)) settings.insert(row.at[side.varied]);
    axis.title = side.title;
    axis.range = Span{-0.5, static_cast<double>(settings.size()) - 0.5};
    for (const std::uint64_t setting : settings) {
      const bool isNumber = setting != 0 || side.varied == condition::offset;
      axis.ticks << Tick{static_cast<double>(axis.ticks.size()), isNumber ? QString::number(setting)
                                                                 : side.varied == condition::simd
                                                                     ? "scalar"
                                                                     : "default"};
    }
    return {settings.begin(), settings.end()};
  }

  Chart chartOf(const QString& subject, const Rows& own, const Shading& shading) const {
    Chart chart;
    chart.title = subject;
    chart.badge = badgeOf(own);
    if (!own.empty() && own.back().reused && own.back().where == backend::cpu &&
        m_layout.isLaunch) {
      chart.badge = "run once, on a CPU";
    }
    chart.describe = describer(0);
    const condition across = m_layout.across.varied;
    const condition up = m_layout.up.varied;
    const QList<std::uint64_t> columns = layOut(m_layout.across, chart.x);
    const QList<std::uint64_t> lines = layOut(m_layout.up, chart.y);
    for (int id = 0; id < std::ssize(rows(0)); ++id) {
      const Row& row = rows(0)[id];
      if (qs(row.kernel) != subject) continue;
      const auto x = static_cast<double>(columns.indexOf(row.at[across]));
      const auto y = static_cast<double>(lines.indexOf(row.at[up]));
      Box& box = chart.boxes.emplace_back(Box{{x - 0.5, x + 0.5}, {y - 0.5, y + 0.5}, {}});
      box.id = id;
      shading.shade(box, row);
      const auto isChosen = [&](condition c) {
        return setup().at.has(c) && setup().at[c] == row.at[c];
      };
      if (isChosen(across) && isChosen(up)) chart.selected = id;
    }
    const bool timed =
        std::ranges::any_of(own, [&](const Row& row) { return shading.isTimed(row); });
    if (own.empty()) {
      chart.message = isFilling() ? "Working…" : "The file has no such results.";
    } else if (option("colour") == "speed" && !timed) {
      chart.message = isFilling() ? "Timing…" : m_layout.isLaunch ? "No GPU time" : "No time";
    }
    return chart;
  }

  static QString sentenceOn(const QString& subject, const Rows& own) {
    if (!own[0].number) return {};
    std::set<std::uint64_t> distinct;
    for (const Row& row : own) distinct.insert(row.digest);
    return QString("%1 gives %2 in %3.")
        .arg(subject,
             qs(counted(distinct.size(), distinct.size() == 1 ? "result" : "different result")),
             qs(counted(own.size(), "cell")));
  }

  void choose(int id) {
    if (!hasPicture()) return;
    Row row = rows(0).at(id);
    row.at = study::restricted(row.at, {m_layout.across.varied, m_layout.up.varied});
    session().select(row);
  }

  Layout m_layout;
  Legend* m_legend;
  ChoiceBox* m_strategies = nullptr;
  QString m_shown;
  QList<Plot*> m_plots;
};

}  // namespace

View* makeAlignmentView(Session& session) {
  return new HeatMapView(session, "alignment", "Alignment",
                         "Do the buffer's address and the vector width change the sum?",
                         {{condition::offset,
                           {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                           "offset: elements past a 256-byte boundary"},
                          {condition::simd, {0, 128, 256, 512, 1024, 2048}, "SIMD width, bits"},
                          "simd:unroll=4"});
}

View* makeLaunchView(Session& session) {
  return new HeatMapView(
      session, "launch", "Launch", "Does a GPU kernel's launch shape change the sum?",
      {{condition::block, {32, 64, 128, 256, 512, 1024}, "block: threads in each"},
       {condition::grid, {1, 2, 8, 32, 80, 108, 132, 264, 528, 1024}, "grid: blocks"},
       "gpu-two-pass",
       true});
}

}  // namespace sumscope::gui
