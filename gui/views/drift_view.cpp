#include <QGridLayout>

#include "base/number_text.hpp"
#include "drift/drift.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "report/drift/drift.hpp"
#include "state/command_line.hpp"
#include "strings.hpp"
#include "study/timing.hpp"
#include "views/predictions_pane.hpp"
#include "views/row_text.hpp"
#include "views/views.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

using drift::drift_report;
using drift::drift_step;

constexpr const char* runNames[] = {"first run", "second run", "another seed"};

// The view's options, which are those of the command.
constexpr const char* trainingKeys[] = {"strategy", "against", "seed", "steps", "data"};

QString lossText(float loss) { return qs(shortest_text(loss, dtype::f32)); }

QString stepTip(const drift_step& step) {
  return detailTip("step " + QString::number(step.step),
                   {{"distance of the second run", exactText(step.distance)},
                    {"weights that differ", QString::number(step.differing)},
                    {"distance of another seed", exactText(step.reseeded_distance)},
                    {"loss, first run", lossText(step.loss[0])},
                    {"loss, second run", lossText(step.loss[1])},
                    {"loss, another seed", lossText(step.loss[2])}});
}

class DriftView : public View {
 public:
  explicit DriftView(Session& session)
      : View(session, "drift", "Drift", "How does one last bit grow into another model?"),
        m_distance(makePlot("distance")),
        m_loss(makePlot("loss")),
        m_findings(new Prose("findings")),
        m_predictions(new PredictionsPane) {
    const drift::drift_question usual;
    QStringList names{qs(usual.how.text())};
    for (const strategy& how : strategy::all()) names << qs(how.text());
    names.removeDuplicates();
    addChoice("Sum with", "strategy", choicesOf(names));
    addField("Second run at", "against", "", 140)->setPlaceholderText("such as threads=6");
    addField("Seed", "seed", QString::number(usual.seed), 44);
    addField("Steps", "steps", QString::number(usual.steps), 54);
    addPathField("Data", "data", "generated digits", PathField::Files);
    m_legend = addLegend();
    auto* grid = new QGridLayout;
    grid->addWidget(m_distance, 0, 0);
    grid->addWidget(m_loss, 0, 1);
    grid->addWidget(m_findings, 1, 0);
    grid->addWidget(m_predictions, 1, 1);
    for (const int i : {0, 1}) {
      grid->setColumnStretch(i, 3 - i);
      grid->setRowStretch(i, 5 - i);
    }
    body()->addLayout(grid, 1);
  }

  Sections sections() const override { return Conditions; }
  QStringList strategiesInUse() const override { return {option("strategy")}; }
  conditions ownDefaults() const override {
    try {
      return drift::plans_for(question())[0].at;
    } catch (const error&) {
      return {};  // The view says what is wrong.
    }
  }
  QString caption() const override {
    return "One classifier, trained twice from one seed with every sum by " + option("strategy");
  }
  QString report() const override { return m_findings->content(); }

  QString command() const override {
    QStringList words{"drift"};
    for (const char* key : trainingKeys) {
      if (!option(key).isEmpty()) words << QString("--") + key << option(key);
    }
    if (!setup().at.given().empty()) words << "--at" << qs(setup().at.text());
    return commandLine(words);
  }

  Table data() const override {
    Table table{{"step", "distance", "differing_weights", "reseeded_distance", "loss_first",
                 "loss_second", "loss_reseeded"}};
    for (const drift_step& step : m_report->steps) {
      QList<Cell> cells{numericCell(QString::number(step.step)), exactCell(step.distance),
                        numericCell(QString::number(step.differing)),
                        exactCell(step.reseeded_distance)};
      for (const float loss : step.loss) cells << numericCell(lossText(loss));
      table.rows << TableRow{cells};
    }
    return table;
  }

 protected:
  Work work() override {
    return [this, asked = question()](Task& task) {
      const auto show = [&](const drift_report& report) {
        deliver(task,
                [this, copy = std::make_shared<const drift_report>(report)] { m_report = copy; });
      };
      study::stopwatch sinceShown;
      const auto listener = [&](const drift_report& soFar) {
        if (sinceShown.seconds() < 0.1 + 1e-5 * static_cast<double>(soFar.steps.size())) return;
        show(soFar);
        sinceShown = {};
      };
      show(drift::run_drift(asked, listener, task));
    };
  }

  void draw() override {
    const drift_report& done = *m_report;
    Chart distance = chartOf("Distance from the first run's weights", "relative distance");
    distance.series = {lineOf(2, &drift_step::reseeded_distance), lineOf(1, &drift_step::distance)};
    // Room above the lines for the marks' labels.
    distance.series << Series{.name = {}, .look = {{}, Marker::None}, .points = {{0, 30}}};
    distance.badge = badgeOf(done.plans.at(0).where);
    const auto mark = [](Chart& chart, std::optional<std::uint64_t> step, const QString& what) {
      if (step)
        chart.rules << Rule{static_cast<double>(*step),
                            QString("step %1: %2").arg(*step).arg(what)};
    };
    mark(distance, done.first_differing_printed_loss, "the printed loss differs");
    mark(distance, done.first_differing_step, "a bit differs");
    m_distance->setChart(distance);

    Chart loss = chartOf("Loss of each batch", "loss");
    for (const std::size_t run : {0, 1})
      loss.series << lineOf(run, [run](const drift_step& step) { return step.loss[run]; });
    m_loss->setChart(loss);

    QList<LegendEntry> entries;
    for (const std::size_t run : {0, 1, 2})
      entries << LegendEntry{runNames[run], lookOf(run), Qt::SolidLine, false, true};
    m_legend->setEntries(entries);

    const bool hasEnded = !done.weights[0].empty();
    m_predictions->setReport(hasEnded ? m_report : nullptr);
    const QStringList setting = listOf(report::drift_setup(done)) + listOf(done.notes);
    m_findings->setContent(
        (hasEnded ? findingsHtml("What happened", report::drift_findings(done)) : QString()) +
        listHtml("The training", setting));
  }

 private:
  drift::drift_question question() const {
    drift::drift_question asked;
    asked.at = setup().at;
    for (const char* key : trainingKeys) {
      if (!option(key).isEmpty()) setCoreOption(asked, key, option(key));
    }
    return asked;
  }

  Look lookOf(std::size_t run) const {
    const QColor colours[] = {theme().diverging(0), theme().strategy(option("strategy")).colour,
                              theme().faint};
    return {colours[run], Marker::None};
  }

  Series lineOf(std::size_t run, const std::function<double(const drift_step&)>& height) const {
    Series line{runNames[run], lookOf(run)};
    for (const drift_step& step : m_report->steps) {
      line.points << Point{static_cast<double>(step.step), height(step),
                           static_cast<int>(line.points.size())};
    }
    return line;
  }

  Chart chartOf(const QString& title, const QString& up) const {
    Chart chart;
    chart.title = title;
    const auto steps = static_cast<double>(m_report->asked.steps);
    chart.x = {.title = "step", .wholeNumbers = true, .range = Span{-0.02 * steps, 1.02 * steps}};
    chart.y = {.title = up, .logarithmic = true};
    chart.describe = [done = m_report](int id) { return stepTip(done->steps[id]); };
    return chart;
  }

  Legend* m_legend = nullptr;
  Plot* m_distance;
  Plot* m_loss;
  Prose* m_findings;
  PredictionsPane* m_predictions;
  std::shared_ptr<const drift_report> m_report;
};

}  // namespace

View* makeDriftView(Session& session) { return new DriftView(session); }

}  // namespace sumscope::gui
