#include "study/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.hpp"
#include "model/adders.hpp"
#include "number/compensation.hpp"
#include "number/pieces.hpp"
#include "operation/totals.hpp"
#include "strategy/job.hpp"

namespace sumscope::study {
namespace {

// Nothing else stops a model's loop.
struct enough_steps : std::exception {};

class step_list final : public trace_sink {
 public:
  explicit step_list(addition_tree& into, std::uint64_t first = 0, std::uint64_t end = UINT64_MAX,
                     progress& monitor = progress::none())
      : into_(into), first_(first), end_(end), monitor_(monitor) {}

  void record(const trace_step& step) override {
    if (seen_ == end_) throw enough_steps();
    if (++seen_ % (1 << 18) == 0)
      monitor_.report("tracing", static_cast<double>(seen_) / static_cast<double>(end_));
    if (seen_ <= first_) return;
    into_.steps.push_back(step);
    into_.errors.push_back(error_of(step));
  }

 private:
  addition_tree& into_;
  std::uint64_t first_;
  std::uint64_t end_;
  std::uint64_t seen_ = 0;
  progress& monitor_;
};

double total_of(compensated<double> sum) {
  return std::isfinite(sum.sum) ? sum.sum + sum.correction : sum.sum;
}

class error_buckets final : public trace_sink {
 public:
  error_buckets(std::uint64_t count, std::size_t samples, progress& monitor)
      : count_(count),
        width_(divide_up(count, samples)),
        buckets_(divide_up(count, width_)),
        monitor_(monitor) {}

  void record(const trace_step& step) override {
    const double made = error_of(step);
    const double size = std::isnan(made) ? HUGE_VAL : std::abs(made);
    bucket& own = buckets_[step.result.last_term / width_];
    own.sum = neumaier_step(own.sum, made);
    if (!own.step || size > own.largest) own = {own.sum, size, found_.steps};
    if (size > largest_) std::tie(largest_, found_.worst) = std::pair(size, found_.steps);
    if (size != 0 && !found_.first_lost && step.right.node != traced::no_node &&
        step.left.sum != 0 && step.right.sum != 0 &&
        (step.result.sum == step.left.sum || step.result.sum == step.right.sum)) {
      found_.first_lost = found_.steps;
    }
    if (++found_.steps % (1 << 18) != 0) return;
    monitor_.report("tracing",
                    std::min(1.0, static_cast<double>(found_.steps) / static_cast<double>(count_)));
  }

  error_history finish() {
    compensated<double> total{0, 0};
    for (const bucket& each : buckets_) {
      total = neumaier_step(total, total_of(each.sum));
      found_.curve.push_back(
          {std::min(count_, (found_.curve.size() + 1) * width_), total_of(total), each.step});
    }
    return std::move(found_);
  }

 private:
  struct bucket {
    compensated<double> sum{0, 0};
    double largest = 0;
    std::optional<std::uint64_t> step;
  };

