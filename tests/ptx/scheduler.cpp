// Interleaves warps at random, and takes each through its branches, barriers and shuffles.
//
// A warp runs the path with the lowest program counter, and paths that reach the same instruction
// join. That is only a policy: threads that must meet wait for each other, as on sm_70 and later.
#include <algorithm>
#include <cfenv>
#include <climits>

#include "base/philox.hpp"
#include "ptx/machine.hpp"

namespace sumscope::ptx {
namespace {

/// A warp runs for 1 to this many instructions before another is drawn.
constexpr unsigned longest_turn = 256;
/// After this many polls a warp tries another of its paths, which may hold the lock.
constexpr unsigned polls_before_yield = 16;
/// When every runnable warp has polled in vain this often, none will ever stop.
constexpr unsigned polls_before_deadlock = 4096;

/// The caller's rounding mode and flush-to-zero flags must not reach the device.
class default_environment {
 public:
  default_environment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_environment(const default_environment&) = delete;
  default_environment& operator=(const default_environment&) = delete;
  ~default_environment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

void add_path(warp& w, path added) {
  if (added.lanes == 0) return;
  for (path& existing : w.paths) {
    if (existing.pc == added.pc && existing.waiting == added.waiting) {
      existing.lanes |= added.lanes;
      return;
    }
  }
  w.paths.push_back(added);
}

lane_mask lanes_where(const word* predicate, bool negated) {
  lane_mask lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    lanes |= static_cast<lane_mask>(predicate[lane] & 1) << lane;
  }
  return negated ? ~lanes : lanes;
}

class scheduler {
 public:
  explicit scheduler(launch& grid)
      : grid_(grid), code_(grid.kernel.code), random_(grid.device.chosen.seed, grid.number) {}

  void run(std::uint64_t resident_blocks) {
    std::vector<block> resident(std::min(resident_blocks, grid_.shape.blocks()));
    for (block& b : resident) {
      allocate(b);
      start(b);
    }
    while (!runnable_.empty()) {
      const std::size_t drawn = random_.below(runnable_.size());
      warp& w = *runnable_[drawn];
      if (take_turn(w)) {
        check_for_endless_spin(w);
        continue;
      }
      runnable_[drawn] = runnable_.back();
      runnable_.pop_back();
      park(w);
    }
  }

 private:
  [[noreturn]] void stop(const fault& cause, const warp& w, const path& at) const {
    const int lane = cause.lane >= 0 ? cause.lane : std::countr_zero(at.lanes);
    throw located_fault{cause, code_[at.pc].line, w.owner->index, w.first_thread + lane};
  }

  [[noreturn]] void deadlock(const std::string& why, const warp& w, const path& at) const {
    stop(fault("deadlock: " + why, cudaErrorLaunchFailure), w, at);
  }

  void allocate(block& b) const {
    const program& kernel = grid_.kernel;
    const unsigned threads = grid_.shape.threads();
    b.warps.resize((threads + warp_size - 1) / warp_size);
    for (warp& w : b.warps) w.registers.resize(kernel.registers);
    b.shared.resize(kernel.shared_bytes + grid_.shape.dynamic_shared);
    b.local.resize(kernel.local_bytes * threads);
    if (!grid_.device.chosen.check_races) return;
    for (const variable& v : kernel.variables) {
      const std::size_t size = v.dynamic ? grid_.shape.dynamic_shared : v.size;
      b.races.emplace_back(v.where == space::shared ? size : 0);
    }
  }

  void start(block& b) {
    b.index = next_block_++;
    b.live_warps = static_cast<unsigned>(b.warps.size());
    b.last_barrier = ++b.clock;
    fill_with_junk(b.shared);
    fill_with_junk(b.local);
    unsigned first_thread = 0;
    for (warp& w : b.warps) {
      const unsigned lanes = std::min(warp_size, grid_.shape.threads() - first_thread);
      w.owner = &b;
      w.first_thread = first_thread;
      w.alive = ~lane_mask{0} >> (warp_size - lanes);
      w.paths = {{0, w.alive, false}};
      for (const preset& p : grid_.kernel.presets) {
        for (unsigned lane = 0; lane < lanes; ++lane) {
          w.registers[p.target][lane] =
              p.value == nullptr ? junk : p.value({grid_.shape, b.index, first_thread + lane});
        }
      }
      runnable_.push_back(&w);
      first_thread += warp_size;
    }
  }

