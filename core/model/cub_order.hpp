// The order of cub::DeviceReduce::Sum, from its source in the versions listed here.
//
// The input is cut into tiles, and block b takes tiles b, b + grid, .... In a whole tile a thread
// takes runs of `vector` terms, one run from each `threads` runs, if the input is aligned, and
// otherwise single terms. It adds them as a neighbour tree, with its sum so far as the first leaf;
// doubles, and the terms of a last partial tile, are chained. A warp is a neighbour tree, and the
// warps are chained. If there was more than one tile, one block sums the blocks' sums in the same
// way. Last comes the initial +0, so −0s give +0.
#pragma once

#include <array>
#include <string_view>

#include "model/model.hpp"

namespace sumscope {

inline constexpr std::array<std::string_view, 4> cub_versions = {"2.8", "3.0", "3.1", "3.2"};

struct cub_architecture {
  std::string_view name;
  unsigned number;
  unsigned threads_per_sm;
};

inline constexpr std::array<cub_architecture, 8> cub_architectures = {{{"sm_70", 70, 2048},
                                                                       {"sm_75", 75, 1024},
                                                                       {"sm_80", 80, 2048},
                                                                       {"sm_86", 86, 1536},
                                                                       {"sm_89", 89, 1536},
                                                                       {"sm_90", 90, 2048},
                                                                       {"sm_100", 100, 2048},
                                                                       {"sm_120", 120, 1536}}};

/// Reads `sm_90` or `90`. Null for one that is not modelled.
const cub_architecture* find_cub_architecture(std::string_view name);

/// What CUB picks for the types, the architecture and the width of the count.
struct cub_tuning {
  unsigned threads;
  unsigned items;   ///< for each thread in a tile
  unsigned vector;  ///< terms in one load

  friend bool operator==(const cub_tuning&, const cub_tuning&) = default;
};

/// Counts below 2^32 are taken to be passed in 32 bits, as an `int` is.
cub_tuning tuning_of_cub(unsigned architecture, dtype accumulator, std::uint64_t count);

struct cub_setting {
  std::string_view version;
  cub_architecture arch;
  std::uint32_t sms;
  std::uint64_t offset;
  /// The blocks on a multiprocessor, for counts below 2^32 and for the others, whose kernel is
  /// another. Zero is as many as its threads allow. Registers can allow fewer, and how many a
  /// kernel uses is up to the compiler of its machine code, which for PTX is the driver.
  std::array<unsigned, 2> blocks = {};
};

/// Five times the blocks that the card can hold.
std::uint64_t largest_cub_grid(const cub_setting& setting, dtype accumulator, std::uint64_t count);

/// CUB has another order for 16-bit accumulators, which is not modelled: they get that of f32.
model_ptr cub_model(arithmetic types, dtype storage, cub_setting setting);

}  // namespace sumscope
