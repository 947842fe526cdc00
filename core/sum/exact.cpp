#include "sum/exact.hpp"

#include <mutex>
#include <optional>

#include "number/pieces.hpp"
#include "sum/environment.hpp"
#include "sum/exact_route.hpp"
#include "sum/exponent_bins.hpp"
#include "sum/prefetch.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Adds the blocks of `count` values to a total, trying first the route that suited the block
// before.
template <element T>
class block_adder {
 public:
  block_adder(long_accumulator& total, unsigned simd, std::uint64_t count)
      : total_(total),
        kernels_(exact_kernels_for(storage, simd)),
        bins_(total),
        simd_(simd),
        may_allocate_(count > exact_block_size),
        from_memory_(beyond_cache(count * sizeof(T))) {}

  void add(const T* x, std::size_t count) {
    total_.note(0, count);
    if ((total_.flags() & seen::nan) != 0) return;
    block_sum block;
    kernels_.with_levels[route_.levels].sum(x, count, route_.top, from_memory_, block);
    const block_span span = block_span::of(block, storage);
    if (!span.finite || span.all_zero) return note_flags(x, count, span);
    total_.note(seen::not_minus_zero, 0);

    const route fitting = route::covering(span, storage, kernels_, headroom);
    if (route_.covers(span, storage)) {
      add_levels(block, route_);
    } else if (fitting.levels != 0) {
      kernels_.with_levels[fitting.levels].sum(x, count, fitting.top, false, block);
      add_levels(block, fitting);
    } else {
      add_wide(x, count, block);
    }
    route_ = fitting;
  }

  void finish() { bins_.flush(); }

 private:
  static constexpr dtype storage = dtype_of<T>;
  static constexpr int headroom = sizeof(T) == 8 ? 8 : 4;

  void note_flags(const T* x, std::size_t count, block_span span) {
    if (span.all_zero && (total_.flags() & seen::not_minus_zero) != 0) return;
    std::uint32_t flags = 0;
    for (std::size_t i = 0; i < count; ++i) flags |= seen_in(bits_of(x[i]), format_of(storage));
    total_.note(flags, 0);
  }

  void add_levels(const block_sum& block, route used, dtype summed = storage) {
    for (int level = 0; level < used.levels; ++level) {
      const std::int64_t quanta = block.totals[level];
      total_.add_part(
          {quanta < 0, static_cast<std::uint64_t>(std::abs(quanta)), used.quantum(summed, level)});
    }
  }

  void add_wide(const T* x, std::size_t count, block_sum& block) {
    if constexpr (sizeof(T) == 2) {
      // Levels of doubles are wider than levels of floats, and cover all of f32.
      float widened[exact_block_size];
      kernels_.widen(x, count, widened);
      const exact_kernels& wide = exact_kernels_for(dtype::f32, simd_);
      const route used = route::covering(block_span::of(block, storage), dtype::f32, wide, 0);
      wide.with_levels[used.levels].sum(widened, count, used.top, false, block);
      return add_levels(block, used, dtype::f32);
    } else if constexpr (sizeof(T) == 8) {
      if (may_allocate_ && bins_.add(x, count, block.least_field, block.greatest_field)) return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      total_.add_part(decode(bits_of(x[i]), format_of(storage)));
    }
  }

  long_accumulator& total_;
  const exact_kernels& kernels_;
  exponent_bins bins_;
  route route_;
  unsigned simd_;
  bool may_allocate_;
  bool from_memory_;
};

void add_on_this_thread(long_accumulator& total, values x, unsigned simd) {
  with_type(x.type, [&]<class T>(T) {
    block_adder<T> adder(total, simd, x.count);
    for (std::uint64_t first = 0; first < x.count; first += exact_block_size) {
      adder.add(x.as<T>() + first, std::min<std::uint64_t>(exact_block_size, x.count - first));
    }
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

std::uint64_t exact_bits(values x, dtype type, operation op, execution how) {
  if (op == operation::sum && x.count <= exact_block_size) {
    const default_environment environment;
    const std::optional<std::uint64_t> bits = with_type(x.type, [&]<class T>(T) {
      return short_sum(x.as<T>(), x.count, format_of(type), how.simd);
    });
    if (bits) return *bits;
  }
  long_accumulator total;
  exact_add(total, x, how);
  return total.round(type, op);
}

}  // namespace sumscope
