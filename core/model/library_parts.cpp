#include "model/library_parts.hpp"

#include "base/rational.hpp"
#include "number/values.hpp"

namespace sumscope {
namespace {

class loss_counter final : public trace_sink {
 public:
  void record(const trace_step& step) override {
    const auto& [left, right, result] = step;
    ++steps_;
    if (left.correction != 0 || result.correction != 0) {
      long_accumulator gap;
      for (const double part : {left.sum, left.correction, right.sum}) gap.add(part);
      for (const double part : {result.sum, result.correction}) gap.add(-part);
      lost_ += std::abs(from_bits<double>(gap.round(dtype::f64)));
    } else if (right.node == traced::no_node) {
      lost_ += std::abs(left.sum - result.sum);
    } else {
      magnitudes_ += std::abs(result.sum);
    }
  }

  double bound(dtype accumulator) const {
    const auto up = [&](double total) { return total == 0 ? 0 : inflate(total, steps_ + 2); };
    const double adding =
        magnitudes_ == 0 ? 0 : inflate(magnitudes_ * unit_roundoff(accumulator), steps_ + 2);
    const double total = add_up(adding, up(lost_));
    return std::isnan(total) ? infinity : total;
  }

 private:
  double magnitudes_ = 0;
  double lost_ = 0;
  std::uint64_t steps_ = 0;
};

class library_model final : public model {
 public:
  library_model(model_ptr sum, arithmetic types, mean_rule mean, bound_rule bound,
                std::uint64_t slices)
      : model(types), sum_(std::move(sum)), mean_(mean), bound_(bound), slices_(slices) {}

  double result(values x) const override { return finish(sum_->result(x), x.count); }

  std::optional<losses> audit(values x) const override { return sum_->audit(x); }

  std::optional<traced> trace(values x, trace_sink& sink) const override {
    return sum_->trace(x, sink);
  }

 private:
  bool has_own_mean() const {
    return types().end == ending::mean && mean_ != mean_rule::rounded_once;
  }

  double finish(double sum, std::uint64_t count) const {
    if (!has_own_mean() || count == 0 || !std::isfinite(sum)) return types().finish(sum, count);
    const auto mean_in = [&]<class T>(T total) -> double {
      if (mean_ == mean_rule::divided) return total / static_cast<T>(count);
      return total * (static_cast<T>(slices_) / static_cast<T>(slices_ * count));
    };
    const bool wide = types().accumulate == dtype::f64;
    return round_to(wide ? mean_in(sum) : mean_in(static_cast<float>(sum)), types().round_to);
  }

  std::optional<double> accumulation_bound(values x) const override {
    const double adding = bound_ == bound_rule::stepwise
                              ? stepwise_bound(*sum_, x, types().accumulate)
                              : sum_->bound(x, 1).value_or(infinity);
    if (!has_own_mean()) return adding;
    // A mean that is not the quotient rounded once is the exact mean of a slightly different sum.
    const double sum = sum_->result(x);
    const double mean = finish(sum, x.count);
    if (!std::isfinite(mean)) return infinity;
    if (mean == types().finish(sum, x.count)) return adding;
    const rational implied = rational::of(mean) * rational::of_integer(x.count);
    return add_up(adding, (implied - rational::of(sum)).abs().round_up());
  }

  model_ptr sum_;
  mean_rule mean_;
  bound_rule bound_;
  std::uint64_t slices_;
};

}  // namespace

double stepwise_bound(const model& order, values x, dtype accumulator) {
  loss_counter losses;
  order.trace(x, losses);
  return losses.bound(accumulator);
}

model_ptr finished(model_ptr sum, arithmetic types, mean_rule mean, bound_rule bound,
                   std::uint64_t slices) {
  return std::make_unique<library_model>(std::move(sum), types, mean, bound, slices);
}

}  // namespace sumscope
