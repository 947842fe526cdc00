#include <QBoxLayout>
#include <QFileInfo>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "strings.hpp"
#include "study/axis.hpp"
#include "study/excerpt.hpp"
#include "views/bits_pane.hpp"
#include "views/tree_chart.hpp"
#include "views/views.hpp"

namespace sumscope::gui {
namespace {

constexpr std::array<const char*, 2> sides = {"left", "right"};

/// A probed tree is named by the absolute path of its file.
bool isProbed(const QString& name) { return name.startsWith('/'); }

struct Traced {
  std::array<std::shared_ptr<const study::addition_tree>, 2> trees;
  std::array<std::optional<std::vector<study::error_so_far>>, 2> curves;
  QString input;
  std::uint64_t length = 0;
  /// Whether no kernel here would add in this order on every run.
  std::array<bool, 2> simulated{};
};

class TraceView : public View {
 public:
  explicit TraceView(Session& session)
      : View(session, "trace", "Trace", "Which additions made the error?"),
        m_running(makePlot("running")),
        m_bits(new BitsPane) {
    setDefault("left", "naive");
    setDefault("right", "fixed");
    m_choices = {addChoice("Compare", "left", {}), addChoice("with", "right", {})};
    addField("Terms in the trees", "terms", "32", 70);
    m_legend = addLegend();
    body()->addWidget(m_running, 4);
    auto* trees = new QHBoxLayout;
    for (const std::size_t side : {0, 1}) {
      trees->addWidget(m_trees[side] = makePlot(sides[side] + QString("Tree")));
      connect(m_trees[side], &Plot::clicked, this, [this, side](int node) {
        if (!hasPicture() || std::cmp_less(node, m_traced.trees[side]->count)) return;
        m_selected = {side, node};
        draw();
      });
    }
    body()->addLayout(trees, 5);
    body()->addWidget(m_bits);
  }

  QString command() const override {
    Setup chosen = setup();
    chosen.strategies = {option("left"), option("right")};
    chosen.strategies.removeIf(isProbed);
    chosen.strategies.removeDuplicates();
    return commandFor(chosen, "analyze");
  }

