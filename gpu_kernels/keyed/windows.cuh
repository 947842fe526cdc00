// Keyed sums of narrow rows in fixed point. One pass finds the bits that the data occupies. If they
// fit a window of a few words, each term is cut into digits, which integer atomics add to its
// output's words.
#pragma once

#include <bit>

#include "gpu_kernels/chain.cuh"
#include "gpu_kernels/keyed/arguments.cuh"
#include "gpu_kernels/load.cuh"
#include "number/limbs.hpp"

namespace sumscope::gpu {

using window_word = unsigned long long;

/// Neighbouring threads add a term's words, which lie in one sector and so travel as one request.
template <class T>
constexpr unsigned window_words = sizeof(T) == 8 ? 4 : 2;

/// The widest digits for which `rows` terms overflow neither a word nor a total of 128 bits.
template <class T>
int window_digit_bits(std::uint64_t rows) {
  const auto headroom = static_cast<int>(std::bit_width(rows - 1));
  return std::min<int>(62 - headroom, (126 - headroom) / window_words<T>);
}

/// The bits that the data occupies, as distances from beyond every exponent: both start at zero and
/// only grow.
struct data_span {
  static constexpr int beyond = 2048;

  int up;
  int down;

  /// Every term is a multiple of 2^bottom, and below 2^top.
  __device__ int bottom() const { return beyond - down; }
  __device__ int top() const { return up - beyond; }
};

struct window_table {
  data_span* span;  ///< null if the sum does not try windows
  window_word* words;
  int digit_bits;
  int bits;

  __device__ bool holds_data() const {
    return span != nullptr && span->top() - span->bottom() <= bits;
  }
};

// A sum is −0 only if all its terms are, so the words must show which terms came. A −0 sets this
// bit of word 0. Any other term borrows one from word 1, which makes its digit for word 0 positive.
inline constexpr window_word minus_zero_mark = window_word{1} << 63;

inline constexpr unsigned window_block = 512;

template <class T>
__device__ void widen_span(data_span& span, const T* __restrict__ x, std::uint64_t count) {
  using bits = bits_type<accumulator_of<T>>;
  constexpr format f = format_of(dtype_of<T>);
  constexpr unsigned batch = 8;
  bits greatest = 0;
  bits below_least = ~bits{0};  // a zero wraps to this
  const std::uint64_t step = std::uint64_t{threads_in_chain()} * batch;
  for (std::uint64_t i = std::uint64_t{blockIdx.x} * window_block * batch + threadIdx.x; i < count;
       i += step) {
    bits magnitudes[batch];
#pragma unroll
    for (unsigned k = 0; k < batch; ++k) {
      const std::uint64_t at = i + std::uint64_t{k} * window_block;
      magnitudes[k] = at < count ? bits_of(x[at]) & static_cast<bits>(f.sign_bit() - 1) : 0;
    }
#pragma unroll
    for (const bits magnitude : magnitudes) {
      greatest = max(greatest, magnitude);
      below_least = min(below_least, magnitude - 1);
    }
  }
  if (greatest == 0) return;
  const int top =
      is_finite(greatest, f) ? decode(greatest, f).exponent + f.precision : data_span::beyond;
  span.up = max(span.up, data_span::beyond + top);
  span.down = max(span.down, data_span::beyond - decode(below_least + 1, f).exponent);
}

template <class T>
__global__ void __launch_bounds__(window_block) find_span(keyed_sums work, data_span* span) {
  wait_for_previous_kernel();
  __shared__ data_span of_block;
  if (threadIdx.x == 0) of_block = {};
  __syncthreads();
  data_span mine{};
  widen_span(mine, static_cast<const T*>(work.input), work.rows * work.columns);
  if (work.onto_output) {
    widen_span(mine, static_cast<const accumulator_of<T>*>(work.output),
               work.segments * work.columns);
  }
  atomicMax(&of_block.up, mine.up);
  atomicMax(&of_block.down, mine.down);
  __syncthreads();
  if (threadIdx.x != 0) return;
  atomicMax(&span->up, of_block.up);
  atomicMax(&span->down, of_block.down);
}

/// A block's own windows for the outputs that it meets first, which the most frequent are likely to
/// be among. Atomics on one address in global memory take their turns, for the whole card.
template <unsigned Words>
struct window_cache {
  static constexpr unsigned slots = 4096 / Words;

  std::uint32_t outputs[slots];
  // In halves: a 64-bit atomic addition in shared memory compiles to a compare-and-swap loop.
  std::uint32_t low[slots * Words];
  std::uint32_t high[slots * Words];

  __device__ void clear() {
    for (unsigned i = threadIdx.x; i < slots * Words; i += window_block) {
      if (i < slots) outputs[i] = no_key;
      low[i] = high[i] = 0;
    }
  }

  __device__ bool takes(std::uint32_t output) {
    std::uint32_t* const slot = &outputs[output % slots];
    std::uint32_t owner = *static_cast<volatile std::uint32_t*>(slot);
    if (owner == no_key) owner = atomicCAS(slot, no_key, output);
    return owner == no_key || owner == output;
  }

