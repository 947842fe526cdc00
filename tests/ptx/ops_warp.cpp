// Barriers, warp-wide instructions and the ends of threads. The scheduler gathers the threads; the
// handlers here compute what each receives.
#include "ptx/machine.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

void nothing(const instruction& /*in*/, step& /*now*/) {}

void give_all(step& now, slot to, word value) {
  word* result = now.write(to);
  for_each_lane(now.lanes, [&](int lane) { result[lane] = value; });
}

/// Moves the last of the inputs, which is the member mask, to where the scheduler looks for it.
void make_collective(statement& s, std::size_t inputs) {
  s.take_one({"sync"});
  s.code.control = flow::collective;
  std::swap(s.code.in[inputs - 1], s.code.in[member_mask_input]);
}

void shuffle(const instruction& in, step& now) {
  enum { up, down, butterfly, index };
  const word* distances = now.read(in.in[1]);
  const word* limits = now.read(in.in[2]);
  word* result = now.write(in.out[0]);
  word* in_range = now.write(in.out[1]);
  for_each_lane(now.lanes, [&](int lane) {
    const auto distance = static_cast<int>(distances[lane] & 31);
    const auto segment = static_cast<int>(limits[lane] >> 8 & 31);
    const int limit = (lane & segment) | (static_cast<int>(limits[lane] & 31) & ~segment);
    int from = 0;
    switch (in.mode.variant) {
      case up: from = lane - distance; break;
      case down: from = lane + distance; break;
      case butterfly: from = lane ^ distance; break;
      default: from = (lane & segment) | (distance & ~segment);
    }
    const bool valid = in.mode.variant == up ? from >= limit : from <= limit;
    if (!valid) from = lane;
    // Reading a thread that takes no part is legal, but the value is undefined.
    result[lane] = (now.met->members >> from & 1) != 0 ? now.met->offered[from] : junk;
    in_range[lane] = valid ? 1 : 0;
  });
}

/// The members whose value equals `value`.
lane_mask offering(const meeting& met, word value, value_type type) {
  lane_mask lanes = 0;
  for_each_lane(met.members, [&](int lane) {
    if (((met.offered[lane] ^ value) & type.mask()) == 0) lanes |= lane_mask{1} << lane;
  });
  return lanes;
}

void vote(const instruction& in, step& now) {
  const lane_mask ballot = offering(*now.met, 1, {.bits = 1});
  const word all = ballot == now.met->members ? 1 : 0;
  const word any = ballot != 0 ? 1 : 0;
  const word results[] = {all, any, all | (any ^ 1), ballot};
  give_all(now, in.out[0], results[in.mode.variant]);
}

void match(const instruction& in, step& now) {
  const bool all = in.mode.variant == 1;
  for_each_lane(now.lanes, [&](int lane) {
    const lane_mask same = offering(*now.met, now.met->offered[lane], in.mode.type);
    const bool unanimous = same == now.met->members;
    now.write(in.out[0])[lane] = all && !unanimous ? 0 : same;
    now.write(in.out[1])[lane] = unanimous ? 1 : 0;
  });
}

void reduce_warp(const instruction& in, step& now) {
  const lane_mask members = now.met->members;
  word total = now.met->offered[std::countr_zero(members)];
  for_each_lane(members & (members - 1), [&](int lane) {
    const word x = now.met->offered[lane];
    const bool less = in.mode.type.less(x, total);
    const word results[] = {total + x, less ? x : total, less ? total : x,
                            total & x, total | x,        total ^ x};
    total = results[in.mode.variant];
  });
  give_all(now, in.out[0], total);
}

void reduce_block(const instruction& in, step& now) {
  const meeting& met = *now.met;
  const word results[] = {met.votes, met.votes == met.threads ? 1U : 0U, met.votes != 0 ? 1U : 0U};
  give_all(now, in.out[0], results[in.mode.variant]);
}

/// Only barriers for the whole block are known: a thread count is refused as an extra operand.
void decode_barrier(statement& s) {
  if (s.take("warp")) {
    s.bind_without_output(nothing, 1);
    make_collective(s, 1);
    return;
  }
  s.take("cta");
  s.code.control = flow::barrier;
  s.code.mode.option = s.take("aligned") || s.opcode == "bar" ? 1 : 0;
  if (s.take_one({"sync", "red"}) == 0) {
    s.bind_without_output(nothing, 1);
    return;
  }
  s.code.mode.variant = s.take_one({"popc", "and", "or"});
  s.take_type();
  s.allow_negation();
  s.bind(reduce_block, 2);
}

/// Memory is sequentially consistent here, so a fence has nothing to do.
void decode_fence(statement& s) {
  s.take_any({"sc", "acq_rel", "acquire", "release"});
  s.take_one({"cta", "cluster", "gl", "gpu", "sys"});
  s.bind_without_output(nothing, 0);
}

void decode_collective(statement& s, handler run, std::size_t inputs,
                       std::initializer_list<std::string_view> variants) {
  s.code.mode.variant = s.take_one(variants);
  s.code.mode.type = s.take_type();
  if (s.code.mode.type.is_float) s.refuse("unknown type");
  s.bind(run, inputs);
  make_collective(s, inputs);
}

void trap(const instruction& /*in*/, step& /*now*/) { throw fault("trap", cudaErrorLaunchFailure); }

void active_mask(const instruction& in, step& now) { give_all(now, in.out[0], now.lanes); }

constexpr opcode warp_table[] = {
    {"bar", decode_barrier},
    {"barrier", decode_barrier},
    {"membar", decode_fence},
    {"fence", decode_fence},
    {"shfl", [](statement& s) { decode_collective(s, shuffle, 4, {"up", "down", "bfly", "idx"}); }},
    {"match", [](statement& s) { decode_collective(s, match, 2, {"any", "all"}); }},
    {"redux",
     [](statement& s) {
       decode_collective(s, reduce_warp, 2, {"add", "min", "max", "and", "or", "xor"});
     }},
    {"vote",
     [](statement& s) {
       s.allow_negation();
       decode_collective(s, vote, 2, {"all", "any", "uni", "ballot"});
     }},
    {"activemask",
     [](statement& s) {
       s.take_type();
       s.bind(active_mask, 0);
     }},
    {"nanosleep",
     [](statement& s) {
       s.take_type();
       s.bind_without_output(nothing, 1);
     }},
    // Launches never overlap, so the one before has always finished.
    {"griddepcontrol",
     [](statement& s) {
       s.take_one({"wait", "launch_dependents"});
       s.bind_without_output(nothing, 0);
     }},
    {"prefetch",
     [](statement& s) {
       s.take_space();
       s.take_one({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
       s.bind_without_output(nothing, 1);
     }},
    {"trap", [](statement& s) { s.bind_without_output(trap, 0); }},
    {"exit", [](statement& s) { s.code.control = flow::exit; }},
};

}  // namespace

std::span<const opcode> warp_opcodes() { return warp_table; }

}  // namespace sumscope::ptx
