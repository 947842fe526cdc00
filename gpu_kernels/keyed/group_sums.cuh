// Sums the rows of each group in registers, and writes each output once. A thread, a warp or a
// block takes a strip of a group's columns, with its rows dealt out among the threads.
#pragma once

#include "gpu_kernels/enclosure.cuh"
#include "gpu_kernels/keyed/groups.cuh"

namespace sumscope::gpu {

inline constexpr unsigned sum_block = 256;
inline constexpr unsigned sum_resident = 3;
inline constexpr unsigned warp_across = 4;
inline constexpr unsigned block_across = 2;
inline constexpr int thread_batch = 4;
inline constexpr int team_batch = 8;

/// The neighbouring columns that one thread sums: 16 bytes of results.
template <class T>
struct alignas(16 / sizeof(accumulator_of<T>) * sizeof(T)) bundle {
  static constexpr unsigned size = 16 / sizeof(accumulator_of<T>);

  T values[size];
};

template <team_kind Kind>
struct team {
  static constexpr unsigned threads = Kind == by_thread ? 1
                                      : Kind == by_warp ? warp_size
                                                        : sum_block;
  /// The threads side by side in a row, and the rows that the team reads at once.
  static constexpr unsigned across = Kind == by_thread ? 1
                                     : Kind == by_warp ? warp_across
                                                       : block_across;
  static constexpr int down = threads / across;
  /// The rows that a thread loads before it adds any.
  static constexpr int batch = Kind == by_thread ? thread_batch : team_batch;

  static __device__ unsigned first_row() { return threadIdx.x % threads / across; }

  static __device__ bool any(bool mine) {
    if constexpr (Kind == by_warp) return __any_sync(~0U, mine) != 0;
    if constexpr (Kind == by_block) return __syncthreads_or(mine) != 0;
    return mine;
  }

  /// Merges the parts of all the threads that share a column into that of the one with row 0.
  template <class Part>
  static __device__ void merge(Part& part) {
    if constexpr (Kind != by_thread) {
      struct words {
        std::uint32_t of[sizeof(Part) / 4];
      };
#pragma unroll 1
      for (unsigned distance = across; distance < warp_size; distance *= 2) {
        auto other = __builtin_bit_cast(words, part);
#pragma unroll
        for (std::uint32_t& word : other.of)
          word = __shfl_xor_sync(~0U, word, static_cast<int>(distance));
        part.merge(__builtin_bit_cast(Part, other));
      }
      if constexpr (Kind == by_block) {
        __shared__ words of_warps[threads / warp_size][across];
        const unsigned lane = threadIdx.x % warp_size;
        if (lane < across)
          of_warps[threadIdx.x / warp_size][lane] = __builtin_bit_cast(words, part);
        __syncthreads();
        if (threadIdx.x < across) {
#pragma unroll 1
          for (unsigned warp = 1; warp < threads / warp_size; ++warp) {
            part.merge(__builtin_bit_cast(Part, of_warps[warp][lane]));
          }
        }
        __syncthreads();
      }
    }
  }
};

/// A long accumulator in local memory, for the few sums that their bounds do not decide.
template <class Result>
struct long_sum {
  /// Room for 2^32 of the largest terms.
  static constexpr int limb_count = sizeof(Result) == 8 ? 67 : 10;

  limb limbs[limb_count];
  std::uint32_t flags;

  __device__ void clear() {
#pragma unroll 1
    for (limb& sum : limbs) sum = 0;
    flags = 0;
  }

  __device__ void add(Result term) {
    constexpr format f = format_of(dtype_of<Result>);
    flags |= seen_in(bits_of(term), f);
    if (!is_finite(bits_of(term), f)) return;
    const digits d = to_digits(decode(bits_of(term), f), f.quantum_exponent());
    limbs[d.index] += d.low;
    limbs[d.index + 1] += d.middle;
    if constexpr (sizeof(Result) == 8) limbs[d.index + 2] += d.high;
  }