  /// False once no path of the warp can go on.
  bool take_turn(warp& w) {
    for (auto budget = 1 + static_cast<int>(random_.below(longest_turn));;) {
      std::ranges::sort(w.paths, {}, [](const path& p) { return std::pair(p.waiting, p.pc); });
      const auto ready = std::ranges::count(w.paths, false, &path::waiting);
      if (ready == 0) return false;
      if (budget <= 0) return true;
      std::ptrdiff_t chosen = 0;
      if (w.polls >= polls_before_yield) {
        w.polls = 0;
        chosen = static_cast<std::ptrdiff_t>(random_.below(ready));
      }
      const path current = w.paths[chosen];
      const unsigned join = chosen + 1 < ready ? w.paths[chosen + 1].pc : UINT_MAX;
      w.paths.erase(w.paths.begin() + chosen);
      budget -= follow(w, current, join, budget);
    }
  }

  /// Runs a path until it splits, waits, reaches `join` or spends its budget, and puts what is left
  /// of it back. Returns the number of instructions.
  int follow(warp& w, path current, unsigned join, int budget) {
    step now{grid_, w, current.lanes};
    const auto threads = static_cast<std::uint64_t>(std::popcount(current.lanes));
    int executed = 0;
    flow stopped_by = flow::next;
    try {
      while (executed < budget && current.pc < join && stopped_by == flow::next) {
        const instruction& in = code_[current.pc];
        ++executed;
        now.lanes = current.lanes;
        if (in.guarded) now.lanes &= lanes_where(now.read(in.guard), in.guard_negated);
        if (now.lanes == 0) {
          ++current.pc;
        } else if (in.control == flow::next) {
          in.run(in, now);
          ++current.pc;
        } else if (in.control == flow::branch && now.lanes == current.lanes) {
          current.pc = in.target;
        } else {
          stopped_by = in.control;
          divert(w, in, current.pc, now.lanes);
          current = {current.pc + 1, current.lanes & ~now.lanes, false};
        }
      }
    } catch (const fault& cause) {
      stop(cause, w, {current.pc, now.lanes, false});
    }
    grid_.device.counted.thread_instructions += threads * executed;
    add_path(w, current);
    if (stopped_by == flow::collective || stopped_by == flow::exit) hold_meetings(w);
    return executed;
  }

  void divert(warp& w, const instruction& in, unsigned pc, lane_mask lanes) {
    if (in.control == flow::branch) {
      add_path(w, {in.target, lanes, false});
    } else if (in.control == flow::exit) {
      w.alive &= ~lanes;
      ++grid_.changes;
    } else {
      add_path(w, {pc, lanes, true});
    }
  }

  bool is_collective(const path& p) const {
    return p.waiting && code_[p.pc].control == flow::collective;
  }

