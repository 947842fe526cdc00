#include <QGridLayout>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/plot.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/axis.hpp"
#include "study/sweep/grid.hpp"
#include "views/row_text.hpp"
#include "views/sweep_view.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

constexpr qsizetype maxPlots = 9;

class VarianceView : public SweepView {
 public:
  explicit VarianceView(Session& session)
      : SweepView(session, "variance", "Variance",
                  "How far does the sum move from one run to the next?"),
        m_grid(new QGridLayout) {
    addChoice("Vary", "vary",
              {{"run", "the run: who wins each race"}, {"shuffle", "the order of the data"}});
    addChoice("Runs", "runs", choicesOf({"1000", "100", "10000"}));
    body()->addLayout(m_grid, 1);
  }

 protected:
  QList<SweepPlan> plans() const override {
    const QString name = qs(name_of(varied()));
    const std::uint64_t runs = runCount();
    SweepPlan plan{
        .setup = setup(), .over = {QString("%1=0..%2").arg(name).arg(runs - 1)}, .oneSlice = true};
    plan.setup.strategies = plotted();
    for (std::uint64_t first = 0, size = 2; first < runs;
         first += size, size = std::min(2 * size, runs / 16 + 1)) {
      plan.pieces
          << QString("%1=%2..%3").arg(name).arg(first).arg(std::min(first + size, runs) - 1);
    }
    return {plan};
  }

  std::vector<Rows> partsOf(const Recording& recording) const override {
    Rows rows = report::rows_along(recording.selected, {{varied()}});
    if (rows.empty())
      rows = report::rows_along(recording.selected, {{condition::run, condition::shuffle}});
    if (rows.empty() || !rows[0].number) {
      throw Prompt(
          "these results hold no repeated runs. A sweep with --over run=0..999 fills this view.");
    }
    if (rows[0].axis)
      throw error("these results are along an axis, and have no one value to count");
    return {rows};
  }

  void draw() override {
    const Rows all = report::in_one_unit(rows(0));
    const auto groups = bySeries(all).mid(0, maxPlots);
    arrange(groups.size());
    m_choices = QList<Rows>(groups.size());
    QList<Chart> charts;
    for (qsizetype i = 0; i < groups.size(); ++i) {
      Rows own;
      for (const int member : groups[i].second) own.push_back(all[member]);
      charts << chartOf(groups[i].first, own, m_choices[i]);
    }
    // On one scale, a wide spread looks wide.
    QList<Point> ends;
    for (const Chart& chart : charts) {
      for (const Box& bar : chart.boxes) {
        if (std::isfinite(bar.x.low)) ends << Point{bar.x.low} << Point{bar.x.high};
      }
    }
    for (qsizetype i = 0; i < charts.size(); ++i) {
      charts[i].series[0].points += ends;
      m_plots[i]->setChart(charts[i]);
    }
    setSummary(summary());
  }

 private:
  condition varied() const {
    return option("vary") == "shuffle" ? condition::shuffle : condition::run;
  }

