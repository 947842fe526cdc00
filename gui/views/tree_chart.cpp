#include "views/tree_chart.hpp"

#include <QHash>
#include <cmath>

#include "base/number_text.hpp"
#include "report/captions.hpp"
#include "strings.hpp"
#include "study/step_bits.hpp"

namespace sumscope::gui {
namespace {

QString nodeTip(const study::addition_tree& tree, const traced& node) {
  const auto text = [&](double value) {
    return qs(study::operand_text(value, tree.accumulator)) + "   " + qs(hex_text(value));
  };
  const std::optional<std::size_t> index = tree.find(node.node);
  if (!index) return detailTip(nodeName(tree, node.node), {{"value", text(node.sum)}});
  const auto& [left, right, result] = tree.steps[*index];
  return detailTip(
      nodeName(tree, node.node),
      {{nodeName(tree, left.node), text(left.sum)},
       {nodeName(tree, right.node), right.node == traced::no_node ? QString() : text(right.sum)},
       {"result", text(result.sum)},
       {"correction", result.correction == 0 ? QString() : text(result.correction)},
       {"error", exactText(tree.errors[*index])}});
}

// Without recursion, since a chain is as deep as it is long.
QList<traced> leavesInOrder(const study::addition_tree& tree, const traced& root) {
  QList<traced> order;
  QList<traced> pending{root};
  while (!pending.isEmpty()) {
    const traced next = pending.takeLast();
    if (const std::optional<std::size_t> index = tree.find(next.node)) {
      pending << tree.steps[*index].right << tree.steps[*index].left;
    } else if (next.node != traced::no_node) {
      order << next;
    }
  }
  return order;
}

QString valueLabel(double value, dtype type) {
  const QString text = qs(study::operand_text(value, type));
  return text.size() <= 9 ? text : "≈" + QString::number(value, 'g', 3);
}

}  // namespace

QString nodeName(const study::addition_tree& tree, std::int64_t node) {
  return std::cmp_less(node, tree.count) ? "term " + QString::number(node)
                                         : "step " + QString::number(node - tree.count + 1);
}

QColor errorColour(double share, const Theme& theme) {
  return theme.diverging(std::copysign(std::sqrt(std::abs(share)), share));
}

Chart treeChart(const std::shared_ptr<const study::addition_tree>& tree, double greatestError,
                const Theme& theme, QList<std::int64_t>& nodes) {
  Chart chart;
  const deviation& error = tree->error;
  QString off = qs(report::error_cell(error));
  if (error.ulps) off += " ulps";
  chart.title = QString("%1: error %3, result %2")
                    .arg(qs(tree->label), qs(shortest_text(tree->value, tree->round_to)), off);
  chart.x.hidden = chart.y.hidden = true;
  if (!tree->root || tree->root->node == traced::no_node) {
    chart.message = tree->never_rounds ? "It rounds only its result, so it has no steps to show."
                    : tree->count < 2  ? "There is nothing to add."
                                       : "Its steps are not traced.";
    return chart;
  }

  QHash<std::int64_t, QPointF> places;
  QList<traced> drawn;
  const bool hasLabels = tree->steps.size() < 200;
  const auto pointAt = [&](const traced& node, QPointF place, QColor colour) {
    places[node.node] = place;
    nodes << node.node;
    drawn << node;
    return Point{
        place.x(), place.y(), static_cast<int>(drawn.size() - 1),
        false,     colour,    hasLabels ? valueLabel(node.sum, tree->accumulator) : QString()};
  };
  Series terms{.name = {},
               .look = {theme.faint, Marker::Square},
               .line = Qt::NoPen,
               .radius = 2,
               .labelsAbove = true};
  Series earlier = terms;
  earlier.look.marker = Marker::TriangleDown;
  earlier.radius = 3.5;
  for (const traced& leaf : leavesInOrder(*tree, *tree->root)) {
    (std::cmp_less(leaf.node, tree->count) ? terms : earlier).points
        << pointAt(leaf, {static_cast<double>(drawn.size()), 0}, {});
  }
  const auto leaves = static_cast<double>(drawn.size());
  Series exact{.name = {}, .look = {theme.diverging(0)}, .line = Qt::NoPen, .radius = 2.2};
  Series rounded{.name = {}, .look = {}, .line = Qt::NoPen, .radius = 4.2};
  exact.hasLeaders = rounded.hasLeaders = false;
  double depth = 1;
  for (std::size_t i = 0; i < tree->steps.size(); ++i) {
    const auto& [left, right, result] = tree->steps[i];
    const QPointF a = places[left.node];
    const QPointF b = places.value(right.node, a);
    const QPointF place((a.x() + b.x()) / 2, std::min(a.y(), b.y()) - 1);
    depth = std::max(depth, -place.y());
    chart.edges << QLineF(a, place);
    if (right.node != traced::no_node) chart.edges << QLineF(b, place);
    const double made = tree->errors[i];
    (made == 0 ? exact : rounded).points
        << pointAt(result, place, made == 0 ? QColor() : errorColour(made / greatestError, theme));
  }
  chart.series = {earlier, terms, exact, rounded};
  chart.x.range = Span{-0.5 - 0.05 * leaves, 1.05 * leaves - 0.5};
  chart.y.range = Span{-1.1 * depth, 0.2 * depth};
  chart.describe = [tree, drawn](int id) { return nodeTip(*tree, drawn[id]); };
  return chart;
}

}  // namespace sumscope::gui
