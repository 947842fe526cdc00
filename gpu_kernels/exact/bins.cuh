// A thread's own exact accumulator: a few integer bins in shared memory that span the whole range
// of the type. A term costs the same whatever its exponent, and needs no atomics and no
// double-precision arithmetic, which most cards run at a small fraction of their integer rate.
#pragma once

#include "gpu_kernels/load.cuh"
#include "number/limbs.hpp"

namespace sumscope::gpu {

/// Bin i weighs 2^(base_exponent + step·i). A significand, shifted by less than a
/// step, fits one bin; that of a double is cut over two.
template <class T>
struct bin_layout {
  using word = std::conditional_t<sizeof(T) == 2, std::int32_t, std::int64_t>;

  static constexpr int precision = format_of(dtype_of<T>).precision;
  static constexpr unsigned special_field = (1U << format_of(dtype_of<T>).exponent_bits) - 1;
  /// For 16 bits the base is one lower, so that the top bits of the exponent field name the bin.
  static constexpr int base_exponent =
      format_of(dtype_of<T>).quantum_exponent() - (sizeof(T) == 2 ? 1 : 0);
  static constexpr bool cut = sizeof(T) == 8;
  static constexpr unsigned step = cut ? 48 : 4 * sizeof(T);
  static constexpr unsigned bins = (special_field - 1) / step + (cut ? 2 : 1);

  /// The threads of a block that get bins: as many as fit the 48 KiB that any card allows a block.
  static constexpr unsigned owners = cut ? 128 : 256;

  /// One term moves a bin by at most 2^term_bits.
  static constexpr unsigned term_bits = precision - 1 + (cut ? 0 : step);
  /// Half the terms that a bin can take, and few enough for every type that tests reach the flush.
  static constexpr unsigned terms_between_flushes =
      1U << (8 * sizeof(word) - 2 - term_bits < 14 ? 8 * sizeof(word) - 2 - term_bits : 14);

  /// Limbs from the base up, for the sum of 2^64 terms.
  static constexpr int limbs = ((bins - 1) * step + 64) / digit_bits + 4;
};

/// A thread's column of cells[bins][owners]. Neighbouring threads are in neighbouring banks,
/// whichever bins they want.
template <class T>
class thread_bins {
  using layout = bin_layout<T>;
  using word = typename layout::word;

 public:
  __device__ explicit thread_bins(word* column)
      : column_(static_cast<std::uint32_t>(__cvta_generic_to_shared(column))) {
    // Hides where the address came from, or nvcc works it out afresh for every term.
    asm volatile("" : "+r"(column_));
  }

  /// Adds `Count` packets that lie `stride` elements apart, loading them all before it adds any.
  template <unsigned Count>
  __device__ void add_packets(const T* x, unsigned stride) {
    packet<T> loaded[Count];
#pragma unroll
    for (unsigned i = 0; i < Count; ++i) loaded[i] = packet<T>::load(x + std::size_t{i} * stride);
    add(loaded, [=] { return flags_of(x, Count, packet<T>::size, stride); });
  }

  /// The same for as many single terms as `Count` packets hold.
  template <unsigned Count>
  __device__ void add_terms(const T* x, unsigned stride) {
    packet<T> loaded[Count] = {};
#pragma unroll
    for (unsigned i = 0; i < Count * packet<T>::size; ++i) {
      const bits_type<T> bits = __ldg(reinterpret_cast<const bits_type<T>*>(x) + i * stride);
      std::uint32_t* const word = loaded[i / packet<T>::size].words + i * sizeof(T) % 16 / 4;
      word[0] |= static_cast<std::uint32_t>(bits) << (i * sizeof(T) % 4 * 8);
      if constexpr (sizeof(T) == 8) word[1] = static_cast<std::uint32_t>(bits >> 32);
    }
    add(loaded, [=] { return flags_of(x, Count * packet<T>::size, 1, stride); });
  }

  __device__ void add(T term) {
    deposit(term);
    flags_ |= seen_in(bits_of(term), format_of(dtype_of<T>));
  }

  __device__ std::uint32_t flags() const {
    return flags_ | (not_minus_zero_ != 0 ? seen::not_minus_zero : 0);
  }