  __device__ void add(window_word* words, std::uint32_t output, unsigned word, window_word digit) {
    const unsigned i = output % slots * Words + word;
    if (!takes(output)) {
      window_word* const to = words + std::size_t{output} * Words + word;
      if (digit == minus_zero_mark) {
        atomicOr(to, digit);
      } else {
        atomicAdd(to, digit);
      }
    } else if (digit == minus_zero_mark) {
      atomicOr(&high[i], static_cast<std::uint32_t>(digit >> 32));
    } else {
      const auto part = static_cast<std::uint32_t>(digit);
      const std::uint32_t before = atomicAdd(&low[i], part);
      atomicAdd(&high[i], static_cast<std::uint32_t>((digit + before) >> 32));
    }
  }

  __device__ void flush(window_word* words) const {
    for (unsigned i = threadIdx.x; i < slots * Words; i += window_block) {
      window_word sum = window_word{high[i]} << 32 | low[i];
      if (sum == 0) continue;
      window_word* const to = words + std::size_t{outputs[i / Words]} * Words + i % Words;
      if (i % Words == 0 && sum >= minus_zero_mark) {
        atomicOr(to, minus_zero_mark);
        sum -= minus_zero_mark;
      }
      atomicAdd(to, sum);
    }
  }
};

inline constexpr unsigned window_batch = 4;

template <class T>
__global__ void __launch_bounds__(window_block)
    add_to_windows(keyed_sums work, window_table table) {
  wait_for_previous_kernel();
  if (!table.holds_data()) return;
  constexpr format f = format_of(dtype_of<T>);
  constexpr unsigned words = window_words<T>;
  __shared__ window_cache<words> cache;
  cache.clear();
  __syncthreads();

  // A thread keeps to one word of one column.
  const auto columns = static_cast<unsigned>(work.columns);
  const auto rows = static_cast<unsigned>(work.rows);
  const unsigned word = threadIdx.x % words;
  const unsigned column = threadIdx.x / words % columns;
  const unsigned row_in_block = threadIdx.x / words / columns;
  const unsigned rows_in_block = window_block / words / columns;
  const int unit_exponent = table.span->bottom() + static_cast<int>(word) * table.digit_bits;
  const window_word radix = window_word{1} << table.digit_bits;
  const window_word borrowed = word == 0 ? radix : word == 1 ? ~window_word{0} : 0;
  const T* __restrict__ const x = static_cast<const T*>(work.input) + column;

  const unsigned tile = rows_in_block * window_batch;
  for (unsigned first = row_in_block < rows_in_block ? blockIdx.x * tile + row_in_block : rows;
       first < rows; first += gridDim.x * tile) {
    std::uint32_t keys[window_batch];
    bits_type<T> terms[window_batch];
#pragma unroll
    for (unsigned k = 0; k < window_batch; ++k) {
      const unsigned row = min(first + k * rows_in_block, rows - 1);
      keys[k] = key_of(work, row);
      terms[k] = bits_of(x[std::size_t{row} * columns]);
    }
#pragma unroll
    for (unsigned k = 0; k < window_batch; ++k) {
      if (keys[k] == no_key || first + k * rows_in_block >= rows) continue;
      const scaled term = decode(terms[k], f);
      const int shift = term.exponent - unit_exponent;
      const window_word part =
          (shift >= 0 ? term.significand << min(shift, 63) : term.significand >> min(-shift, 63)) &
          (radix - 1);
      window_word digit = term.negative ? borrowed - part : borrowed + part;
      if (terms[k] == f.sign_bit()) digit = word == 0 ? minus_zero_mark : 0;
      if (digit != 0) cache.add(table.words, keys[k] * columns + column, word, digit);
    }
  }
  __syncthreads();
  cache.flush(table.words);
}

template <class Result>
__global__ void __launch_bounds__(window_block) round_windows(keyed_sums work, window_table table) {
  wait_for_previous_kernel();
  if (!table.holds_data()) return;
  constexpr format f = format_of(dtype_of<Result>);
  constexpr unsigned words = window_words<Result>;
  struct alignas(16) window {
    window_word digits[words];
  };
  const int bottom = table.span->bottom();
  auto* const output = static_cast<bits_type<Result>*>(work.output);
  for (unsigned i = thread_in_chain(); i < work.segments * work.columns; i += threads_in_chain()) {
    window w = reinterpret_cast<const window*>(table.words)[i];
    if (w.digits[0] == 0) {
      if (!work.onto_output) output[i] = 0;
      continue;
    }
    bool minus_zero = w.digits[0] == minus_zero_mark;
    w.digits[0] &= ~minus_zero_mark;
    uint128 total = 0;
#pragma unroll
    for (int k = words - 1; k >= 0; --k) {
      total = (total << table.digit_bits) + static_cast<std::int64_t>(w.digits[k]);
    }
    if (work.onto_output) {
      const scaled old = decode(output[i], f);
      const uint128 part = uint128{old.significand} << max(old.exponent - bottom, 0) % 128;
      total += old.negative ? -part : part;
      minus_zero = minus_zero && output[i] == f.sign_bit();
    }
    const bool negative = total >> 127 != 0;
    output[i] = static_cast<bits_type<Result>>(
        encode_wide(negative || minus_zero, negative ? -total : total, bottom, f));
  }
}

}  // namespace sumscope::gpu