  __device__ __noinline__ Result round() {
    constexpr format f = format_of(dtype_of<Result>);
    if ((flags & seen::not_finite) != 0) return from_bits<Result>(non_finite_sum(flags, f));
    // Only the limbs in use, and one more for their carries.
    int count = limb_count;
    while (count > 2 && limbs[count - 1] == 0 && limbs[count - 2] == 0) --count;
    return from_bits<Result>(
        round_limbs(limbs, count, f.quantum_exponent(), 1, f, zero_sum(flags, 1, f)));
  }
};

/// One column of a group, whatever its data. The whole team calls it; a thread that has nothing to
/// add or write passes a `count` of zero.
template <class Team, class T>
__device__ __noinline__ void sum_column_in_limbs(const T* column, std::uint32_t stride,
                                                 const std::uint32_t* rows, std::uint32_t count,
                                                 accumulator_of<T>* output, bool onto_output) {
  long_sum<accumulator_of<T>> total;
  total.clear();
  const bool writes = Team::first_row() == 0 && count != 0;
  if (writes && onto_output) total.add(*output);
#pragma unroll 1
  for (unsigned i = Team::first_row(); i < count; i += Team::down) {
    total.add(widen_on_device(column[std::uint64_t{rows[i]} * stride]));
  }

  struct part {
    limb sum;
    std::uint64_t flags;

    __device__ void merge(const part& other) {
      sum += other.sum;
      flags |= other.flags;
    }
  };
  if constexpr (Team::threads != 1) {
#pragma unroll 1
    for (limb& sum : total.limbs) {
      part all{sum, total.flags};
      Team::merge(all);
      sum = all.sum;
      total.flags = static_cast<std::uint32_t>(all.flags);
    }
  }
  if (writes) *output = total.round();
}

/// The first `width` values at `x`, and then anything. `whole` says that one load can fetch them.
template <class T>
__device__ bundle<T> load_bundle(const T* x, unsigned width, bool whole) {
  if (whole) return *reinterpret_cast<const bundle<T>*>(x);
  bundle<T> loaded{};
#pragma unroll
  for (unsigned k = 0; k < bundle<T>::size; ++k) {
    if (k < width) loaded.values[k] = x[k];
  }
  return loaded;
}

template <class T>
struct bundle_sums {
  enclosure<accumulator_of<T>> of[bundle<T>::size];

  template <class Term>
  __device__ void add(const bundle<Term>& terms) {
#pragma unroll
    for (unsigned k = 0; k < bundle<T>::size; ++k) of[k].add(widen_on_device(terms.values[k]));
  }