 private:
  static constexpr int fraction_bits = layout::precision - 1;
  static constexpr std::uint32_t sign_bits = sizeof(T) == 2 ? 0x80008000 : 0x80000000;

  template <unsigned Count, class ReadFlags>
  __device__ void add(const packet<T> (&loaded)[Count], ReadFlags read_flags) {
    // This test needs every load, which also keeps ptxas from delaying some until their turn.
    std::uint32_t carries = 0;
#pragma unroll
    for (const packet<T>& terms : loaded) carries |= inspect(terms);
    if ((carries & sign_bits) != 0) flags_ |= read_flags();
#pragma unroll
    for (const packet<T>& terms : loaded) {
#pragma unroll
      for (unsigned k = 0; k < packet<T>::size; ++k) deposit(terms[k]);
    }
  }

  // Notes anything but −0. Adds one to each exponent field: an infinity or a NaN carries into its
  // sign.
  __device__ std::uint32_t inspect(const packet<T>& terms) {
    constexpr std::uint32_t ones = sign_bits >> format_of(dtype_of<T>).exponent_bits;
    const packet<T> nothing = packet<T>::minus_zeros();
    std::uint32_t carries = 0;
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
      not_minus_zero_ |= terms.words[k] ^ nothing.words[k];
      if (nothing.words[k] != 0) carries |= (terms.words[k] & (sign_bits - ones)) + ones;
    }
    return carries;
  }

  // Out of line, so that the rare case stays out of the loop.
  static __device__ __noinline__ std::uint32_t flags_of(const T* x, unsigned runs, unsigned length,
                                                        unsigned stride) {
    std::uint32_t flags = 0;
#pragma unroll 1
    for (; runs != 0; --runs, x += stride) {
#pragma unroll 1
      for (unsigned i = 0; i < length; ++i) flags |= seen_in(bits_of(x[i]), format_of(dtype_of<T>));
    }
    return flags;
  }

  __device__ word* cell(unsigned bin) const {
    return static_cast<word*>(
        __cvta_shared_to_generic(column_ + bin * layout::owners * unsigned{sizeof(word)}));
  }

  // An infinity or a NaN adds a number that the flags then override.
  __device__ void deposit(T term)
    requires(sizeof(T) > 2)
  {
    using bits = bits_type<T>;
    const bits magnitude = bits_of(term) & (~bits{0} >> 1);
    // Taking away all of the field but one leaves the implicit bit, which a subnormal lacks.
    const auto position =
        static_cast<unsigned>(max(static_cast<int>(magnitude >> fraction_bits) - 1, 0));
    const auto significand =
        static_cast<std::make_signed_t<bits>>(magnitude - (bits{position} << fraction_bits));
    const int sign = static_cast<int>(bits_of(term) >> (8 * sizeof(T) - 32)) >> 31 | 1;
    const unsigned shift = position % layout::step;

    word* const bin = cell(position / layout::step);
    if constexpr (layout::cut) {
      const word value = sign * significand;
      bin[0] += (value << shift) & ((word{1} << layout::step) - 1);
      bin[layout::owners] += value >> (layout::step - shift);
    } else {
      *bin += word{significand} * (sign << shift);
    }
  }

  // At two bytes a term the integer pipe would be the limit, so one exact multiply-add does the
  // work: it scales the term to its bin and adds 1.5·2^16, whose low bits then count units of 2^-7.
  __device__ void deposit(T term)
    requires(sizeof(T) == 2)
  {
    constexpr float anchor = 0x1.8p16F;
    constexpr std::uint32_t first_scale = std::uint32_t{127 - 7 - layout::base_exponent} << 23;
    const unsigned bin = term.bits / (layout::step << fraction_bits) % layout::bins;
    const auto scale = from_bits<float>(first_scale - bin * (layout::step << 23));
    const std::uint32_t units =
        bits_of(__fmaf_rn(widen_on_device(term), scale, anchor)) - bits_of(anchor);
    *reinterpret_cast<std::uint32_t*>(cell(bin)) += units;
  }

  std::uint32_t column_;  // an address in shared memory
  std::uint32_t flags_ = 0;
  std::uint32_t not_minus_zero_ = 0;
};

}  // namespace sumscope::gpu
