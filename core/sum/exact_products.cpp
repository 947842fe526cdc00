#include "sum/exact_products.hpp"

#include <cmath>
#include <mutex>

#include "number/pieces.hpp"
#include "sum/block_adder.hpp"
#include "sum/environment.hpp"
#include "sum/prefetch.hpp"
#include "sum/product_kernel.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Half of the exact sum's block, so that the factors and both parts of the products share L1.
constexpr std::size_t block_size = exact_block_size / 2;

// For any doubles at all.
void add_as_integers(long_accumulator& total, const double* x, const double* y, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isfinite(x[i]) || !std::isfinite(y[i]) || x[i] == 0 || y[i] == 0) {
      total.add(x[i] * y[i]);
      continue;
    }
    total.note(seen::not_minus_zero, 1);
    total.add_product(x[i], y[i]);
  }
}

void add_on_this_thread(long_accumulator& total, values x, values y, unsigned simd) {
  const product_kernel multiply = product_kernel_for(x.type, simd);
  const bool two_parts = x.type == dtype::f64;
  const std::size_t step = two_parts ? block_size : exact_block_size;
  alignas(cache_line) double products[exact_block_size];
  double* const low = products + block_size;
  // The blocks are in the cache however long the input is.
  constexpr bool from_memory = false;
  long_accumulator low_total;
  block_adder<double> highs(total, simd, x.count, from_memory);
  block_adder<double> lows(low_total, simd, x.count, from_memory);
  for (std::uint64_t first = 0; first < x.count; first += step) {
    const std::size_t count = std::min<std::uint64_t>(step, x.count - first);
    const values left = x.part(first, count);
    const values right = y.part(first, count);
    if (!multiply(left.data, right.data, count, products, low)) {
      add_as_integers(total, left.as<double>(), right.as<double>(), count);
      continue;
    }
    highs.add(products, count);
    if (two_parts) lows.add(low, count);
  }
  highs.finish();
  lows.finish();
  // The low part of a −0 is +0, which must not count.
  if ((total.flags() & seen::not_minus_zero) != 0) total.merge(low_total);
}

}  // namespace

void exact_add_products(long_accumulator& total, values x, values y, execution how) {
  const unsigned threads = useful_threads(how.threads, 2 * x.bytes());
  if (threads == 1) {
    const default_environment environment;
    return add_on_this_thread(total, x, y, how.simd);
  }
  std::mutex merging;
  run_on_threads(threads, [&](unsigned t) {
    const std::uint64_t first = piece_start(x.count, threads, t);
    const std::uint64_t count = piece_start(x.count, threads, t + 1) - first;
    long_accumulator part;
    add_on_this_thread(part, x.part(first, count), y.part(first, count), how.simd);
    const std::lock_guard lock(merging);
    total.merge(part);
  });
}

double exact_dot_product(values x, values y, dtype type, execution how) {
  long_accumulator total;
  exact_add_products(total, x, y, how);
  return to_double(total.round(type), type);
}

}  // namespace sumscope
