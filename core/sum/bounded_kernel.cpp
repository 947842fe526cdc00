#include "sum/bounded_kernel.hpp"

#include <cmath>
#include <utility>

#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/bounded_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/columns-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

using full = hn::ScalableTag<double>;
using single = hn::CappedTag<double, 1>;
using vector = hn::Vec<full>;
constexpr std::size_t lanes = vector_lanes<double>;

// A window never subtracts. Those that start in one block of `window` terms are each a suffix of
// that block and a prefix of the next (van Herk 1992; Gil and Werman 1993), so only its own terms
// reach an output or its bound.
template <template <class> class Sum>
bool run_tile(const tile& work, const output_rule& rule) {
  constexpr std::size_t size = Sum<vector>::parts * lanes;
  const full d;
  const rounder<vector> to(rule);
  const auto [all_terms, starts, all_counts, count_step, outputs, window, scratch, next_terms,
              next_outputs] = work;
  auto sure = hn::FirstN(d, lanes);
  for (std::size_t lane = 0; lane < tile_lanes; lane += lanes) {
    double* const terms = all_terms + lane;
    const double* const counts = all_counts + lane;
    const std::size_t step = count_step;
    const upcoming first_fetched = lane == 0 ? next_terms : next_outputs;
    const upcoming also_fetched = next_outputs;
    const auto term = [&](std::size_t row)
                          HWY_ATTR { return hn::LoadU(d, terms + row * tile_lanes); };
    const auto put = [&](std::size_t row, const Sum<vector>& sum) HWY_ATTR
        __attribute__((always_inline)) {
          first_fetched.fetch(row);
          if (lanes == tile_lanes) also_fetched.fetch(row);
          const vector result = sum.output(hn::LoadU(d, counts + row * step), to);
          sure = hn::And(sure, hn::Eq(result, result));
          hn::StoreU(result, d, terms + row * tile_lanes);
        };
    if (window == 0) {
      if constexpr (Sum<vector>::parts <= wide_sum<vector>::parts) {
        Sum<vector> sum = load_sum<Sum>(d, starts + lane, tile_lanes);
        for (std::size_t row = 0; row < outputs; ++row) {
          sum.add(term(row));
          put(row, sum);
        }
      }
      continue;
    }
    for (std::size_t first = 0; first < outputs; first += window) {
      Sum<vector> sum = load_sum<Sum>(d, starts + lane, tile_lanes);
      for (std::size_t i = window; i-- > 0;) {
        sum.add(term(first + i));
        store_sum(sum, d, scratch + i * size, lanes);
      }
      Sum<vector> tail = sum.emptied();
      for (std::size_t i = 0, count = std::min(window, outputs - first);;) {
        put(first + i, sum);
        if (++i == count) break;
        tail.add(term(first + window + i - 1));
        sum = load_sum<Sum>(d, scratch + i * size, lanes);
        sum.join(tail);
      }
    }
  }
  return !hn::AllTrue(d, sure);
}

template <template <class> class Sum, class D>
HWY_INLINE void add_to_cell(D d, double* cell, std::size_t pitch, const double* term) {
  auto sum = load_sum<Sum>(d, cell, pitch);
  sum.add(hn::LoadU(d, term));
  store_sum(sum, d, cell, pitch);
}

HWY_INLINE auto is_minus_zero(vector x) {
  const hn::RebindToSigned<full> d;
  return hn::RebindMask(full(), hn::Eq(hn::BitCast(d, x), hn::BitCast(d, hn::SignBit(full()))));
}

// The scalars that go through each step together.
constexpr std::size_t scalar_batch = 64;

// Adds a batch of terms to one part of their keys' sums. Only that addition goes key by key: what
// each dropped is found afterwards in vectors. Returns whether any dropped something.
// With `Ahead`, it fetches the next batch's sums, evenly: all at once took half as long again.
template <std::size_t Parts, bool Ahead = false>
HWY_INLINE bool add_to_part(double* part, const std::int64_t* keys, const double* terms,
                            double* lost) {
  alignas(64) double before[scalar_batch];
  const upcoming later{reinterpret_cast<std::uintptr_t>(part), Parts * sizeof(double)};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < scalar_batch; ++i) {
    if (Ahead) later.fetch<3>(keys[i + scalar_batch]);
    double& sum = part[keys[i] * Parts];
    const double old = sum;
    sum = old + terms[i];
    before[i] = old;
  }
  const full d;
  auto exact = hn::FirstN(d, lanes);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < scalar_batch; i += lanes) {
    const vector rest = split_sum(hn::Load(d, before + i), hn::LoadU(d, terms + i)).low;
    exact = hn::And(exact, hn::Eq(rest, hn::Zero(d)));
    hn::Store(rest, d, lost + i);
  }
  return !hn::AllTrue(d, exact);
}