  __device__ void merge(const bundle_sums& other) {
#pragma unroll
    for (unsigned k = 0; k < bundle<T>::size; ++k) of[k].merge(other.of[k]);
  }
};

/// Adds this thread's share of `count` rows. The numbers of the next batch load beside this one's
/// terms, so that a batch costs one wait for memory and not two.
template <class Team, bool Whole, class T>
__device__ void add_rows(bundle_sums<T>& sums, const T* x, std::uint32_t columns, unsigned width,
                         const std::uint32_t* rows, std::uint32_t count) {
  rows += Team::first_row();
  int left = static_cast<int>(count - Team::first_row());
  std::uint32_t row[Team::batch]{};
  const auto load_numbers = [&] {
#pragma unroll
    for (int i = 0; i < Team::batch; ++i) {
      if (i * Team::down < left) row[i] = rows[i * Team::down];
    }
  };
  load_numbers();
#pragma unroll 1
  while (left > 0) {
    const int now = left;
    bundle<T> terms[Team::batch]{};
#pragma unroll
    for (int i = 0; i < Team::batch; ++i) {
      if (i * Team::down < now)
        terms[i] = load_bundle(x + std::uint64_t{row[i]} * columns, width, Whole);
    }
    rows += Team::down * Team::batch;
    left -= Team::down * Team::batch;
    load_numbers();
#pragma unroll
    for (int i = 0; i < Team::batch; ++i) {
      if (i * Team::down >= now) break;
      sums.add(terms[i]);
    }
  }
}

/// This thread's bundle starts at `column`, which may be past the last.
template <class Team, class T, bool Whole>
__device__ void sum_strip(const keyed_sums& work, const std::uint32_t* order, group g,
                          std::uint32_t column) {
  using result = accumulator_of<T>;
  constexpr unsigned size = bundle<T>::size;
  const auto columns = static_cast<std::uint32_t>(work.columns);
  const unsigned width = column >= columns ? 0 : Whole ? size : min(columns - column, size);
  const std::uint32_t count = width != 0 ? g.count : 0;
  const bool writes = Team::first_row() == 0 && width != 0;
  const std::uint32_t* const rows = order + g.start;
  const T* const x = static_cast<const T*>(work.input) + column;
  result* const output =
      static_cast<result*>(work.output) + (std::uint64_t{g.key} * columns + column);

  // A thread alone has so few rows that it should not wait for the present values afterwards. A
  // team has no registers to spare for them.
  constexpr bool loads_first = Team::threads == 1;
  bundle<result> results{};
  if (loads_first && writes && work.onto_output) results = load_bundle(output, width, Whole);
  bundle_sums<T> sums;
  add_rows<Team, Whole>(sums, x, columns, width, rows, count);
  if (!loads_first && writes && work.onto_output) results = load_bundle(output, width, Whole);
  Team::merge(sums);

  unsigned undecided = 0;
  if (writes) {
    if (work.onto_output) sums.add(results);
#pragma unroll
    for (unsigned k = 0; k < size; ++k) {
      if (!sums.of[k].round(results.values[k]) && k < width) undecided |= 1U << k;
    }
    if (Whole && undecided == 0) {
      *reinterpret_cast<bundle<result>*>(output) = results;
    } else {
#pragma unroll
      for (unsigned k = 0; k < size; ++k) {
        if (k < width && (undecided >> k & 1) == 0) output[k] = results.values[k];
      }
    }
  }
  if (!Team::any(undecided != 0)) return;
#pragma unroll 1
  for (unsigned k = 0; k < size; ++k) {
    if (!Team::any((undecided >> k & 1) != 0)) continue;
    // The threads that write know which columns are decided. The others add regardless.
    const bool skips = k >= width || (writes && (undecided >> k & 1) == 0);
    sum_column_in_limbs<Team>(x + k, columns, rows, skips ? 0 : count, output + k,
                              work.onto_output);
  }
}

/// How the blocks of `sum_groups` are shared out.
struct team_plan {
  unsigned blocks[team_kinds];
  /// The teams that share a group. Each takes every so-manyth strip.
  unsigned teams_in_group[team_kinds];
};

template <team_kind Kind, class T, bool Whole>
__device__ void sum_groups_of_kind(const keyed_sums& work, const group_table& table,
                                   const team_plan& plan, unsigned block) {
  using members = team<Kind>;
  constexpr unsigned strip = members::across * bundle<T>::size;
  constexpr unsigned teams_in_block = sum_block / members::threads;
  const unsigned sharing = plan.teams_in_group[Kind];
  const unsigned groups_at_once = plan.blocks[Kind] * teams_in_block / sharing;
  const unsigned me = block * teams_in_block + threadIdx.x / members::threads;
  if (me / sharing >= groups_at_once) return;
  const std::uint32_t groups = table.counts->of_kind[Kind];
  for (unsigned i = me / sharing; i < groups; i += groups_at_once) {
    const group g = table.groups[Kind][i];
    for (std::uint32_t first = me % sharing * strip; first < work.columns;
         first += sharing * strip) {
      sum_strip<members, T, Whole>(work, table.order, g,
                                   first + threadIdx.x % members::across * bundle<T>::size);
    }
  }
}

/// The largest groups start first. `Whole` says that every bundle is whole and aligned.
template <class T, bool Whole>
__global__ void __launch_bounds__(sum_block, sum_resident)
    sum_groups(keyed_sums work, window_table windows, group_table table, team_plan plan) {
  wait_for_previous_kernel();
  if (windows.holds_data()) return;
  const unsigned first_of_threads = plan.blocks[by_block] + plan.blocks[by_warp];
  if (blockIdx.x < plan.blocks[by_block]) {
    sum_groups_of_kind<by_block, T, Whole>(work, table, plan, blockIdx.x);
  } else if (blockIdx.x < first_of_threads) {
    sum_groups_of_kind<by_warp, T, Whole>(work, table, plan, blockIdx.x - plan.blocks[by_block]);
  } else {
    sum_groups_of_kind<by_thread, T, Whole>(work, table, plan, blockIdx.x - first_of_threads);
  }
}

}  // namespace sumscope::gpu
