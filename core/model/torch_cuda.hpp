// The orders of PyTorch's sum, cumsum and index_add_ on CUDA, which docs/libraries.md spells out
// with what was confirmed. Each output is a tree of additions with the
// bound of its height; a race has that of its worst outcome. Infinities and NaNs propagate as
// IEEE 754 has it, and only atomic additions in f32 flush subnormals.
#pragma once

#include <functional>

#include "model/gpu_orders.hpp"
#include "model/slice_place.hpp"

namespace sumscope {

struct torch_sum_setting {
  /// From 2.10 the trees in a block run in another order, and 16-bit values come eight to a load.
  bool from_2_10;
  dtype loaded;  ///< the tensor's type once any cast is done
  /// Multiprocessors times the threads that each can hold: all that the order sees of the card.
  std::uint64_t resident_threads;
  std::uint64_t offset;  ///< of the whole array
  slice_place place;
};

/// How one launch shares some consecutive terms of a slice among its threads.
struct torch_launch {
  std::uint64_t first;
  std::uint64_t count;
  std::uint64_t blocks;
  std::uint32_t width;   ///< of a block, counting only the threads that share this slice
  std::uint32_t height;  ///< likewise
  std::uint32_t vector;  ///< terms in a load
  std::uint32_t head;    ///< terms before the first aligned load
};

/// In the order in which their sums are chained. There is one unless the array exceeds 2 GiB.
std::vector<torch_launch> torch_launches(const torch_sum_setting& s, dtype result, std::uint64_t n);

model_ptr torch_cuda_sum_model(arithmetic types, torch_sum_setting setting);

/// How many tiles back tile t, which is at least 1, finds a finished prefix: from 1 to t.
using look_back = std::function<std::uint64_t(std::uint64_t t)>;

/// One outcome of that race.
look_back simulated_look_back(std::uint64_t run);

struct torch_scan_setting {
  /// How the tiles of a lone line race. Empty in deterministic mode. A batch never races.
  look_back race;
  std::uint32_t sms = 1;  ///< matters only to a lone line in deterministic mode, as does the next
  /// Whether a thread adds its values as a tree, as the CUB of CUDA 13 does for all but f64.
  bool trees_in_threads = true;
};

/// Whether a lone line of `n` values has tiles enough for the race to change an addition.
bool torch_scan_can_race(dtype type, std::uint64_t n);

/// How many consecutive terms of a lone line each block takes in deterministic mode.
std::uint64_t torch_scan_share(dtype type, std::uint64_t n, std::uint32_t sms);

/// Every prefix of every slice, added in the data's type and laid out as the data is.
std::vector<double> torch_cuda_cumsum(const slices& x, const torch_scan_setting& setting);

/// The last prefix of one slice.
model_ptr torch_cuda_cumsum_model(arithmetic types, torch_scan_setting setting, slice_place place);

/// `old.index_add_(axis, index, source)`, where `axis` is the middle one of both. They have the
/// same type and the same other axes, and `index` has an entry below `old.length` for each row of
/// `source`.
struct torch_scatter {
  slices old;
  slices source;
  std::span<const std::uint64_t> index;
};

/// Up to this many indices, one thread makes all of an output's atomic additions, in order.
inline constexpr std::uint64_t max_indices_without_a_race = 16;

/// Every output in the default mode, where the rows of the source arrive in the order `rows`.
std::vector<double> torch_cuda_index_add(const torch_scatter& call,
                                         std::span<const std::uint64_t> rows);

/// Every output in deterministic mode.
std::vector<double> torch_cuda_sorted_index_add(const torch_scatter& call);

/// Deterministic mode widens 16-bit terms only where a row fits a warp.
dtype sorted_index_add_accumulator(dtype storage, std::uint64_t inner);

// One slice's terms, all with one index, added onto +0.

model_ptr torch_cuda_index_add_model(arithmetic types, gpu_race race, slice_place place);
model_ptr torch_cuda_sorted_index_add_model(arithmetic types, slice_place place);

}  // namespace sumscope
