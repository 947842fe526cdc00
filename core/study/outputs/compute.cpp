#include "study/outputs/compute.hpp"

#include "io/mapping.hpp"
#include "number/pieces.hpp"
#include "strategy/job.hpp"
#include "strategy/output_orders.hpp"
#include "study/integer_sums.hpp"
#include "study/outputs/gaps.hpp"
#include "sum/keyed.hpp"
#include "sum/running.hpp"

namespace sumscope::study {
namespace {

constexpr std::uint64_t outputs_in_a_piece = 1 << 20;

/// Exact prefixes or windows in C order, a piece at a time.
class running_pieces {
 public:
  running_pieces(plan p, operands of)
      : plan_(std::move(p)), of_(std::move(of)), rule_(rule_of(plan_, gaps_of(of_.x.info))) {}

  std::span<const double> operator()() {
    const slices& x = of_.layout;
    const std::uint64_t window = plan_.op.window();
    const std::uint64_t length = plan_.op.outputs_of(x).length;
    // A piece starts with a whole window, or with 2 KB of totals for each slice.
    const std::uint64_t rows = std::min(
        length - row_, std::max({outputs_in_a_piece / x.inner, window / 4, std::uint64_t{512}}));
    const std::uint64_t blocks =
        rows < length
            ? 1
            : std::min(x.outer - outer_, divide_up(outputs_in_a_piece, x.length * x.inner));
    const std::uint64_t terms = rows + std::max<std::uint64_t>(window, 1) - 1;
    const slices part{x.all.part((outer_ * x.length + row_) * x.inner, blocks * terms * x.inner),
                      blocks, terms, x.inner};
    piece_.resize(blocks * rows * x.inner);
    const execution how = plan_.cpu_execution();
    if (window != 0) {
      exact_windows(part, window, rule_, how, {piece_.data()});
    } else {
      exact_prefixes(part, rule_, how, {piece_.data()}, before_);
    }
    row_ += rows;
    if (row_ == length) {
      row_ = 0;
      outer_ += blocks;
      before_.clear();
    } else if (window == 0) {
      before_.resize(x.inner, term_totals(rule_));
      for (std::uint64_t k = 0; k < x.inner; ++k)
        before_[k].add(strided::of(part, k), 0, rows, how.simd);
    }
    io::done_with(of_.x.owner, part.all);
    return piece_;
  }

 private:
  plan plan_;
  operands of_;
  output_rule rule_;
  std::uint64_t outer_ = 0;
  std::uint64_t row_ = 0;
  std::vector<term_totals> before_;
  std::vector<double> piece_;
};

std::vector<double> exact_by_key(const plan& p, const operands& of) {
  const slices& x = of.layout;
  std::vector<double> results(p.op.output_count(x));
  const auto passed = [&](std::uint64_t first, std::uint64_t count) {
    if (x.outer == 1) io::done_with(of.x.owner, x.all.part(first * x.inner, count * x.inner));
    io::done_with(of.x.info.keys->owner, {&x.keys[first], dtype::f64, count});
  };
  if (!results.empty()) {
    exact_keyed({x, rule_of(p, gaps_of(of.x.info)), false, passed}, p.cpu_execution(),
                {results.data()});
  }
  return results;
}

bool are_short_integers(const result& r, std::uint64_t count) {
  value_reader outputs(r);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (!is_short_integer(outputs.next())) return false;
  }
  return true;
}

}  // namespace

result compute_outputs(const plan& p, const operands& of, bool integers) {
  const std::uint64_t count = p.op.output_count(of.layout);
  const bool is_kernel = p.how.info().installed == installed_sum::exact && p.where == backend::cpu;
  result r{p, {}};
  if (p.never_rounds() && (of.has_remainders() || (of.has_gaps() && !is_kernel))) {
    if (integers) return sum_integers(p, of);
    r.values.resize(count);
    for_each_total(of, p.op, 0, count, [&](std::uint64_t output, const exact_totals& totals) {
      r.values[output] = totals.round(p.op, p.types.round_to);
    });
  } else if (!is_kernel) {
    const operands ready = of.has_gaps() ? without_gaps(of, p.op) : of;
    job work(p, ready.layout);
    const std::span<const double> found = work.run();
    r = {work.what(), {found.begin(), found.end()}};
  } else if (p.op.has_keys()) {
    r.values = exact_by_key(p, of);
  } else {
    r.streamed = [p, of] { return running_pieces(p, of); };
  }
  if (integers && !are_short_integers(r, count)) return sum_integers(p, of);
  if (integers) r.long_integers.emplace();
  return r;
}

}  // namespace sumscope::study