  Table data() const override {
    Table table{{"strategy", "node", "left_node", "right_node", "left", "right", "result",
                 "correction", "error"}};
    const auto node = [](const traced& t) {
      return numericCell(t.node == traced::no_node ? QString() : QString::number(t.node));
    };
    for (const auto& tree : m_traced.trees) {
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
  void updateControls() override {
    QList<Choice> choices;
    if (const QString path = option("tree"); !path.isEmpty()) {
      choices << Choice{path, "probed: " + displayed(QFileInfo(path).fileName())};
    }
    for (const strategy& how : strategy::all()) choices << Choice{qs(how.text()), qs(how.text())};
    for (const std::size_t side : {0, 1}) {
      m_choices[side]->setChoices(choices);
      m_choices[side]->setValue(option(sides[side]));
    }
  }

  QString workKey() const override {
    return QStringList{command(), option("left"), option("right"), option("terms")}.join('\n');
  }

  Work work() override {
    const std::uint64_t terms = parse_count(option("terms").toStdString()).value_or(0);
    if (terms == 0 || terms > study::max_traced_terms) {
      throw error("a tree can have from 1 to " + std::to_string(study::max_traced_terms) +
                  " terms");
    }
    const QStringList names{option("left"), option("right")};
    Setup chosen = setup();
    chosen.strategies = names;
    chosen.strategies.removeIf(isProbed);
    chosen.setFlag("op", {});
    return [this, whole = study::excerpt{numbers(), chosen.question()}, names, terms](Task& task) {
      const study::excerpt slice = study::worst_slice(whole, task);
      const values x = slice.data.data;
      const auto planOf = [&](std::size_t side) {
        const strategy how = strategy::parse(names[static_cast<qsizetype>(side)].toStdString());
        return study::formed(make_plan(how, x.type, slice.asked.chosen), slice.data.info);
      };
      Traced traced{{}, {}, displayed(qs(slice.data.info.name)), x.count};
      for (const int side : {0, 1}) {
        traced.simulated[side] = !isProbed(names[side]) &&
                                 (planOf(side).where == backend::model || planOf(side).races());
        traced.trees[side] = std::make_shared<const study::addition_tree>(
            isProbed(names[side])
                ? study::trace_tree(study::read_tree_file(names[side].toStdString()), x)
                : study::trace_tree(planOf(side), x.part(0, std::min(terms, x.count))));
      }
      deliver(task, [this, traced] { store(traced); });
      for (const int side : {0, 1}) {
        if (terms >= x.count || isProbed(names[side])) continue;
        constexpr std::size_t samples = 1000;
        deliver(task, [this, side, curve = study::running_error(planOf(side), x, samples, task)] {
          m_traced.curves[side] = curve;
        });
      }
    };
  }

  void draw() override {
    double greatest = 0;
    for (const auto& tree : m_traced.trees) {
      for (const double made : tree->errors) {
        if (std::isfinite(made)) greatest = std::max(greatest, std::abs(made));
      }
    }
    for (const std::size_t side : {0, 1}) {
      const study::addition_tree& tree = *m_traced.trees[side];
      Chart chart = treeChart(m_traced.trees[side], greatest, theme());
      QStringList badge;
      if (tree.count < m_traced.length) badge << "first " + QString::number(tree.count);
      if (m_traced.simulated[side]) badge << "simulated";
      chart.badge = badge.join(", ");
      if (m_selected && m_selected->first == side) chart.selected = m_selected->second;
      m_trees[side]->setChart(std::move(chart));
    }
    drawSelection();
    m_running->setVisible(isLong());
    if (isLong()) m_running->setChart(runningChart());
    m_legend->setEntries(legendEntries(greatest));

    QStringList remarks;
    if (source().outline.axis) remarks << "This is the worst slice, " + m_traced.input + '.';
    if (source().outline.op.is_statistic()) remarks << "This traces the plain sum of the values.";
    if (option("left") == "sorted" || option("right") == "sorted" ||
        setup().at[condition::shuffle] != 0) {
      remarks << "Terms are numbered after sorting or shuffling.";
    }
    setSummary(remarks.join(' '));
  }

 private:
  bool isLong() const {
    return m_traced.length > std::min(m_traced.trees[0]->count, m_traced.trees[1]->count);
  }

  /// It starts on the step that erred most.
  void store(const Traced& traced) {
    m_traced = traced;
    m_selected.reset();
    double worst = -1;
    for (const std::size_t side : {0, 1}) {
      const study::addition_tree& tree = *traced.trees[side];
      for (std::size_t i = 0; i < tree.errors.size(); ++i) {
        const double size = std::isnan(tree.errors[i]) ? HUGE_VAL : std::abs(tree.errors[i]);
        if (size <= worst) continue;
        worst = size;
        m_selected = {side, static_cast<int>(tree.count + i)};
      }
    }
  }

  void drawSelection() {
    if (!m_selected) return m_bits->show(std::nullopt);
    const study::addition_tree& tree = *m_traced.trees[m_selected->first];
    const std::size_t index = m_selected->second - tree.count;
    const trace_step& step = tree.steps[index];
    QString operands = nodeName(tree, step.left.node);
    if (step.right.node != traced::no_node) operands += " + " + nodeName(tree, step.right.node);
    m_bits->show(BitsPane::Addition{QString("%1, %2: %3, in %4")
                                        .arg(qs(tree.label), nodeName(tree, step.result.node),
                                             operands, qs(name_of(tree.accumulator))),
                                    step, tree.accumulator, tree.errors[index]});
  }

  Chart runningChart() const {
    Chart chart;
    chart.title = "Running error over all " + qs(counted(m_traced.length, "term"));
    chart.badge = "simulated step by step";
    chart.x = {.title = "position", .wholeNumbers = true};
    chart.y.title = "error so far";
    QStringList tips;
    for (const std::size_t side : {0, 1}) {
      if (!m_traced.curves[side] || m_traced.curves[side]->empty()) continue;
      const QString name = qs(m_traced.trees[side]->label);
      Series line{.name = name, .look = {colourOf(side), Marker::None}, .points = {{0, 0}}};
      for (const auto& [terms, error] : *m_traced.curves[side]) {
        line.points << Point{static_cast<double>(terms), error, static_cast<int>(tips.size())};
        tips << detailTip(name,
                          {{"terms", QString::number(terms)}, {"error so far", exactText(error)}});
      }
      chart.series << line;
    }
    chart.describe = [tips](int id) { return tips.value(id); };
    if (chart.isEmpty())
      chart.message = m_traced.curves[0] || m_traced.curves[1] ? "No addition rounds." : "Working…";
    return chart;
  }

  /// Some strategies differ only in their markers, and these lines have none.
  QColor colourOf(std::size_t side) const {
    const auto own = [&](std::size_t i) {
      return theme().strategy(qs(m_traced.trees[i]->label)).colour;
    };
    return side == 1 && own(0) == own(1) ? theme().text : own(side);
  }

  QList<LegendEntry> legendEntries(double greatest) const {
    QList<LegendEntry> entries;
    for (const std::size_t side : {0, 1}) {
      if (!m_traced.curves[side] || m_traced.curves[side]->empty()) continue;
      entries << LegendEntry{qs(m_traced.trees[side]->label),
                             {colourOf(side), Marker::None},
                             Qt::SolidLine,
                             false,
                             true};
    }
    entries << LegendEntry{"term", {theme().faint, Marker::Square}}
            << LegendEntry{"exact step", {theme().diverging(0)}};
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
  std::array<Plot*, 2> m_trees{};
  BitsPane* m_bits;
  Traced m_traced;
  std::optional<std::pair<std::size_t, int>> m_selected;  // a side and a node
};

}  // namespace

View* makeTraceView(Session& session) { return new TraceView(session); }

}  // namespace sumscope::gui
