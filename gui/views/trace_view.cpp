#include <QBoxLayout>
#include <QFileInfo>
#include <QPushButton>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "strings.hpp"
#include "views/step_pane.hpp"
#include "views/step_words.hpp"
#include "views/traced_sum.hpp"
#include "views/tree_chart.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

constexpr std::array<const char*, 2> sides = {"left", "right"};

using Target = std::function<std::optional<std::uint64_t>()>;

struct Traced {
  QString key;
  std::shared_ptr<const Source> source;
  QString input;
  std::vector<TracedSum> sums;
};

/// The option `step` is a number from 1 in the sum that `side` names, and without it the worst.
struct Position {
  std::size_t side = 0;
  std::optional<std::uint64_t> step;

  std::uint64_t in(const Traced& traced, std::size_t i) const {
    const study::error_history& history = traced.sums[i].history();
    const std::uint64_t wanted = i == side && step ? *step : history.worst.value_or(0);
    return std::min(wanted, std::max<std::uint64_t>(history.steps, 1) - 1);
  }
};

class TraceView : public View {
 public:
  explicit TraceView(Session& session)
      : View(session, "trace", "Trace", "Which additions made the error?"),
        m_running(makePlot("running")),
        m_bits(new StepPane) {
    m_choices = {addChoice("Compare", "left", {}), addChoice("with", "right", {})};
    addField("Terms in a tree", "terms", "16", 70);
    m_legend = addLegend();
    body()->addWidget(m_running, 4);
    auto* trees = new QHBoxLayout;
    for (const std::size_t side : {0, 1}) {
      trees->addWidget(m_plots[side] = makePlot(sides[side] + QString("Tree")));
      connect(m_plots[side], &Plot::clicked, this, [this, side](int id) {
        const auto node = static_cast<std::uint64_t>(m_nodes[side].at(id));
        if (node >= m_trees[side]->count) goTo(side, node - m_trees[side]->count);
      });
    }
    connect(m_running, &Plot::clicked, this, [this](int id) {
      const std::size_t side = id % 2;
      goTo(side, m_traced.sums[side].history().curve.at(id / 2).step);
    });
    body()->addLayout(trees, 5);
    body()->addLayout(stepControls());
    body()->addWidget(m_bits);
  }

  Sections sections() const override { return Input | Arithmetic | Conditions; }
  QStringList strategiesInUse() const override {
    QStringList names{option("left"), option("right")};
    names.removeIf(isProbed);
    names.removeDuplicates();
    return names;
  }

  QString command() const override {
    Setup chosen = setup();
    chosen.strategies = strategiesInUse();
    return commandFor(chosen, "analyze");
  }

  Table data() const override {
    Table table{{"strategy", "node", "left_node", "right_node", "left", "right", "result",
                 "correction", "error"}};
    const auto node = [](const traced& t) {
      return numericCell(t.node == traced::no_node ? QString() : QString::number(t.node));
    };
    for (const auto& tree : m_trees) {
      for (std::size_t i = 0; i < tree->steps.size(); ++i) {
        const auto& [left, right, result] = tree->steps[i];
        table.rows << TableRow{
            {{qs(tree->label)},
             node(result),
             node(left),
             node(right),
             exactCell(left.sum),
             exactCell(right.node == traced::no_node ? std::nullopt : std::optional(right.sum)),
             exactCell(result.sum),
             exactCell(result.correction),
             exactCell(tree->errors[i])}};
      }
    }
    return table;
  }

 protected:
  void updateDefaults() override {
    const bool isEntry = setup().isExcerpt && session().setup().chosenOperation().is_matrix();
    setDefault("left", isEntry ? "fused" : "naive");
    setDefault("right", "fixed");
  }

  void updateControls() override {
    QList<Choice> choices;
    if (const QString path = option("tree"); !path.isEmpty()) {
      choices << Choice{path, "probed: " + displayed(QFileInfo(path).fileName())};
    }
    choices << choicesOf(strategiesFor(setup(), source().outline.info.type));
    for (const std::size_t side : {0, 1}) {
      m_choices[side]->setChoices(choices);
      m_choices[side]->setValue(option(sides[side]));
    }
    const auto lacks = [this](std::size_t i) {
      return !m_traced.sums[i].has(position().in(m_traced, i));
    };
    if (m_traced.key == sumsKey() && (lacks(0) || lacks(1))) ++m_jumps;
  }

  QString workKey() const override { return sumsKey() + QString::number(m_jumps); }

  Work work() override {
    const std::uint64_t terms = termsInATree();
    Setup chosen = setup();
    // With an axis, the slice is the overview's.
    if (chosen.strategies.isEmpty()) chosen.strategies = strategiesInUse();
    Traced known{sumsKey(), session().source(), {}, {}};
    if (known.key == m_traced.key && known.source == m_traced.source) known = m_traced;
    return [this, known, whole = study::excerpt{numbers(), source().question(chosen)}, terms,
            names = QStringList{option("left"), option("right")},
            at = position()](Task& task) mutable {
      if (known.sums.empty()) {
        const study::excerpt x = study::worst_slice(whole, task);
        known.input = displayed(qs(x.data.info.name));
        for (const QString& name : names) known.sums.emplace_back(name, x, terms, task);
      }
      for (const std::size_t side : {0, 1}) known.sums[side].reach(at.in(known, side), task);
      deliver(task, [this, known] { m_traced = known; });
    };
  }

