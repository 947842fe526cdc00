#include "strategy/statistic_job.hpp"

#include <algorithm>
#include <cmath>

#include "model/adders.hpp"
#include "model/product_orders.hpp"
#include "number/kernel_types.hpp"
#include "number/pieces.hpp"
#include "operation/totals.hpp"
#include "strategy/product_job.hpp"
#include "sum/environment.hpp"
#include "sum/pairs.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// One of a statistic's sums, over data that has been shuffled already.
plan pass_of(const plan& whole, dtype storage, dtype result, ending end) {
  plan p = whole.computing(end);
  p.storage = storage;
  p.types.round_to = result;
  if (p.at.has(condition::shuffle)) p.at.set(condition::shuffle, 0);
  return p;
}

double finish_statistic(const plan& p, double sum, std::uint64_t count) {
  const dtype result = p.types.round_to;
  if (!p.op.takes_root()) return divide(sum, p.op.divisor(count), result);
  const dtype working = working_type(p.types);
  return round_to(round_to(std::sqrt(divide(sum, p.op.divisor(count), working)), working), result);
}

/// Terms from the data and either `with` or each slice's mean.
struct term_maker {
  slices x;
  values with;
  std::span<const double> means;
  void* terms;

  // Calls use(first, last, slice) for runs of elements in one slice or, with `inner` > 1, in
  // neighbouring slices from that one on.
  template <class Use>
  void for_each_run(std::uint64_t first, std::uint64_t last, Use use) const {
    const std::uint64_t run = x.inner == 1 ? x.length : x.inner;
    std::uint64_t number = first / run;
    std::uint64_t block = x.inner == 1 ? 0 : number / x.length;
    for (; first < last; first = ++number * run) {
      if (number == (block + 1) * x.length) ++block;
      use(first, std::min(last, (number + 1) * run),
          x.inner == 1 ? number : block * x.inner + first - number * run);
    }
  }

  template <class T, class A>
  void natively(std::uint64_t first, std::uint64_t last) const {
    const T* in = x.all.as<T>();
    A* out = static_cast<A*>(terms);
    if (means.empty()) {
      const T* other = with.as<T>();
      for (std::uint64_t i = first; i < last; ++i) out[i] = A{widen(in[i])} * A{widen(other[i])};
      return;
    }
    const auto square = [](A difference) { return difference * difference; };
    for_each_run(first, last, [&](std::uint64_t begin, std::uint64_t end, std::uint64_t slice) {
      const double* mean = &means[slice];
      if (x.inner == 1) {
        const auto centre = static_cast<A>(*mean);
        for (std::uint64_t i = begin; i < end; ++i) out[i] = square(widen(in[i]) - centre);
      } else {
        for (std::uint64_t i = begin; i < end; ++i) {
          out[i] = square(widen(in[i]) - static_cast<A>(mean[i - begin]));
        }
      }
    });
  }

  // In an accumulator of 16 bits, or narrower than the data. A double holds its products exactly.
  template <class A>
  void by_rounding(std::uint64_t first, std::uint64_t last) const {
    const rounding_adder floats{x.all, dtype_of<A>};
    A* out = static_cast<A*>(terms);
    for_each_run(first, last, [&](std::uint64_t begin, std::uint64_t end, std::uint64_t slice) {
      for (std::uint64_t i = begin; i < end; ++i) {
        if (means.empty()) {
          out[i] = convert<A>(floats.leaf(i) * floats.narrow(with[i]));
        } else {
          const double difference =
              floats.add(floats.leaf(i), -means[slice + (x.inner == 1 ? 0 : i - begin)]);
          out[i] = convert<A>(difference * difference);
        }
      }
    });
  }

  void make(dtype accumulator, std::uint64_t first, std::uint64_t last) const {
    if (size_of(accumulator) != 2 && holds(accumulator, x.all.type)) {
      with_kernel_types(x.all.type, accumulator,
                        [&]<class T, class A>(T, A) { natively<T, A>(first, last); });
    } else {
      with_type(accumulator, [&]<class A>(A) { by_rounding<A>(first, last); });
    }
  }
};

}  // namespace

statistic_job::statistic_job(const plan& p, const slices& x, values with)
    : plan_(p), data_(x), with_(with) {
  if (p.never_rounds() || p.how.info().products != nullptr) return;
  const dtype accumulator = p.types.accumulate;
  if (p.op.is_centred()) averaging_.emplace(pass_of(p, p.storage, accumulator, ending::mean), x);
  terms_ = array_buffer(accumulator, x.all.count, p.at[condition::offset]);
  plan last =
      pass_of(p, accumulator, p.op.rounds_again() ? accumulator : p.types.round_to, ending::sum);
  last.form.needs_copy = false;  // The terms are a new array.
  summing_.emplace(std::move(last), slices{terms_.view(), x.outer, x.length, x.inner}, values{},
                   /*alone=*/p.op.is_matrix());
}

void statistic_job::make_terms() {
  const std::uint64_t count = data_.all.count;
  if (count == 0) return;
  const bool threaded = plan_.where == backend::cpu && plan_.how.info().heeds(condition::threads);
  const unsigned threads =
      useful_threads(threaded ? plan_.cpu_execution().threads : 1, data_.all.bytes());
  const term_maker maker{data_, plan_.op.factor(data_.all, with_), means_, terms_.data()};
  run_on_threads(threads, [&](unsigned t) {
    maker.make(plan_.types.accumulate, piece_start(count, threads, t),
               piece_start(count, threads, t + 1));
  });
}

void statistic_job::run(double* results) {
  const default_environment environment;
  if (plan_.how.info().products != nullptr) return multiply_slices(plan_, data_, with_, results);
  if (!summing_) return exact_statistics(plan_, data_, with_, results);
  if (averaging_) means_ = averaging_->run();
  make_terms();
  for (const double sum : summing_->run()) {
    *results++ = plan_.op.rounds_again() ? finish_statistic(plan_, sum, data_.length) : sum;
  }
}

std::vector<double> statistic_job::run_each(std::span<const std::uint64_t> runs) {
  if (summing_ && !averaging_) {
    make_terms();
    std::vector<double> all = summing_->run_each(runs);
    for (double& sum : all) {
      if (plan_.op.rounds_again()) sum = finish_statistic(plan_, sum, data_.length);
    }
    return all;
  }
  std::vector<double> all(runs.size() * data_.count());
  plan again = plan_;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    again.at.set(condition::run, runs[i]);
    statistic_job(again, data_, with_).run(all.data() + i * data_.count());
  }
  return all;
}

std::optional<traced> statistic_job::trace(trace_sink& sink) {
  if (const auto order = plan_.how.info().products)
    return order(plan_).trace(data_.all, with_, sink);
  if (!summing_) return std::nullopt;
  if (averaging_) means_ = averaging_->run();
  make_terms();
  return summing_->trace(sink);
}

void exact_statistics(const plan& p, const slices& x, values with, double* results) {
  // The model of an exact matrix product is the exact dot product.
  const bool fast = (p.where == backend::cpu || p.op.is_matrix()) && !p.how.info().slow;
  const dtype type = p.types.round_to;
  map_pairs(x, p.op.takes_two() ? with : values{},
            fast && p.where == backend::cpu ? p.cpu_execution() : execution{}, results,
            [&](values terms, values others, execution how) {
              return fast ? exact_statistic(p.op, terms, others, type, how)
                          : reference_statistic(p.op, terms, others, type);
            });
}

}  // namespace sumscope
