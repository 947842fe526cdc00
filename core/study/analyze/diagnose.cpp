#include "study/analyze/diagnose.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/bounds.hpp"
#include "strategy/job.hpp"
#include "study/effort.hpp"
#include "sum/exact.hpp"
#include "sum/gather.hpp"

namespace sumscope::study {
namespace {

constexpr std::uint64_t max_terms_to_trace = 16;

// The exact sum of `change(bits, format)` over the terms.
template <class Change>
rational sum_of_changed(values x, Change change) {
  constexpr std::uint64_t piece = 8192;
  array_buffer changed(x.type, piece);
  long_accumulator total;
  with_type(x.type, [&]<class T>(T) {
    for (std::uint64_t first = 0; first < x.count; first += piece) {
      const std::uint64_t length = std::min(piece, x.count - first);
      for (std::uint64_t i = 0; i < length; ++i) {
        changed.as<T>()[i] =
            from_bits<T>(change(bits_of(x.as<T>()[first + i]), format_of(dtype_of<T>)));
      }
      exact_add(total, changed.view().part(0, length));
    }
  });
  return *true_result(total).finite;
}

/// Looks into one slice whose terms are all finite.
class examination {
 public:
  examination(const input_report& input, values x, const question& asked, diagnosis& found)
      : input_(input),
        x_(x),
        asked_(asked),
        found_(found),
        truth_(*input.truth),
        rows_(input.comparable()),
        sum_(*true_result(x).finite),
        magnitudes_(sum_of_changed(
            x, [](std::uint64_t bits, format f) { return bits & (f.sign_bit() - 1); })) {}

  void look_briefly() {
    if (magnitudes_.sign() != 0) {
      // This differs from `sum_` where there are remainders.
      const rational net =
          truth_.finite->abs() * rational::of_integer(input_.op == ending::mean ? x_.count : 1);
      const rational size = magnitudes_ == sum_.abs() ? net : std::max(magnitudes_, net);
      found_.condition_number = net.sign() == 0
                                    ? exact_number::of(std::numeric_limits<double>::infinity())
                                    : exact_number{size / net};
    }
    for (const result* r : rows_) {
      const int digits = correct_digits(value_of(*r), truth_, r->what.types.round_to);
      found_.trusted_digits = std::min(found_.trusted_digits.value_or(digits), digits);
    }
  }

  void look_closely(progress& monitor) {
    const result* comparable = furthest_of(rows_);
    // A comparable result comes first, and so wins a tie.
    std::vector<const result*> all = rows_;
    for (const result& r : input_.results) all.push_back(&r);
    const result* furthest = furthest_of(all);
    found_.comparable_split = split_error(comparable);
    found_.split = furthest == comparable ? found_.comparable_split : split_error(furthest);
    found_.overflow = overflow_in(found_.accumulator);
    const bool abridged = is_abridged(asked_, x_.count);
    // A simulated race takes several times as long to audit as any kernel's order.
    const result* worst_kernel = std::ranges::max(rows_, {}, [&](const result* r) {
      return std::pair(r->what.how.info().cpu != nullptr, error_of(*r).rank);
    });
    for (const result* r : rows_) {
      monitor.report("auditing " + r->what.how.text(), -1);
      audit(*r, !abridged || r == worst_kernel);
    }
    monitor.report("trying other accumulators", -1);
    if (size_of(x_.type) == 2) found_.narrow = try_storage_type();
    find_all_reduces();
    found_.drifted = find_drift();
    if (x_.count <= max_terms_to_trace) {
      found_.trace = trace_in(found_.accumulator);
      if (!found_.trace && found_.narrow) found_.trace = trace_in(x_.type);
    }
    found_.numpy_axis = try_numpy_alone(input_, x_);
    if (!abridged) found_.sensitivities = vary_conditions(input_, x_, {}, monitor);
  }

 private:
  double value_of(const result& r) const { return r.values[input_.worst_slice]; }

  deviation error_of(const result& r) const {
    if (r.long_integers) return {};
    return deviation_of(value_of(r), truth_, r.what.types.round_to);
  }

