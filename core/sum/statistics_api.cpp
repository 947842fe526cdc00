// The installed statistics, over the kernels' run-time types.
#include <sumscope/statistics.hpp>

#include <stdexcept>

#include "sum/exact_products.hpp"
#include "sum/exact_squares.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

execution on_threads(sum_options options) { return {.threads = allowed_threads(options.threads)}; }

double spread_of(values x, std::uint64_t ddof, sum_options options, dtype type, bool root) {
  return exact_squares(x, ddof, on_threads(options)).round(type, root);
}

}  // namespace

template <class Result, class T>
Result exact_dot(std::span<const T> x, std::span<const T> y, sum_options options) {
  if (x.size() != y.size()) throw std::invalid_argument("exact_dot: the lengths differ");
  return convert<Result>(
      exact_dot_product(values::of(x), values::of(y), dtype_of<Result>, on_threads(options)));
}

template <class Result, class T>
Result exact_norm(std::span<const T> x, sum_options options) {
  long_accumulator squares;
  exact_add_products(squares, values::of(x), values::of(x), on_threads(options));
  return convert<Result>(exact_squares(squares).round(dtype_of<Result>, true));
}

template <class Result, class T>
Result exact_var(std::span<const T> x, std::uint64_t ddof, sum_options options) {
  return convert<Result>(spread_of(values::of(x), ddof, options, dtype_of<Result>, false));
}

template <class Result, class T>
Result exact_std(std::span<const T> x, std::uint64_t ddof, sum_options options) {
  return convert<Result>(spread_of(values::of(x), ddof, options, dtype_of<Result>, true));
}

#define SUMSCOPE_STATISTICS(Result, T)                                            \
  template Result exact_dot(std::span<const T>, std::span<const T>, sum_options); \
  template Result exact_norm(std::span<const T>, sum_options);                    \
  template Result exact_var(std::span<const T>, std::uint64_t, sum_options);      \
  template Result exact_std(std::span<const T>, std::uint64_t, sum_options);
#define SUMSCOPE_STATISTICS_OF(T) \
  SUMSCOPE_STATISTICS(double, T)  \
  SUMSCOPE_STATISTICS(float, T)   \
  SUMSCOPE_STATISTICS(f16, T)     \
  SUMSCOPE_STATISTICS(bf16, T)

SUMSCOPE_STATISTICS_OF(double)
SUMSCOPE_STATISTICS_OF(float)
SUMSCOPE_STATISTICS_OF(f16)
SUMSCOPE_STATISTICS_OF(bf16)

}  // namespace sumscope
