// The state of a running kernel, as an instruction's handler sees it.
#pragma once

#include <vector_types.h>

#include <bit>
#include <span>
#include <vector>

#include "ptx/memory.hpp"
#include "ptx/program.hpp"
#include "ptx/races.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::ptx {

struct launch_shape {
  dim3 grid;
  dim3 block;
  std::size_t dynamic_shared = 0;

  std::uint64_t blocks() const { return std::uint64_t{grid.x} * grid.y * grid.z; }
  unsigned threads() const { return block.x * block.y * block.z; }
};

struct thread_place {
  const launch_shape& shape;
  std::uint64_t block;
  unsigned thread;
};

/// What outlives a launch.
struct device_state {
  settings chosen;
  counters counted;
  global_memory memory;
  std::vector<float_atomic> atomics;
};

struct launch {
  device_state& device;
  const program& kernel;
  launch_shape shape;
  std::span<std::byte> parameters;
  std::uint64_t number;       ///< launches before this one
  std::uint64_t changes = 0;  ///< counts what could end a spin: stores, and threads that exit
};

/// Lanes of one warp that are at the same instruction.
struct path {
  unsigned pc;
  lane_mask lanes;
  bool waiting;  ///< at a barrier or a warp-wide instruction
};

struct block;

struct warp {
  block* owner = nullptr;
  unsigned first_thread = 0;
  lane_mask alive = 0;
  std::vector<path> paths;
  std::vector<lane_values> registers;
  std::uint32_t last_sync = 0;

  // A poll is a volatile or atomic access that changes nothing.
  unsigned polls = 0;
  unsigned futile_polls = 0;  ///< in a row, of one address, while nothing changed anywhere
  word polled_address = 0;
  std::uint64_t changes_seen = 0;
};

struct block {
  std::uint64_t index = 0;
  std::vector<warp> warps;
  std::vector<std::byte> shared;
  std::vector<std::byte> local;
  std::vector<race_detector> races;  ///< one a variable, or none
  unsigned live_warps = 0;
  unsigned warps_at_barrier = 0;
  std::uint32_t clock = 0;
  std::uint32_t last_barrier = 0;
};

/// What threads that meet at a barrier or a warp-wide instruction bring to it.
struct meeting {
  lane_mask members = 0;
  lane_values offered{};  ///< each member's first input
  unsigned threads = 0;   ///< at a barrier
  unsigned votes = 0;     ///< of those, how many hold a true predicate
};

/// One instruction's view of one warp.
struct step {
  launch& grid;
  warp& self;
  lane_mask lanes;
  const meeting* met = nullptr;

  const word* read(slot from) const {
    return from < 0 ? grid.kernel.constants[~from].data() : self.registers[from].data();
  }
  word* write(slot to) const { return self.registers[to].data(); }
};

template <class F>
[[gnu::always_inline]] inline void for_each_lane(lane_mask lanes, F f) {
  for (; lanes != 0; lanes &= lanes - 1) f(std::countr_zero(lanes));
}

/// The first four inputs of one thread.
struct inputs {
  word a, b, c, d;
};

/// The handler of an instruction whose one result is `F(modifiers, inputs)`, or whose two results
/// are the pair that `F` returns.
template <auto F>
void per_lane(const instruction& in, step& now) {
  const modifiers mode = in.mode;
  const word* a = now.read(in.in[0]);
  const word* b = now.read(in.in[1]);
  const word* c = now.read(in.in[2]);
  const word* d = now.read(in.in[3]);
  word* first = now.write(in.out[0]);
  word* second = now.write(in.out[1]);
  for_each_lane(now.lanes, [&](int lane) {
    const auto result = F(mode, inputs{a[lane], b[lane], c[lane], d[lane]});
    if constexpr (requires { result.second; }) {
      first[lane] = result.first;
      second[lane] = result.second;
    } else {
      first[lane] = result;
    }
  });
}

/// A fault, with where it happened.
struct located_fault {
  fault cause;
  unsigned line;
  std::uint64_t block;
  unsigned thread;
};

/// Runs a kernel to its end, `resident_blocks` at a time, or throws a `located_fault`.
void run_grid(launch& grid, std::uint64_t resident_blocks);

}  // namespace sumscope::ptx
