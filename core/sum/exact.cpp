#include "sum/exact.hpp"

#include <mutex>
#include <optional>

#include "number/pieces.hpp"
#include "sum/block_adder.hpp"
#include "sum/environment.hpp"
#include "sum/exact_route.hpp"
#include "sum/prefetch.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

void add_on_this_thread(long_accumulator& total, values x, unsigned simd) {
  with_type(x.type, [&]<class T>(T) {
    block_adder<T> adder(total, simd, x.count, beyond_cache(x.bytes()));
    adder.add(x.as<T>(), x.count);
    adder.finish();
  });
}

// One block that fits two levels has a total that fits 128 bits, and needs no long accumulator.
template <element T>
std::optional<std::uint64_t> short_sum(const T* x, std::size_t count, format result,
                                       unsigned simd) {
  constexpr dtype storage = dtype_of<T>;
  const exact_kernels& kernels = exact_kernels_for(storage, simd);
  block_sum block;
  kernels.with_levels[0].sum(x, count, 0, false, block);
  const block_span span = block_span::of(block, storage);
  if (!span.finite || span.all_zero) return std::nullopt;
  const route used = route::covering(span, storage, kernels, 0);
  if (used.levels == 0 || used.levels > 2) return std::nullopt;
  kernels.with_levels[used.levels].sum(x, count, used.top, false, block);
  const int quantum = used.quantum(storage, used.levels - 1);
  int128 sum = block.totals[0];
  if (used.levels == 2) {
    sum = sum * (std::int64_t{1} << (used.quantum(storage, 0) - quantum)) + block.totals[1];
  }
  return encode_wide(sum < 0, static_cast<uint128>(sum < 0 ? -sum : sum), quantum, result);
}

}  // namespace

void exact_add(long_accumulator& total, values x, execution how) {
  const unsigned threads = useful_threads(how.threads, x.bytes());
  if (threads == 1) {
    const default_environment environment;
    return add_on_this_thread(total, x, how.simd);
  }
  long_accumulator merged;
  std::mutex merging;
  run_on_threads(threads, [&](unsigned t) {
    const std::uint64_t first = piece_start(x.count, threads, t);
    long_accumulator part;
    add_on_this_thread(part, x.part(first, piece_start(x.count, threads, t + 1) - first), how.simd);
    const std::lock_guard lock(merging);
    merged.merge(part);
  });
  total.merge(merged);
}

std::uint64_t exact_bits(values x, dtype type, ending end, execution how) {
  if (end == ending::sum && x.count <= exact_block_size) {
    const default_environment environment;
    const std::optional<std::uint64_t> bits = with_type(x.type, [&]<class T>(T) {
      return short_sum(x.as<T>(), x.count, format_of(type), how.simd);
    });
    if (bits) return *bits;
  }
  long_accumulator total;
  exact_add(total, x, how);
  return total.round(type, end);
}

}  // namespace sumscope
