// Prints the time of the exact dot product and variance beside Eigen's and a plain loop's.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <vector>

#include <sumscope/statistics.hpp>

#include "eigen_peer.hpp"
#include "io/generator.hpp"

namespace sumscope::bench {
namespace {

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// The contenders take turns, so that a busy machine slows them alike.
std::vector<double> median_times(const std::vector<std::function<double()>>& contenders,
                                 std::size_t count) {
  constexpr std::size_t rounds = 11;
  const std::size_t repeats = std::max<std::size_t>(4'000'000 / count, 1);
  std::vector<std::vector<double>> samples(contenders.size());
  for (std::size_t turn = 0; turn < rounds * contenders.size(); ++turn) {
    const double start = cpu_seconds();
    for (std::size_t i = 0; i < repeats; ++i) {
      [[maybe_unused]] const volatile double kept = contenders[turn % contenders.size()]();
    }
    samples[turn % contenders.size()].push_back(cpu_seconds() - start);
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(1e9 * times[rounds / 2] / static_cast<double>(repeats * count));
  }
  return medians;
}

template <class T>
T loop_dot(std::span<const T> x, std::span<const T> y) {
  T total = 0;
  for (std::size_t i = 0; i < x.size(); ++i) total += x[i] * y[i];
  return total;
}

template <class T>
T loop_variance(std::span<const T> x) {
  T mean = 0;
  for (const T value : x) mean += value;
  mean /= static_cast<T>(x.size());
  T total = 0;
  for (const T value : x) total += (value - mean) * (value - mean);
  return total / static_cast<T>(x.size());
}

template <class T>
void compare(std::size_t n) {
  const array_buffer left = io::generate(fmt::format("gen:normal,n={},seed=1", n), dtype_of<T>);
  const array_buffer right = io::generate(fmt::format("gen:normal,n={},seed=2", n), dtype_of<T>);
  const std::span x(left.view().as<T>(), n);
  const std::span y(right.view().as<T>(), n);
  const std::vector<double> ns = median_times(
      {[&] { return exact_dot<T>(x, y); }, [&] { return loop_dot(x, y); },
       [&] { return eigen_dot(x.data(), y.data(), n); }, [&] { return exact_var<T>(x); },
       [&] { return loop_variance(x); }, [&] { return eigen_variance(x.data(), n); }},
      n);
  for (const std::size_t i : {0, 3}) {
    fmt::print("{}  f{}  {:>10}  {:>8.2f}  {:>10.2f}  {:>11.2f}\n", i == 0 ? "dot" : "var",
               8 * sizeof(T), n, ns[i], ns[i] / ns[i + 1], ns[i] / ns[i + 2]);
  }
}

}  // namespace
}  // namespace sumscope::bench

int main() {
  fmt::print("op  type      values  ns/value  times loop  times Eigen\n");
  for (const std::size_t count : {100, 10'000, 30'000'000}) {
    sumscope::bench::compare<float>(count);
    sumscope::bench::compare<double>(count);
  }
}