  std::uint64_t count_;
  std::uint64_t width_;
  std::vector<bucket> buckets_;
  double largest_ = 0;
  error_history found_;
  progress& monitor_;
};

job simulated(traced_task task) {
  task.what.where = backend::model;
  return {task.what, slices::whole(task.x), task.with};
}

void add_result(addition_tree& tree, double value, const operation& op, values x, values with) {
  tree.count = x.count;
  tree.value = value;
  tree.truth = true_result(op, x, with);
  tree.error = deviation_of(value, tree.truth, tree.round_to);
}

addition_tree trace_range(const traced_task& task, std::uint64_t first, std::uint64_t end,
                          progress& monitor) {
  job work = simulated(task);
  addition_tree tree;
  tree.label = task.what.how.text();
  tree.accumulator = task.what.types.accumulate;
  tree.round_to = task.what.types.round_to;
  tree.never_rounds = task.what.never_rounds();
  step_list steps(tree, first, end, monitor);
  try {
    tree.root = work.trace(steps);
  } catch (const enough_steps&) {
    tree.root.reset();
  }
  add_result(tree, work.run()[0], task.what.op, task.x, task.with);
  return tree;
}

}  // namespace

std::optional<std::size_t> addition_tree::find(std::int64_t node) const {
  const auto found = std::ranges::lower_bound(
      steps, node, {}, [](const trace_step& step) { return step.result.node; });
  if (found == steps.end() || found->result.node != node) return std::nullopt;
  return found - steps.begin();
}

addition_tree trace_tree(const traced_task& task) {
  return trace_range(task, 0, UINT64_MAX, progress::none());
}

addition_tree trace_steps(const traced_task& task, std::uint64_t first, std::uint64_t count,
                          progress& monitor) {
  addition_tree run = trace_range(task, first, first + count, monitor);
  run.root.reset();
  return run;
}

addition_tree part_around(const addition_tree& run, std::uint64_t step, std::size_t count) {
  std::vector<std::optional<std::size_t>> users(run.steps.size());
  for (std::size_t i = 0; i < run.steps.size(); ++i) {
    for (const traced& operand : {run.steps[i].left, run.steps[i].right}) {
      if (const auto made = run.find(operand.node)) users[*made] = i;
    }
  }
  std::vector<std::size_t> taken;
  std::vector<bool> is_taken(run.steps.size());
  const auto take = [&](std::optional<std::size_t> i) {
    if (!i || is_taken[*i] || taken.size() == count) return;
    is_taken[*i] = true;
    taken.push_back(*i);
  };
  take(run.find(static_cast<std::int64_t>(run.count + step)));
  for (std::size_t done = 0; done < taken.size();) {
    const std::size_t i = taken[done++];
    for (const auto near :
         {run.find(run.steps[i].left.node), run.find(run.steps[i].right.node), users[i]})
      take(near);
  }
  std::ranges::sort(taken);
  addition_tree part = run;
  part.steps.clear();
  part.errors.clear();
  for (const std::size_t i : taken) {
    part.steps.push_back(run.steps[i]);
    part.errors.push_back(run.errors[i]);
    part.root = run.steps[i].result;
  }
  return part;
}

addition_tree trace_tree(const tree_file& order, values x) {
  if (x.count < order.count) {
    throw error(fmt::format("the tree of {} adds {} values, and the input has {}", order.label,
                            order.count, x.count));
  }
  x = x.part(0, order.count);
  addition_tree tree;
  tree.label = order.label;
  tree.round_to = tree.accumulator = order.accumulator;
  step_list steps(tree);
  tracing_adder adder(x, order.accumulator, steps);
  std::vector<traced> nodes;
  nodes.reserve(order.count + order.additions.size());
  for (std::uint64_t i = 0; i < order.count; ++i) nodes.push_back(adder.leaf(i));
  for (const auto& [left, right] : order.additions) {
    nodes.push_back(adder.add(nodes[left], nodes[right]));
  }
  tree.root = nodes.empty() ? tracing_adder::zero() : nodes.back();
  add_result(tree, tree.root->sum, {}, x, {});
  return tree;
}

double error_of(const trace_step& step) {
  const auto& [left, right, result] = step;
  if (!std::isfinite(result.sum)) {
    const bool opposed = std::isinf(left.sum) && left.sum == -right.sum;
    return opposed || (std::isfinite(left.sum) && std::isfinite(right.sum)) ? result.sum : 0;
  }
  const auto [nearest, rest] = two_sum(left.sum, right.sum);
  // All of these are tiny beside the sums, which have cancelled.
  compensated<double> total = two_sum(result.sum - nearest, -rest);
  for (const double part : {result.correction, -left.correction, -right.correction}) {
    if (part != 0) total = neumaier_step(total, part);
  }
  return total_of(total);
}

error_history running_error(const traced_task& task, std::size_t samples, progress& monitor) {
  if (task.x.count == 0) return {};
  error_buckets buckets(task.x.count, samples, monitor);
  if (!simulated(task).trace(buckets)) return {};
  return buckets.finish();
}

error_history running_error(const addition_tree& whole) {
  if (whole.steps.empty()) return {};
  error_buckets buckets(whole.count, 1, progress::none());
  for (const trace_step& step : whole.steps) buckets.record(step);
  return buckets.finish();
}

}  // namespace sumscope::study