  /// Completes each warp-wide instruction whose members have all arrived or exited. They may be at
  /// different copies of the instruction.
  void hold_meetings(warp& w) {
    step now{grid_, w, 0, &meeting_};
    std::array<lane_mask, warp_size> masks{};
    std::array<const instruction*, warp_size> at{};
    lane_mask pending = 0;
    for (const path& p : w.paths) {
      if (!is_collective(p)) continue;
      const instruction& in = code_[p.pc];
      const word* members = now.read(in.in[member_mask_input]);
      const word* values = now.read(in.in[0]);
      const word flip = in.mode.negated ? 1 : 0;
      for_each_lane(p.lanes, [&](int lane) {
        masks[lane] = static_cast<lane_mask>(members[lane]);
        if ((masks[lane] >> lane & 1) == 0) {
          stop(fault("the thread is not in its member mask", cudaErrorIllegalInstruction, lane), w,
               p);
        }
        meeting_.offered[lane] = values[lane] ^ flip;
        at[lane] = &in;
      });
      pending |= p.lanes;
    }
    while (pending != 0) {
      const int leader = std::countr_zero(pending);
      const lane_mask members = masks[leader] & w.alive;
      lane_mask arrived = 0;
      for_each_lane(pending & members, [&](int lane) {
        if (masks[lane] == masks[leader] && at[lane]->run == at[leader]->run &&
            at[lane]->mode.variant == at[leader]->mode.variant) {
          arrived |= lane_mask{1} << lane;
        }
      });
      pending &= ~arrived;
      if (arrived != members) continue;
      meeting_.members = members;
      w.last_sync = ++w.owner->clock;
      release(w, members);
    }
  }

  /// Runs the instructions at which `lanes` wait, and lets them go on.
  void release(warp& w, lane_mask lanes) {
    released_.clear();
    for (path& p : w.paths) {
      step now{grid_, w, p.lanes & lanes, &meeting_};
      if (now.lanes == 0) continue;
      code_[p.pc].run(code_[p.pc], now);
      p.lanes &= ~lanes;
      released_.push_back({p.pc + 1, now.lanes, false});
    }
    std::erase_if(w.paths, [](const path& p) { return p.lanes == 0; });
    for (const path& p : released_) add_path(w, p);
  }

  /// Takes a warp that has exited, or whose threads all wait.
  void park(warp& w) {
    block& b = *w.owner;
    for (const path& p : w.paths) {
      if (is_collective(p)) {
        deadlock("threads in the member mask wait elsewhere, or with another mask", w, p);
      }
      const bool aligned = code_[p.pc].mode.option != 0;
      if (aligned && w.paths.size() > 1) {
        deadlock("threads of one warp wait at different barriers", w, p);
      }
    }
    if (w.alive == 0) {
      --b.live_warps;
    } else {
      ++b.warps_at_barrier;
    }
    if (b.live_warps == 0) {
      if (next_block_ < grid_.shape.blocks()) start(b);
    } else if (b.warps_at_barrier == b.live_warps) {
      open_barrier(b);
    }
  }

  void open_barrier(block& b) {
    meeting_.threads = meeting_.votes = 0;
    std::optional<std::uint32_t> barrier;
    for (warp& w : b.warps) {
      const step now{grid_, w, 0};
      for (const path& p : w.paths) {
        const instruction& in = code_[p.pc];
        const auto named =
            static_cast<std::uint32_t>(now.read(in.in[0])[std::countr_zero(p.lanes)]);
        if (barrier.value_or(named) != named) deadlock("warps wait at different barriers", w, p);
        barrier = named;
        meeting_.threads += std::popcount(p.lanes);
        meeting_.votes += std::popcount(p.lanes & lanes_where(now.read(in.in[1]), in.mode.negated));
      }
    }
    b.warps_at_barrier = 0;
    b.last_barrier = ++b.clock;
    for (warp& w : b.warps) {
      if (w.alive == 0) continue;
      release(w, w.alive);
      runnable_.push_back(&w);
    }
  }

  void check_for_endless_spin(const warp& w) const {
    const auto spins = [&](const warp* other) {
      return other->futile_polls >= polls_before_deadlock && other->changes_seen == grid_.changes;
    };
    if (spins(&w) && std::ranges::all_of(runnable_, spins)) {
      deadlock("every running warp polls memory that nothing will change", w, w.paths[0]);
    }
  }

  launch& grid_;
  const std::vector<instruction>& code_;
  philox_sequence random_;
  std::vector<warp*> runnable_;
  std::uint64_t next_block_ = 0;
  meeting meeting_;
  std::vector<path> released_;
};

}  // namespace

void run_grid(launch& grid, std::uint64_t resident_blocks) {
  const default_environment environment;
  scheduler(grid).run(resident_blocks);
}

}  // namespace sumscope::ptx
