// From a strategy's prefix, window or keyed sums to its means and variances.
#include <cmath>
#include <limits>

#include "base/array_buffer.hpp"
#include "model/adders.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/statistic_job.hpp"

namespace sumscope {
namespace {

class output_job {
 public:
  output_job(const plan& p, const slices& x)
      : plan_(p),
        x_(x),
        order_(p.how.info().outputs->of(p.op)),
        count_(p.op.output_count(x)),
        floats_{x.all, p.types.accumulate} {
    if (p.op.as_statistic() == statistic::sum || p.never_rounds()) return;
    terms_.resize(x.key_count);
    for (const std::int64_t key : x.keys) ++terms_[key];
  }

  void run(double* results) const {
    order_(plan_, x_, results);
    if (plan_.never_rounds()) return;
    const bool finished = plan_.op.window() != 0 && plan_.how.info().outputs->finishes_windows;
    if (plan_.op.is_centred()) {
      plan_.op.has_keys() ? in_two_passes(results) : in_one_pass(results);
      divide_and_root(results);
    } else if (plan_.types.end == ending::mean && !finished) {
      for_each_output([&](std::uint64_t i, double n) { results[i] /= n; });
    }
    const rounding_adder result{{}, plan_.types.round_to};
    for (std::uint64_t i = 0; i < count_; ++i) {
      results[i] = std::isnan(results[i]) ? std::numeric_limits<double>::quiet_NaN()
                                          : result.narrow(results[i]);
    }
  }

 private:
  // Calls `use` with each output and the number of its terms.
  template <class Use>
  void for_each_output(Use use) const {
    const slices out = plan_.op.outputs_of(x_);
    for (std::uint64_t outer = 0, i = 0; outer < out.outer; ++outer) {
      for (std::uint64_t at = 0; at < out.length; ++at) {
        const auto n = static_cast<double>(plan_.op.has_keys() ? terms_[at] : plan_.op.window());
        for (std::uint64_t k = 0; k < out.inner; ++k) use(i++, n);
      }
    }
  }

  // The strategy's sums of the rounded squares of base(outer, row, k, element).
  template <class Base>
  void sum_squares(double* sums, Base base) const {
    array_buffer squares(floats_.type, x_.all.count);
    const output_array out{squares.data(), floats_.type};
    for (std::uint64_t outer = 0, i = 0; outer < x_.outer; ++outer) {
      for (std::uint64_t row = 0; row < x_.length; ++row) {
        for (std::uint64_t k = 0; k < x_.inner; ++k, ++i) {
          const double root = base(outer, row, k, floats_.leaf(i));
          out.set(i, floats_.narrow(root * root));
        }
      }
    }
    slices squared = x_;
    squared.all = squares.view();
    order_(plan_, squared, sums);
  }

  // Each of these two turns the sums of the values into those of the squared deviations.

  void in_two_passes(double* sums) const {
    for_each_output([&](std::uint64_t i, double n) { sums[i] = floats_.narrow(sums[i] / n); });
    sum_squares(sums, [&](std::uint64_t outer, std::uint64_t row, std::uint64_t k, double x) {
      return floats_.add(x, -sums[(outer * x_.key_count + x_.keys[row]) * x_.inner + k]);
    });
  }

  void in_one_pass(double* sums) const {
    std::vector<double> squares(count_);
    sum_squares(squares.data(),
                [](std::uint64_t, std::uint64_t, std::uint64_t, double x) { return x; });
    for_each_output([&](std::uint64_t i, double n) {
      sums[i] = floats_.add(squares[i], -floats_.narrow(floats_.narrow(sums[i] * sums[i]) / n));
    });
  }

  void divide_and_root(double* results) const {
    const rounding_adder working{{}, working_type(plan_.types)};
    const auto ddof = static_cast<double>(plan_.op.ddof());
    for_each_output([&](std::uint64_t i, double n) {
      const double variance = n > ddof ? working.narrow(results[i] / (n - ddof)) : NAN;
      results[i] = plan_.op.takes_root() ? working.narrow(std::sqrt(variance)) : variance;
    });
  }

  const plan& plan_;
  const slices& x_;
  output_orders::order order_;
  std::uint64_t count_;
  rounding_adder floats_;
  std::vector<std::uint64_t> terms_;  // of each key
};

}  // namespace

void compute_outputs(const plan& p, const slices& x, double* results) {
  if (p.op.output_count(x) != 0) output_job(p, x).run(results);
}

}  // namespace sumscope
