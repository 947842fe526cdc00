#include "views/tree_chart.hpp"

#include <cmath>

#include "base/number_text.hpp"
#include "report/captions.hpp"
#include "strings.hpp"

namespace sumscope::gui {
namespace {

QString nodeTip(const study::addition_tree& tree, const std::vector<double>& terms, int node) {
  const auto text = [&](double value) {
    return qs(study::operand_text(value, tree.accumulator)) + "   " + qs(hex_text(value));
  };
  if (node < std::ssize(terms))
    return detailTip(nodeName(tree, node), {{"value", text(terms[node])}});
  const std::size_t index = node - terms.size();
  const auto& [left, right, result] = tree.steps[index];
  return detailTip(
      nodeName(tree, node),
      {{nodeName(tree, left.node), text(left.sum)},
       {nodeName(tree, right.node), right.node == traced::no_node ? QString() : text(right.sum)},
       {"result", text(result.sum)},
       {"correction", result.correction == 0 ? QString() : text(result.correction)},
       {"error", exactText(tree.errors[index])}});
}

// Without recursion, since a chain is as deep as it is long.
std::vector<std::int64_t> termsInOrder(const study::addition_tree& tree) {
  std::vector<std::int64_t> order;
  std::vector<std::int64_t> pending{tree.root->node};
  while (!pending.empty()) {
    const std::int64_t node = pending.back();
    pending.pop_back();
    if (node == traced::no_node) continue;
    if (std::cmp_less(node, tree.count)) {
      order.push_back(node);
    } else {
      pending.push_back(tree.steps[node - tree.count].right.node);
      pending.push_back(tree.steps[node - tree.count].left.node);
    }
  }
  return order;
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
                const Theme& theme) {
  Chart chart;
  const deviation& error = tree->error;
  QString off = qs(report::error_cell(error));
  if (error.ulps) off += " ulps";
  chart.title = QString("%1 gives %2, error %3")
                    .arg(qs(tree->label), qs(shortest_text(tree->value, tree->round_to)), off);
  chart.x.hidden = chart.y.hidden = true;
  if (!tree->root || tree->root->node == traced::no_node) {
    chart.message = "This strategy has no tree of rounded additions to show.";
    return chart;
  }

  std::vector<QPointF> places(tree->count + tree->steps.size());
  std::vector<double> values(tree->count, tree->root->sum);
  Series terms{.name = {},
               .look = {theme.faint, Marker::Square},
               .line = Qt::NoPen,
               .radius = 2,
               .labelsAbove = true};
  for (const std::int64_t term : termsInOrder(*tree)) {
    places[term] = {static_cast<double>(terms.points.size()), 0};
    terms.points << Point{
        .x = places[term].x(), .id = static_cast<int>(term), .label = QString::number(term)};
  }
  Series exact{.name = {}, .look = {theme.diverging(0)}, .line = Qt::NoPen, .radius = 2.2};
  Series rounded{.name = {}, .look = {}, .line = Qt::NoPen, .radius = 4.2};
  double depth = 1;
  for (std::size_t i = 0; i < tree->steps.size(); ++i) {
    const auto& [left, right, result] = tree->steps[i];
    const QPointF a = places[left.node];
    const QPointF b = right.node == traced::no_node ? a : places[right.node];
    const QPointF place = places[result.node] = {(a.x() + b.x()) / 2, std::min(a.y(), b.y()) - 1};
    depth = std::max(depth, -place.y());
    for (const traced& operand : {left, right}) {
      if (operand.node == traced::no_node) continue;
      chart.edges << QLineF(places[operand.node], place);
      if (std::cmp_less(operand.node, tree->count)) values[operand.node] = operand.sum;
    }
    const double made = tree->errors[i];
    (made == 0 ? exact : rounded).points
        << Point{place.x(), place.y(), static_cast<int>(result.node), false,
                 made == 0 ? QColor() : errorColour(made / greatestError, theme)};
  }
  chart.series = {terms, exact, rounded};
  chart.y.range = Span{-1.05 * depth, 0.12 * depth};
  chart.describe = [tree, values = std::move(values)](int node) {
    return nodeTip(*tree, values, node);
  };
  return chart;
}

}  // namespace sumscope::gui