  void draw() override {
    const Position at = position();
    double greatest = 0;
    for (const std::size_t side : {0, 1}) {
      m_trees[side] = m_traced.sums[side].treeAt(
          at.in(m_traced, side), std::max<std::uint64_t>(termsInATree() / 2 - 1, 1));
      for (const double made : m_trees[side]->errors) {
        if (std::isfinite(made)) greatest = std::max(greatest, std::abs(made));
      }
    }
    for (const std::size_t side : {0, 1}) {
      m_nodes[side].clear();
      Chart chart = treeChart(m_trees[side], greatest, theme(), m_nodes[side]);
      QStringList badge;
      if (!m_traced.sums[side].isWhole() && !chart.isEmpty()) badge << "a part";
      if (m_traced.sums[side].isSimulated()) badge << "simulated";
      chart.badge = badge.join(", ");
      if (side == activeSide())
        chart.selected = static_cast<int>(m_nodes[side].indexOf(selectedNode()));
      m_plots[side]->setChart(std::move(chart));
    }
    drawStep();
    m_running->setVisible(hasCurve(0) || hasCurve(1));
    if (hasCurve(0) || hasCurve(1)) m_running->setChart(runningChart());
    m_legend->setEntries(legendEntries(greatest));

    QStringList remarks;
    const operation& op = source().outline.op;
    if (source().outline.axis) remarks << "This is the worst slice, " + m_traced.input + '.';
    if (const QString name = option(sides[activeSide()]);
        op != operation() && activeHistory().steps != 0) {
      remarks << (isProbed(name) ? "A probed tree adds the values themselves."
                                 : termsSentence(op, strategy::parse(name.toStdString())));
    }
    if (showsExcerpt() && session().setup().chosenOperation().window() != 0)
      remarks << "The window is taken alone: a running one carries errors from earlier terms too.";
    if (const dtype type = m_trees[activeSide()]->round_to;
        activeHistory().steps != 0 && !holds(type, m_trees[activeSide()]->accumulator))
      remarks << "After the last step the sum is rounded to " + qs(name_of(type)) + '.';
    if (strategiesInUse().contains("sorted") || setup().at[condition::shuffle] != 0)
      remarks << "Terms are numbered after sorting or shuffling.";
    setSummary(remarks.join(' '));
  }

 private:
  QString sumsKey() const {
    return QStringList{command(), option("left"), option("right"), option("terms")}.join('\n');
  }

  std::uint64_t termsInATree() const {
    const std::uint64_t terms = parse_count(option("terms").toStdString()).value_or(0);
    if (terms < 1 || terms > study::max_traced_terms)
      throw error("a tree can have from 1 to " + std::to_string(study::max_traced_terms) +
                  " terms");
    return std::max<std::uint64_t>(terms, 2);
  }

  Position position() const {
    const std::uint64_t step = parse_count(option("step").toStdString()).value_or(0);
    return {option("side") == sides[1] ? 1U : 0U,
            step == 0 ? std::nullopt : std::optional(step - 1)};
  }

  /// With nothing chosen, the other side stands in for a left one that has no steps.
  std::size_t activeSide() const {
    return m_traced.sums[0].history().steps == 0 ? 1 : position().side;
  }
  std::uint64_t activeStep() const { return position().in(m_traced, activeSide()); }
  const study::error_history& activeHistory() const {
    return m_traced.sums[activeSide()].history();
  }
  std::int64_t selectedNode() const {
    return static_cast<std::int64_t>(m_trees[activeSide()]->count + activeStep());
  }
  bool isLong() const { return !m_traced.sums[0].isWhole() || !m_traced.sums[1].isWhole(); }

  void goTo(std::size_t side, std::optional<std::uint64_t> step) {
    if (!hasPicture() || !step) return;
    session().edit([&](Setup& next) {
      next.options["trace.side"] = sides[side];
      next.options["trace.step"] = QString::number(*step + 1);
    });
  }

  QLayout* stepControls() {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(10, 2, 10, 2);
    row->setSpacing(6);
    const auto add = [&](const char* name, const char* text, const Target& target) {
      auto* button = new QPushButton(text);
      button->setObjectName(name);
      connect(button, &QPushButton::clicked, this,
              [this, target] { goTo(activeSide(), target()); });
      m_buttons.emplace_back(button, target);
      row->addWidget(button);
    };
    add("worstStep", "Worst step", [this] { return activeHistory().worst; });
    add("firstLost", "First lost term", [this] { return activeHistory().first_lost; });
    add("previousStep", "Previous",
        [this] { return activeStep() == 0 ? std::nullopt : std::optional(activeStep() - 1); });
    add("nextStep", "Next", [this] {
      return activeStep() + 1 >= activeHistory().steps ? std::nullopt
                                                       : std::optional(activeStep() + 1);
    });
    m_step = new TextField("step", {}, [this](const QString& text) {
      const std::uint64_t step = parse_count(text.toStdString()).value_or(0);
      if (step != 0) goTo(activeSide(), step - 1);
    });
    m_step->setAccessibleName("Step");
    m_step->setMaximumWidth(110);
    row->addWidget(plainLabel(" Step"));
    row->addWidget(m_step);
    row->addWidget(m_stepCount = plainLabel({}, "stepCount"), 1);
    return row;
  }