  /// One of the two textbook loops, which the findings use as a yardstick whatever was asked for.
  plan loop(std::string_view name, dtype accumulator) const {
    choices chosen;
    chosen.accumulate = accumulator;
    chosen.op = input_.op;
    if (asked_.chosen.at.has(condition::shuffle)) {
      chosen.at.set(condition::shuffle, asked_.chosen.at[condition::shuffle]);
    }
    return make_plan(strategy::parse(name), x_.type, chosen);
  }

  /// From the table, if it has that row.
  double value_of(const plan& p) const {
    for (const result& r : input_.results) {
      const plan& ran = r.what;
      if (ran.how == p.how && ran.at == p.at && ran.place.alone() && ran.types.end == p.types.end &&
          ran.types.accumulate == p.types.accumulate && ran.types.round_to == p.types.round_to) {
        return value_of(r);
      }
    }
    return run_once(p, x_);
  }

  const result* furthest_of(const std::vector<const result*>& rows) const {
    const result* worst = nullptr;
    rational widest;
    for (const result* r : rows) {
      const std::optional<rational> gap = error_of(*r).absolute.finite;
      if (gap && (worst == nullptr || gap->abs() > widest)) {
        worst = r;
        widest = gap->abs();
      }
    }
    return worst;
  }

  std::optional<error_split> split_error(const result* worst) const {
    if (worst == nullptr) return std::nullopt;
    const arithmetic types = worst->what.types;
    rational total = *error_of(*worst).absolute.finite;
    error_split split{worst->what.how.text(), rational(),    {}, total,
                      types.accumulate,       types.round_to};
    const bool rounds = !worst->what.never_rounds();
    if (input_.has_remainders()) {
      if (rounds) split.input = sum_or_mean(sum_, x_.count, input_.op.end()) - *truth_.finite;
      total = total - *split.input;
    } else if (input_.info.source_sum && x_.count == input_.info.count) {
      split.input = sum_or_mean(sum_ - *input_.info.source_sum, x_.count, input_.op.end());
    } else if (may_be_rounded(input_.info, x_)) {
      split.input.reset();
    }
    if (!rounds) return split;
    plan unrounded = worst->what.for_slice(input_.worst_slice).computing(ending::sum);
    unrounded.types.round_to = types.accumulate;
    const double held = value_of(unrounded);
    const double finished = types.finish(held, x_.count);
    if (!std::isfinite(finished)) return std::nullopt;  // a race that ended otherwise this time
    split.result_rounding =
        rational::of(finished) - sum_or_mean(rational::of(held), x_.count, input_.op.end());
    split.accumulation = total - split.result_rounding;
    return split;
  }

  // Rounding is monotonic, so no partial sum passes the computed sum of the terms of one sign, and
  // that is within (n−1)u of the true one in any order. One more u covers narrowing the terms.
  std::optional<overflow_risk> overflow_in(dtype accumulator) const {
    const rational reach = (magnitudes_ + sum_.abs()) * rational::of_integer(1, -1);
    const rational one = rational::of_integer(1);
    const rational u = rational::of(unit_roundoff(accumulator));
    rational most = reach * (one + rational::of_integer(x_.count - 1) * u);
    if (!holds(accumulator, x_.type)) most = most * (one + u);
    if (std::isfinite(most.round_to(accumulator))) return std::nullopt;
    return overflow_risk{accumulator,
                         sum_.sign() < 0 ? -reach : reach,
                         std::isinf(reach.round_to(accumulator)),
                         {},
                         {}};
  }

  // Any long sum swallows a few tiny terms. A stall is a run of them that together would have moved
  // the accumulator, or that makes up most of the error.
  std::optional<stall> stall_in(const job& work, const losses& lost, const deviation& error) const {
    if (lost.stall_terms < std::clamp<std::uint64_t>(x_.count / 4, 2, 16)) return std::nullopt;
    const values terms = work.data().all;
    double run = 0;
    for (std::uint64_t i = lost.stall_index, left = lost.stall_terms; i < terms.count && left != 0;
         ++i) {
      run += terms[i];
      left -= terms[i] != 0 ? 1 : 0;
    }
    const dtype accumulator = work.what().types.accumulate;
    const double terms_per_result = input_.op == ending::mean ? static_cast<double>(x_.count) : 1;
    const double whole_error = std::abs(error.absolute.round_to(dtype::f64)) * terms_per_result;
    if (std::abs(run) <
        std::min(4 * half_spacing(lost.stall_value, accumulator), whole_error / 2)) {
      return std::nullopt;
    }
    return stall{work.what().how.text(), accumulator,      lost.stall_index,
                 lost.stall_value,       lost.stall_terms, lost.swallowed};
  }

