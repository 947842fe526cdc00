// The kernels that need no vector code of their own.
#include "strategy/cpu_kernels.hpp"

#include <atomic>

#include "number/kernel_types.hpp"
#include "number/pieces.hpp"
#include "sum/exact.hpp"
#include "sum/fixed.hpp"
#include "sum/gather.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Chains elements [first, last) of every slice, reading memory in order.
template <class Accumulator, class T>
std::vector<Accumulator> chain_slices(const slices& x, std::uint64_t first, std::uint64_t last) {
  std::vector<Accumulator> sums(x.count(), -Accumulator{0});
  for (std::uint64_t outer = 0; outer < x.outer; ++outer) {
    const T* block = x.all.as<T>() + outer * x.length * x.inner;
    Accumulator* out = sums.data() + outer * x.inner;
    if (x.inner == 1) {
      Accumulator sum = *out;
      for (std::uint64_t i = first; i < last; ++i) sum += widen(block[i]);
      *out = sum;
    } else {
      for (std::uint64_t i = first; i < last; ++i) {
        for (std::uint64_t k = 0; k < x.inner; ++k) out[k] += widen(block[i * x.inner + k]);
      }
    }
  }
  return sums;
}

template <class Accumulator>
void finish_all(const plan& p, const slices& x, const Accumulator* sums, double* results) {
  for (std::uint64_t i = 0; i < x.count(); ++i) results[i] = p.types.finish(sums[i], x.length);
}

// Gives each thread that has terms its piece of every slice, and hands its sums to `use`.
template <class Accumulator, class T, class Use>
void chain_on_threads(const slices& x, unsigned threads, Use use) {
  run_on_threads(static_cast<unsigned>(std::min<std::uint64_t>(threads, x.length)),
                 [&](unsigned t) {
                   use(t, chain_slices<Accumulator, T>(x, piece_start(x.length, threads, t),
                                                       piece_start(x.length, threads, t + 1)));
                 });
}

}  // namespace

void model_as_kernel(const plan& p, const slices& x, double* results) {
  const model_ptr m = p.make_model();
  for_each_slice(x, 0, x.count(), [&](std::uint64_t i, values v) { results[i] = m->result(v); });
}

void naive_kernel(const plan& p, const slices& x, double* results) {
  with_kernel_types(
      x.all.type, p.types.accumulate, [&]<class T, class Accumulator>(T, Accumulator) {
        finish_all(p, x, chain_slices<Accumulator, T>(x, 0, x.length).data(), results);
      });
}

void threads_static_kernel(const plan& p, const slices& x, double* results) {
  with_kernel_types(
      x.all.type, p.types.accumulate, [&]<class T, class Accumulator>(T, Accumulator) {
        const unsigned threads = p.cpu_execution().threads;
        std::vector<std::vector<Accumulator>> parts(threads);
        chain_on_threads<Accumulator, T>(
            x, threads,
            [&](unsigned t, std::vector<Accumulator> sums) { parts[t] = std::move(sums); });
        std::vector<Accumulator> totals(x.count(), -Accumulator{0});
        for (const std::vector<Accumulator>& part : parts) {
          for (std::size_t i = 0; i < part.size(); ++i) totals[i] += part[i];
        }
        finish_all(p, x, totals.data(), results);
      });
}

void threads_atomic_kernel(const plan& p, const slices& x, double* results) {
  with_kernel_types(
      x.all.type, p.types.accumulate, [&]<class T, class Accumulator>(T, Accumulator) {
        std::vector<Accumulator> totals(x.count(), -Accumulator{0});
        chain_on_threads<Accumulator, T>(
            x, p.cpu_execution().threads, [&](unsigned, const std::vector<Accumulator>& sums) {
              for (std::size_t i = 0; i < sums.size(); ++i) {
                std::atomic_ref(totals[i]).fetch_add(sums[i], std::memory_order_relaxed);
              }
            });
        finish_all(p, x, totals.data(), results);
      });
}

void fixed_kernel(const plan& p, const slices& x, double* results) {
  fixed_sums(x, p.types.accumulate, p.cpu_execution(), results);
  finish_all(p, x, results, results);
}

void exact_kernel(const plan& p, const slices& x, double* results) {
  exact_results(x, p.types.round_to, p.types.end, p.cpu_execution(), results);
}

}  // namespace sumscope