  void drawStep() {
    for (const auto& [button, target] : m_buttons) button->setEnabled(target().has_value());
    const study::addition_tree& tree = *m_trees[activeSide()];
    const std::optional<std::size_t> index = tree.find(selectedNode());
    m_step->setValue(index ? QString::number(activeStep() + 1) : QString());
    m_stepCount->setText(QString("of %1 in %2").arg(activeHistory().steps).arg(qs(tree.label)));
    if (!index) return m_bits->setMessage("There is no addition to show.");
    const io::description& info = source().data->info;
    const bool isTyped =
        !source().outline.op.is_statistic() &&
        (info.source_type == "text" || setup().inputWord().startsWith("gen:constant"));
    m_bits->setStep(tree, *index, isTyped ? std::optional(info.type) : std::nullopt);
  }

  /// Ids alternate between the two sides.
  Chart runningChart() const {
    Chart chart;
    chart.title = "Running error over all " +
                  qs(counted(std::max(m_trees[0]->count, m_trees[1]->count), "term"));
    chart.badge = "simulated step by step";
    chart.usesKey = false;
    chart.x = {.title = "position", .wholeNumbers = true};
    chart.y.title = "error so far";
    for (const std::size_t side : {0, 1}) {
      if (!hasCurve(side)) continue;
      Series line{.name = qs(m_trees[side]->label),
                  .look = {colourOf(side), Marker::None},
                  .points = {{0, 0}}};
      for (const study::error_so_far& point : m_traced.sums[side].history().curve) {
        line.points << Point{static_cast<double>(point.terms), point.error,
                             static_cast<int>(2 * (line.points.size() - 1) + side)};
      }
      chart.series << line;
    }
    const study::addition_tree& tree = *m_trees[activeSide()];
    if (const std::optional<std::size_t> index = tree.find(selectedNode())) {
      chart.rules << Rule{static_cast<double>(tree.steps[*index].result.last_term + 1),
                          nodeName(tree, selectedNode())};
    }
    chart.describe = [sums = m_traced.sums, trees = m_trees](int id) {
      const study::error_so_far& point = sums[id % 2].history().curve[id / 2];
      return detailTip(
          qs(trees[id % 2]->label),
          {{"terms", QString::number(point.terms)},
           {"error so far", exactText(point.error)},
           {"a click shows",
            point.step ? "step " + QString::number(*point.step + 1) + ", the worst here" : ""}});
    };
    return chart;
  }

  bool hasCurve(std::size_t side) const {
    return !m_traced.sums[side].isWhole() && !m_traced.sums[side].history().curve.empty();
  }

  /// Some strategies differ only in their markers, and these lines have none.
  QColor colourOf(std::size_t side) const {
    const auto own = [&](std::size_t i) { return theme().strategy(qs(m_trees[i]->label)).colour; };
    return side == 1 && own(0) == own(1) ? theme().text : own(side);
  }

  QList<LegendEntry> legendEntries(double greatest) const {
    QList<LegendEntry> entries;
    for (const std::size_t side : {0, 1}) {
      if (hasCurve(side))
        entries << LegendEntry{
            qs(m_trees[side]->label), {colourOf(side), Marker::None}, Qt::SolidLine, false, true};
    }
    entries << LegendEntry{"term", {theme().faint, Marker::Square}};
    if (isLong())
      entries << LegendEntry{"sum of earlier steps", {theme().faint, Marker::TriangleDown}};
    entries << LegendEntry{"exact step", {theme().diverging(0)}};
    if (greatest == 0) return entries;
    LegendEntry ramp{"error of a step"};
    constexpr int steps = 12;
    for (int i = -steps; i <= steps; ++i)
      ramp.ramp << errorColour(static_cast<double>(i) / steps, theme());
    ramp.rampHigh = '+' + qs(figure(greatest));
    ramp.rampLow = u'−' + qs(figure(greatest));
    return entries << ramp;
  }

  std::array<ChoiceBox*, 2> m_choices{};
  Legend* m_legend = nullptr;
  Plot* m_running;
  std::array<Plot*, 2> m_plots{};
  QList<std::pair<QPushButton*, Target>> m_buttons;
  TextField* m_step = nullptr;
  QLabel* m_stepCount = nullptr;
  StepPane* m_bits;
  Traced m_traced;
  int m_jumps = 0;  // to steps that were not at hand
  std::array<std::shared_ptr<const study::addition_tree>, 2> m_trees;
  std::array<QList<std::int64_t>, 2> m_nodes;
};

}  // namespace

View* makeTraceView(Session& session) { return new TraceView(session); }

}  // namespace sumscope::gui