  void audit(const result& r, bool for_stalls) {
    const deviation error = error_of(r);
    const bool overflowed =
        !std::isfinite(value_of(r)) && found_.overflow && !r.what.never_rounds();
    if (overflowed && !found_.overflow->strategies.empty()) {
      return found_.overflow->strategies.push_back(r.what.how.text());
    }
    if (!overflowed && !(for_stalls && error.rank.exceeds(1))) return;
    const job work(r.what, slices::whole(x_));
    const std::optional<losses> lost =
        r.what.for_slice(input_.worst_slice).make_model()->audit(work.data().all);
    if (overflowed) {
      if (lost) found_.overflow->index = lost->overflow_index;
      found_.overflow->strategies.push_back(r.what.how.text());
    } else if (lost) {
      const std::optional<stall> stalled = stall_in(work, *lost, error);
      if (!stalled) return;
      std::vector<stall>& all = found_.stalls;
      all.insert(std::ranges::upper_bound(all, stalled->terms, std::greater{}, &stall::terms),
                 *stalled);
    }
  }

  narrow_storage try_storage_type() const {
    narrow_storage narrow;
    job work(loop("naive", x_.type), slices::whole(x_));
    narrow.chained = work.run()[0];
    const deviation error = deviation_of(narrow.chained, truth_, x_.type);
    if (error.rank.exceeds(1) && std::isfinite(narrow.chained)) {
      narrow.stalled =
          stall_in(work, work.what().make_model()->audit(work.data().all).value(), error);
    }
    narrow.overflow = overflow_in(x_.type);
    narrow.rounded_back = truth_.round_to(x_.type);
    narrow.rounding_cost = deviation_of(narrow.rounded_back, truth_, x_.type);
    return narrow;
  }

  // As in the table and, for a short input, with one value on each rank. Kept only where the wire
  // type is narrow or the user chose the ranks, and only if that does harm.
  void find_all_reduces() {
    const bool chosen = asked_.chosen.at.has(condition::ranks);
    for (const bool one_each : {false, true}) {
      if (one_each && (chosen || x_.count > 4096)) break;
      std::vector<all_reduce> group;
      bool harmful = false;
      for (const result& r : input_.results) {
        plan p = r.what;
        if (!p.depends_on().contains(condition::ranks)) continue;
        if (!chosen && size_of(p.types.accumulate) != 2) continue;
        if (one_each && x_.count <= p.at[condition::ranks]) continue;
        if (one_each) p.at.set(condition::ranks, x_.count);
        const double value = one_each ? run_once(p, x_) : value_of(r);
        harmful = harmful || deviation_of(value, truth_, p.types.round_to).rank.exceeds(4);
        group.push_back({p.how.text(), p.at[condition::ranks], p.types.accumulate, value});
      }
      if (harmful) found_.all_reduces.insert(found_.all_reduces.end(), group.begin(), group.end());
    }
  }

  // Errors that fall at random leave a plain loop within about √n·u·Σ|x|/3 at worst, and far less
  // with mixed signs. Well beyond that they lean one way. Someone who names Kahan's loop is told
  // whenever it differs.
  std::optional<piled_errors> find_drift() const {
    const plan plain = loop("naive", found_.accumulator);
    const plan kahan = loop("kahan", found_.accumulator);
    const piled_errors found{value_of(plain), value_of(kahan)};
    if (!std::isfinite(found.plain) || !std::isfinite(found.compensated)) return std::nullopt;
    const rational gap = (rational::of(found.plain) - *truth_.finite).abs();
    if (gap <= (rational::of(found.compensated) - *truth_.finite).abs()) return std::nullopt;
    const bool named = std::ranges::any_of(
        asked_.strategies, [&](const strategy& how) { return &how.info() == &kahan.how.info(); });
    const double random_walk =
        (8 + std::sqrt(static_cast<double>(x_.count))) * unit_roundoff(found_.accumulator);
    const bool leans =
        gap > sum_or_mean(magnitudes_, x_.count, input_.op.end()) * rational::of(random_walk);
    return named || (leans && found_.stalls.empty()) ? std::optional(found) : std::nullopt;
  }

