#include "peers.hpp"

#include <mpfr.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_arena.h>

#include <functional>
#include <map>
#include <sumscope/sum.hpp>

#include "eigen_peer.hpp"

namespace sumscope::bench {
namespace {

template <class Sum>
double by_type(values x, Sum sum) {
  if (x.type == dtype::f32) return sum(std::span(x.as<float>(), x.count));
  return sum(std::span(x.as<double>(), x.count));
}

double plain_loop(values x, unsigned /*threads*/) {
  return by_type(x, []<class T>(std::span<const T> terms) {
    T sum = 0;
    for (const T term : terms) sum += term;
    return sum;
  });
}

double eigen(values x, unsigned /*threads*/) {
  return by_type(x, [](auto terms) { return eigen_sum(terms.data(), terms.size()); });
}

// oneTBB's deterministic reduce over Eigen leaves.
double tbb_deterministic(values x, unsigned threads) {
  static std::map<unsigned, tbb::task_arena> arenas;
  tbb::task_arena& arena = arenas.try_emplace(threads, static_cast<int>(threads)).first->second;
  return by_type(x, [&]<class T>(std::span<const T> terms) {
    using range = tbb::blocked_range<std::size_t>;
    constexpr std::size_t leaf = 16384;
    const auto add_leaf = [&](const range& part, T sum) {
      return sum + eigen_sum(terms.data() + part.begin(), part.size());
    };
    return arena.execute([&] {
      return tbb::parallel_deterministic_reduce(range(0, terms.size(), leaf), T{0}, add_leaf,
                                                std::plus<>());
    });
  });
}

// One number wide enough for any sum of the type, so that only the last step rounds.
double mpfr(values x, unsigned /*threads*/) {
  const format f = format_of(x.type);
  mpfr_t sum;
  mpfr_init2(sum, f.max_exponent() - f.quantum_exponent() + 65);
  mpfr_set_zero(sum, 1);
  for (std::uint64_t i = 0; i < x.count; ++i) mpfr_add_d(sum, sum, x[i], MPFR_RNDN);
  const double result =
      x.type == dtype::f32 ? mpfr_get_flt(sum, MPFR_RNDN) : mpfr_get_d(sum, MPFR_RNDN);
  mpfr_clear(sum);
  return result;
}

double library_exact(values x, unsigned /*threads*/) {
  return by_type(x, [](auto terms) { return exact_sum(terms); });
}

constexpr peer peers[] = {{"loop", plain_loop},
                          {"eigen", eigen},
                          {"tbb-deterministic", tbb_deterministic},
                          {"mpfr", mpfr},
                          {"exact_sum", library_exact}};

}  // namespace

const peer* find_peer(std::string_view name) {
  for (const peer& p : peers) {
    if (p.name == name) return &p;
  }
  return nullptr;
}

}  // namespace sumscope::bench
