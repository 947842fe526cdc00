#include "study/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "model/adders.hpp"
#include "number/compensation.hpp"
#include "number/pieces.hpp"
#include "strategy/job.hpp"

namespace sumscope::study {
namespace {

class step_list final : public trace_sink {
 public:
  explicit step_list(addition_tree& into) : into_(into) {}

  void record(const trace_step& step) override {
    into_.steps.push_back(step);
    into_.errors.push_back(error_of(step));
  }

 private:
  addition_tree& into_;
};

class error_buckets final : public trace_sink {
 public:
  error_buckets(std::uint64_t count, std::uint64_t width, std::string activity, progress& monitor)
      : sums(divide_up(count, width)),
        count_(count),
        width_(width),
        activity_(std::move(activity)),
        monitor_(monitor) {}

  void record(const trace_step& step) override {
    compensated<double>& sum = sums[step.result.last_term / width_];
    sum = neumaier_step(sum, error_of(step));
    if (++steps_ % (1 << 18) != 0) return;
    monitor_.report(activity_,
                    std::min(1.0, static_cast<double>(steps_) / static_cast<double>(count_)));
  }

  std::vector<compensated<double>> sums;

 private:
  std::uint64_t count_;
  std::uint64_t width_;
  std::uint64_t steps_ = 0;
  std::string activity_;
  progress& monitor_;
};

plan simulated_sum(plan p) {
  p.where = backend::model;
  return p.computing(ending::sum);
}

void add_result(addition_tree& tree, double value, values x) {
  tree.count = x.count;
  tree.value = value;
  tree.truth = true_result(x);
  tree.error = deviation_of(value, tree.truth, tree.round_to);
}

double total_of(compensated<double> sum) {
  return std::isfinite(sum.sum) ? sum.sum + sum.correction : sum.sum;
}

}  // namespace

addition_tree trace_tree(const plan& p, values x) {
  job work(simulated_sum(p), slices::whole(x));
  addition_tree tree;
  tree.label = p.how.text();
  tree.accumulator = p.types.accumulate;
  tree.round_to = p.types.round_to;
  step_list steps(tree);
  tree.root = work.what().make_model()->trace(work.data().all, steps);
  add_result(tree, work.run()[0], x);
  return tree;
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
  add_result(tree, tree.root->sum, x);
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

bool bit_at(double value, int place) {
  const scaled parts = decode(bits_of(value), format_of(dtype::f64));
  const int position = place - parts.exponent;
  return position >= 0 && position < 64 && (parts.significand >> position & 1) != 0;
}

std::optional<bit_places> places_of(double value, dtype type) {
  if (!std::isfinite(value) || value == 0) return std::nullopt;
  const int highest = std::ilogb(value);
  int lowest = spacing_exponent(highest, type);
  for (int place = lowest - 1; place > highest - format_of(dtype::f64).precision; --place) {
    if (bit_at(value, place)) lowest = place;
  }
  return bit_places{highest, lowest};
}

step_loss loss_in(const trace_step& step, dtype accumulator) {
  const auto& [left, right, result] = step;
  step_loss loss;
  if (!std::isfinite(result.sum)) return loss;
  const int last = result.sum == 0 ? format_of(accumulator).quantum_exponent()
                                   : spacing_exponent(std::ilogb(result.sum), accumulator);
  loss.last_place = last;
  loss.swallowed =
      left.sum != 0 && right.sum != 0 && (result.sum == left.sum || result.sum == right.sum);
  loss.error_ulps = std::ldexp(error_of(step), -last);
  for (const double operand : {left.sum, right.sum}) {
    const std::optional<bit_places> places = places_of(operand, accumulator);
    if (!places) continue;
    for (int place = places->lowest; place <= std::min(places->highest, last - 1); ++place) {
      loss.bits_lost += bit_at(operand, place) ? 1 : 0;
    }
  }
  return loss;
}

std::string operand_text(double value, dtype accumulator) {
  const bool fits = same_number(round_to(value, accumulator), value);
  return shortest_text(value, fits ? accumulator : dtype::f64);
}

std::vector<error_so_far> running_error(const plan& p, values x, std::size_t samples,
                                        progress& monitor) {
  if (x.count == 0) return {};
  const job work(simulated_sum(p), slices::whole(x));
  const std::uint64_t width = divide_up(x.count, samples);
  error_buckets buckets(x.count, width, "tracing " + p.how.text(), monitor);
  if (!work.what().make_model()->trace(work.data().all, buckets)) return {};
  std::vector<error_so_far> curve;
  compensated<double> total{0, 0};
  for (const compensated<double>& bucket : buckets.sums) {
    total = neumaier_step(total, total_of(bucket));
    curve.push_back({std::min(x.count, (curve.size() + 1) * width), total_of(total)});
  }
  return curve;
}

}  // namespace sumscope::study