  std::optional<rounding_trace> trace_in(dtype accumulator) const {
    const job work(loop("naive", accumulator), slices::whole(x_));
    const values terms = work.data().all;
    // Rounding twice is harmless, as for the models' adders.
    const auto add = [&](double sum, double term) {
      return round_to(sum + round_to(term, accumulator), accumulator);
    };
    rounding_trace trace{accumulator, {}, -0.0, -0.0};
    for (std::uint64_t i = 0; i < terms.count; ++i) {
      const double before = trace.forwards;
      trace.forwards = add(before, terms[i]);
      trace.backwards = add(trace.backwards, terms[terms.count - 1 - i]);
      if (!std::isfinite(before)) continue;
      if (!std::isfinite(trace.forwards) ||
          rational::of(before) + rational::of(terms[i]) != rational::of(trace.forwards)) {
        trace.steps.push_back({i, before + 0.0, terms[i], trace.forwards});
      }
    }
    return trace.steps.empty() ? std::nullopt : std::optional(trace);
  }

  const input_report& input_;
  values x_;
  const question& asked_;
  diagnosis& found_;
  const exact_number& truth_;
  std::vector<const result*> rows_;
  rational sum_;
  rational magnitudes_;
};

}  // namespace

std::optional<non_finite_values> find_non_finite(values x) {
  if (true_result(x).finite) return std::nullopt;
  non_finite_values found;
  std::uint64_t index = 0;
  found.sum_of_the_rest = sum_of_changed(x, [&](std::uint64_t bits, format f) -> std::uint64_t {
    const std::uint64_t here = index++;
    if (is_finite(bits, f)) return bits;
    if (found.count() == 0) {
      found.first_index = here;
      found.first_value = x[here];
    }
    ++(is_nan(bits, f) ? found.nans : x[here] > 0 ? found.plus_infinities : found.minus_infinities);
    return 0;
  });
  return found;
}

diagnosis diagnose(const input_report& input, const slices& x, const question& asked,
                   depth how_deep, progress& monitor) {
  diagnosis found;
  const arithmetic types = input.comparable().front()->what.types;
  found.accumulator = types.accumulate;
  found.round_to = types.round_to;
  found.non_finite = find_non_finite(x.all);
  if (x.length == 0 || !input.truth->finite) return found;
  // A long double can be finite as it is stored, and infinite in f64.
  if (found.non_finite && x.count() == 1) return found;
  for_each_slice(x, input.worst_slice, input.worst_slice + 1, [&](std::uint64_t, values terms) {
    examination exam(input, terms, asked, found);
    exam.look_briefly();
    if (how_deep == depth::full) exam.look_closely(monitor);
  });
  return found;
}

bool may_be_rounded(const io::description& info, values x) {
  if (info.rounded != 0) return true;
  if (info.source_type != "text") return false;
  const double limit = std::ldexp(1.0, format_of(x.type).precision);
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (x[i] != std::trunc(x[i]) || std::abs(x[i]) >= limit) return true;
  }
  return false;
}

int correct_digits(double value, const exact_number& truth, dtype type) {
  const deviation error = deviation_of(value, truth, type);
  if (!error.absolute.finite) return 0;
  const int all = static_cast<int>(format_of(type).precision * std::log10(2.0));
  int digits = 0;
  while (digits < all && error.absolute.finite->abs() * rational::of_integer(1, 0, digits + 1) <=
                             truth.finite.value_or(rational()).abs()) {
    ++digits;
  }
  return digits;
}

}  // namespace sumscope::study