  /// Fewer than were asked for where they would take many minutes.
  std::uint64_t runCount() const {
    constexpr std::uint64_t maxAdditions = 20'000'000'000;
    const std::uint64_t length = study::slices_of(source().data->data, source().outline).length;
    const std::uint64_t asked = std::clamp<std::uint64_t>(option("runs").toULongLong(), 2, 10'000);
    return std::min(asked,
                    std::max<std::uint64_t>(maxAdditions / std::max<std::uint64_t>(length, 1), 10));
  }

  /// A deterministic order would be one bar like those of the two cures, and take a plot's room.
  QStringList plotted() const {
    QStringList moving;
    QStringList cures;
    for (const QString& name : setup().strategies) {
      if (strategy::parse(name.toStdString()).info().depends_on.contains(varied())) {
        moving << name;
      } else if (strategy::parse(name.toStdString()).info().installed != installed_sum::none) {
        cures << name;
      }
    }
    return (moving.isEmpty() ? setup().strategies : moving + cures).mid(0, maxPlots);
  }

  QString summary() const {
    QString text = "Click a bar to use a run that gave it in every view.";
    if (source().recording) return text;
    QStringList others = setup().strategies;
    for (const QString& name : plotted()) others.removeAll(name);
    if (!others.isEmpty()) {
      const QString reason = plotted().size() == maxPlots ? "No room for "
                             : varied() == condition::run ? "Left out, since they have no race: "
                                                          : "Left out, since no order moves them: ";
      text.prepend(reason + others.join(", ") + ". ");
    }
    if (source().outline.axis && !rows(0).empty())
      text.prepend("The worst slice, " + qs(rows(0)[0].input) + ". ");
    return text;
  }

  void arrange(qsizetype count) {
    while (m_plots.size() < count) {
      const qsizetype index = m_plots.size();
      connect(m_plots.emplace_back(makePlot("histogram" + QString::number(index))), &Plot::clicked,
              this, [this, index](int id) {
                if (hasPicture()) session().select(Row(m_choices[index].at(id)));
              });
    }
    if (std::exchange(m_arranged, count) == count) return;
    const int columns = count <= 2 ? 1 : count <= 6 ? 2 : 3;
    for (int i = 0; i < m_plots.size(); ++i) {
      m_grid->removeWidget(m_plots[i]);
      if (i < count) m_grid->addWidget(m_plots[i], i / columns, i % columns);
      m_plots[i]->setVisible(i < count);
    }
  }

  /// `choices` gains, for each bar, a run that fell in it.
  Chart chartOf(const QString& name, const Rows& own, Rows& choices) const {
    constexpr std::size_t maxBars = 70;
    const report::lattice_histogram tally = report::histogram_of(own, maxBars);
    Chart chart;
    chart.title =
        QString("%1: %2 in %3")
            .arg(name, qs(counted(tally.distinct, "result")), qs(counted(own.size(), "run")));
    chart.badge = badgeOf(own);
    chart.x.title = tally.in_ulps ? "ulps from the true result" : "distance from the true result";
    chart.x.beyond = "not finite";
    chart.y = {.title = "runs", .wholeNumbers = true, .range = Span{}};
    chart.marks = {tally.lattice.begin(), tally.lattice.end()};
    if (tally.has_finite_truth) chart.rules << Rule{0, "true"};
    Series extent{{}, {{}, Marker::None}, Qt::NoPen};
    QStringList tips;
    for (const report::lattice_bar& bar : tally.bars) {
      const auto height = static_cast<double>(bar.runs);
      const int id = static_cast<int>(choices.size());
      const Row& row = own[bar.first_row];
      chart.boxes << Box{{bar.low, bar.high}, {0, height}, theme().strategy(name).colour,
                         isSimulated(row),    {},          id};
      chart.y.range->high = std::max(chart.y.range->high, height * 1.18);
      choices.push_back(row);
      choices.back().at = study::restricted(row.at, {condition::run, condition::shuffle});
      tips << tipOn(name, bar, row, own.size());
      const auto isChosen = [&](const Row& r) {
        return r.at[varied()] == setup().at[varied()] &&
               (std::isnan(bar.least) ? std::isnan(*r.number)
                                      : *r.number >= bar.least && *r.number <= bar.greatest);
      };
      if (setup().at.has(varied()) && std::ranges::any_of(own, isChosen)) chart.selected = id;
    }
    // So that a lone bar stands among its neighbours on the lattice.
    for (const double mark : tally.lattice) extent.points << Point{mark, 0};
    chart.series << extent;
    chart.describe = [tips](int id) { return tips.value(id); };
    return chart;
  }

  static QString tipOn(const QString& name, const report::lattice_bar& bar, const Row& row,
                       std::size_t total) {
    const bool isOneValue = same_number(bar.least, bar.greatest);
    const auto text = [&](double value) {
      return qs(shortest_text(value, row.round_to.value_or(dtype::f64)));
    };
    return detailTip(
        name,
        {{isOneValue ? "result" : "results",
          isOneValue ? text(bar.least) : text(bar.least) + " to " + text(bar.greatest)},
         {"bits", isOneValue ? qs(hex_text(bar.least)) : QString()},
         {"true result", qs(row.truth)},
         {"error in ulps", isOneValue && row.error_ulp ? exactText(*row.error_ulp) : QString()},
         {"runs", QString("%1 of %2").arg(bar.runs).arg(total)},
         {"first at", qs(row.at.text()).replace(',', ' ')},
         {"ran", isSimulated(row) ? "no: simulated" : "on the " + backendText(row)}});
  }

  QGridLayout* m_grid;
  QList<Plot*> m_plots;
  qsizetype m_arranged = 0;
  QList<Rows> m_choices;
};

}  // namespace

View* makeVarianceView(Session& session) { return new VarianceView(session); }

}  // namespace sumscope::gui
