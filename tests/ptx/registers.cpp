// Liveness analysis, then a linear scan over each register's span of instructions.
#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <climits>
#include <numeric>
#include <queue>

#include "ptx/program.hpp"

namespace sumscope::ptx {
namespace {

using register_set = boost::dynamic_bitset<>;

/// The registers that are live on entry to the first instruction and to each branch target.
/// The sets of other instructions are left empty.
std::vector<register_set> live_at_targets(const program& kernel) {
  const register_set none(kernel.registers);
  std::vector<register_set> live_in(kernel.code.size());
  live_in[0] = none;
  for (const instruction& in : kernel.code) {
    if (in.control == flow::branch) live_in[in.target] = none;
  }
  for (bool changed = true; changed;) {
    changed = false;
    register_set live = none;
    for (std::size_t pc = kernel.code.size(); pc-- > 0;) {
      const instruction& in = kernel.code[pc];
      if (!in.guarded) {
        if (in.control == flow::branch || in.control == flow::exit) live.reset();
        for (const slot written : in.out) live.reset(written);
      }
      if (in.control == flow::branch) live |= live_in[in.target];
      if (in.guarded) live.set(in.guard);
      for (const slot read : in.in) {
        if (read >= 0) live.set(read);
      }
      if (!live_in[pc].empty() && live_in[pc] != live) {
        live_in[pc] = live;
        changed = true;
      }
    }
  }
  return live_in;
}

template <class F>
void for_each_register(instruction& in, F f) {
  if (in.guarded) f(in.guard);
  for (slot& written : in.out) f(written);
  for (slot& read : in.in) {
    if (read >= 0) f(read);
  }
}

template <class F>
void for_each_member(const register_set& set, F f) {
  for (auto r = set.find_first(); r != register_set::npos; r = set.find_next(r)) {
    f(static_cast<slot>(r));
  }
}

}  // namespace

void compact_registers(program& kernel) {
  const std::vector<register_set> live_in = live_at_targets(kernel);
  std::vector<int> first(kernel.registers, INT_MAX);
  std::vector<int> last(kernel.registers, -1);
  for (int pc = 0; pc < std::ssize(kernel.code); ++pc) {
    const auto touch = [&](slot r) {
      first[r] = std::min(first[r], pc);
      last[r] = pc;
    };
    instruction& in = kernel.code[pc];
    for_each_register(in, touch);
    for_each_member(live_in[pc], touch);
    if (in.control == flow::branch) for_each_member(live_in[in.target], touch);
  }

  std::vector<slot> order(kernel.registers);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](slot r) { return first[r]; });
  std::vector<slot> renamed(kernel.registers, sink);
  using tenancy = std::pair<int, slot>;  // the last instruction, and the storage
  std::priority_queue<tenancy, std::vector<tenancy>, std::greater<>> taken;
  kernel.registers = 1;
  for (const slot r : order) {
    if (r == sink || last[r] < 0) continue;
    if (!taken.empty() && taken.top().first < first[r]) {
      renamed[r] = taken.top().second;
      taken.pop();
    } else {
      renamed[r] = kernel.registers++;
    }
    taken.emplace(last[r], renamed[r]);
  }

  for (instruction& in : kernel.code) for_each_register(in, [&](slot& r) { r = renamed[r]; });
  std::vector<preset> presets;
  for_each_member(live_in[0], [&](slot r) {
    const auto special = std::ranges::find(kernel.presets, r, &preset::target);
    presets.push_back({renamed[r], special == kernel.presets.end() ? nullptr : special->value});
  });
  kernel.presets = std::move(presets);
}

}  // namespace sumscope::ptx
