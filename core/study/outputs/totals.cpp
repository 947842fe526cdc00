#include "study/outputs/totals.hpp"

#include <cmath>

#include "number/compensation.hpp"
#include "study/outputs/gaps.hpp"

namespace sumscope::study {

output_totals::output_totals(const operands& of, const operation& op)
    : x_(of.layout),
      outputs_(op.outputs_of(x_)),
      op_(op),
      layers_(layers_of(of.x, true)),
      rest_(layers_.size() - 1),
      totals_({op.as_statistic(), op.ddof(), dtype::f64, gaps_of(of.x.info)}) {
  if (op.has_keys()) sorted_.emplace(x_);
}

void output_totals::change(std::uint64_t row, bool removing) {
  const std::uint64_t place = start_ + row * x_.inner;
  for (std::size_t i = 0; i < rest_.size(); ++i) rest_[i] = layers_[i + 1][place];
  removing ? totals_.remove(layers_[0][place], rest_) : totals_.add(layers_[0][place], rest_);
}

exact_totals output_totals::at(std::uint64_t output) {
  const std::uint64_t along = output / x_.inner % outputs_.length;
  const std::uint64_t start =
      x_.start(output / x_.inner / outputs_.length * x_.inner + output % x_.inner);
  const std::uint64_t first = op_.window() != 0 ? along : 0;
  const std::uint64_t last = along + std::max<std::uint64_t>(op_.window(), 1);
  if (sorted_ || start != start_ || last < last_ || first >= last_) {
    totals_.clear();
    start_ = start;
    first_ = last_ = first;
  }
  if (sorted_) {
    for (const std::uint64_t row : sorted_->of(along)) change(row, false);
  } else {
    for (; first_ < first; ++first_) change(first_, true);
    for (; last_ < last; ++last_) change(last_, false);
  }
  return {totals_.sum(), totals_.squares()};
}

void output_totals::for_each(std::uint64_t first, std::uint64_t last,
                             const std::function<void(std::uint64_t, exact_totals&)>& use) {
  for (std::uint64_t column = 0; column < std::min(x_.inner, last - first); ++column) {
    for (std::uint64_t output = first + column; output < last; output += x_.inner) {
      exact_totals totals = at(output);
      use(output, totals);
    }
  }
}

// A running sum seldom needs more than two doubles, which spares rounding a long accumulator for
// each output.
void output_totals::approximate_slice(std::uint64_t slice, estimate* outputs) {
  bool is_held = op_.is_ordered() && !op_.is_statistic() && rest_.empty();
  compensated<double> total{0, 0};
  const auto add = [&](std::uint64_t row, double sign) {
    const auto [high, error] =
        two_sum(total.sum, sign * layers_[0][x_.start(slice) + row * x_.inner]);
    const auto [low, lost] = two_sum(total.correction, error);
    total = two_sum(high, low);
    is_held = lost == 0 && std::isfinite(total.sum);
  };
  const std::uint64_t window = op_.window();
  for (std::uint64_t row = 0; is_held && row + 1 < window; ++row) add(row, 1);
  for (std::uint64_t along = 0; along < outputs_.length; ++along) {
    const std::uint64_t end = along + std::max<std::uint64_t>(window, 1);
    if (is_held && window != 0 && along != 0) add(along - 1, -1);
    if (is_held) add(end - 1, 1);
    const std::uint64_t output = outputs_.start(slice) + along * x_.inner;
    // Only the terms tell the sign of a zero.
    outputs[output] = is_held && total.sum != 0 ? estimate_of(op_, total.sum, total.correction,
                                                              window != 0 ? window : end)
                                                : at(output).approximate(op_);
  }
}

std::vector<estimate> output_totals::approximate_all() {
  std::vector<estimate> all(op_.output_count(x_));
  for (std::uint64_t slice = 0; slice < x_.count(); ++slice) approximate_slice(slice, all.data());
  return all;
}

}  // namespace sumscope::study