template <template <class> class Sum>
void scatter_scalars(const keyed_table& table, std::span<const std::int64_t> all_keys,
                     const double* terms, std::size_t rows, upcoming next_terms) {
  constexpr std::size_t parts = Sum<vector>::parts;
  double* const cells = table.cells;
  const upcoming next_keys{reinterpret_cast<std::uintptr_t>(all_keys.data() + rows),
                           sizeof(std::int64_t)};
  const upcoming cell{reinterpret_cast<std::uintptr_t>(cells), parts * sizeof(double)};
  const upcoming second_part{cell.start + sizeof(double), cell.step};
  std::size_t row = 0;
  for (; row + scalar_batch <= rows; row += scalar_batch) {
    const std::int64_t* const keys = &all_keys[row];
    for (std::size_t i = row; i < row + scalar_batch; i += tile_lanes) {
      next_keys.fetch(i);
      next_terms.fetch(i);
    }
    const bool ahead = table.is_large && row + 2 * scalar_batch <= all_keys.size();
    if constexpr (parts > wide_sum<vector>::parts) {
      for (std::size_t i = 0; ahead && i < scalar_batch; ++i)
        second_part.fetch(keys[i + scalar_batch]);
      for (std::size_t i = 0; i < scalar_batch; ++i)
        add_to_cell<Sum>(single(), cells + keys[i] * parts, 1, terms + row + i);
    } else {
      alignas(64) double lost[scalar_batch];
      bool more = ahead ? add_to_part<parts, true>(cells, keys, terms + row, lost)
                        : add_to_part<parts>(cells, keys, terms + row, lost);
      if (parts == 3 && more)
        more = ahead ? add_to_part<parts, true>(cells + 1, keys, lost, lost)
                     : add_to_part<parts>(cells + 1, keys, lost, lost);
      // Only its error can show that a sum has had a −0.
      auto zeros = hn::FirstN(full(), 0);
      for (std::size_t i = 0; i < scalar_batch; i += lanes)
        zeros = hn::Or(zeros, is_minus_zero(hn::LoadU(full(), terms + row + i)));
      more = more || !hn::AllFalse(full(), zeros);
      for (std::size_t i = 0; more && i < scalar_batch; ++i)
        cells[keys[i] * parts + parts - 1] += std::abs(lost[i]);
    }
  }
  for (; row < rows; ++row)
    add_to_cell<Sum>(single(), cells + all_keys[row] * parts, 1, terms + row);
}

template <template <class> class Sum>
void scatter_rows(const keyed_table& table, std::span<const std::int64_t> keys, const double* terms,
                  std::size_t rows, upcoming next_terms) {
  constexpr std::size_t parts = Sum<vector>::parts;
  const auto [cells, first_key, pitch, is_large] = table;
  if (pitch == 1) return scatter_scalars<Sum>(table, keys, terms, rows, next_terms);
  for (std::size_t row = 0; row < rows; ++row, terms += pitch) {
    double* const cell = cells + (keys[row] - first_key) * parts * pitch;
    for (std::size_t i = 0; i < pitch; i += lanes)
      add_to_cell<Sum>(full(), cell + i, pitch, terms + i);
  }
}

template <template <class> class Sum>
void join_tables(const keyed_table& table, const double* other, std::size_t keys) {
  constexpr std::size_t parts = Sum<vector>::parts;
  const single d;
  for (std::size_t key = 0; key < keys; ++key) {
    for (std::size_t i = 0; i < table.pitch; ++i) {
      const std::size_t at = key * parts * table.pitch + i;
      const double error = other[at + (parts - 1) * table.pitch];
      if (bits_of(other[at]) == bits_of(-0.0) && bits_of(error) == bits_of(-0.0) &&
          parts <= wide_sum<vector>::parts)
        continue;
      auto sum = load_sum<Sum>(d, table.cells + at, table.pitch);
      sum.join(load_sum<Sum>(d, other + at, table.pitch));
      store_sum(sum, d, table.cells + at, table.pitch);
    }
  }
}

template <template <class> class Sum>
void finish_table(const keyed_table& table, std::size_t keys, const double* counts,
                  const output_rule& rule, double* results) {
  constexpr std::size_t parts = Sum<vector>::parts;
  const full d;
  const rounder<vector> to(rule);
  const std::size_t pitch = table.pitch;
  alignas(64) double turned[parts][scalar_batch];
  const double* cell = table.cells;
  for (std::size_t at = 0, column = 0; at < keys * pitch; at += lanes) {
    Sum<vector> sum{};
    if (pitch == 1) {
      // Scalars lie with their parts together. Beyond the last key it repeats.
      for (std::size_t key = 0; at % scalar_batch == 0 && key < scalar_batch; ++key) {
        for (std::size_t i = 0; i < parts; ++i)
          turned[i][key] = cell[std::min(at + key, keys - 1) * parts + i];
      }
      sum = load_sum<Sum>(d, turned[0] + at % scalar_batch, scalar_batch);
    } else {
      sum = load_sum<Sum>(d, cell + column, pitch);
      column += lanes;
      if (column == pitch) cell += parts * std::exchange(column, 0);
    }
    const auto empty = hn::And(is_minus_zero(sum.at[0]), is_minus_zero(sum.at[parts - 1]));
    const vector n =
        counts != nullptr ? hn::LoadU(d, counts + at) : hn::IfThenZeroElse(empty, hn::Set(d, 1));
    hn::StoreU(sum.output(n, to), d, results + at);
  }
}

template <template <class> class Sum>
constexpr bounded_kernels kernels_of{add_rows<Sum>, run_tile<Sum>, scatter_rows<Sum>,
                                     join_tables<Sum>, finish_table<Sum>};

}  // namespace

const bounded_kernels& select_bounded_kernels(const output_rule& rule) {
  if (rule.needs_squares()) return kernels_of<moments>;
  return rule.type == dtype::f64 ? kernels_of<wide_sum> : kernels_of<narrow_sum>;
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

const bounded_kernels& bounded_kernels_for(const output_rule& rule, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_bounded_kernels)(rule);
}

}  // namespace sumscope
#endif
