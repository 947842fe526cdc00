// Loads, stores and atomics, each checked for bounds, alignment and, in shared memory, races.
#include <fmt/format.h>

#include <cstring>

#include "ptx/floats.hpp"
#include "ptx/machine.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

static_assert(std::endian::native == std::endian::little, "device memory is little-endian");

/// One thread's access.
struct request {
  word address;
  std::size_t size;
  space where;
  bool writes;
  int lane;
};

struct location {
  std::byte* bytes;
  const variable* shared = nullptr;  ///< null in the other spaces
  std::size_t offset = 0;            ///< within that variable
};

[[noreturn]] void refuse(const request& r, cudaError_t code, const std::string& place) {
  throw fault(fmt::format("{} {} of {} bytes at {}",
                          code == cudaErrorMisalignedAddress ? "misaligned" : "out-of-bounds",
                          r.writes ? "write" : "read", r.size, place),
              code, r.lane);
}

bool in_generic_window(word address) { return (address ^ variable::generic_window) >> 32 == 0; }

const variable* variable_at(const program& kernel, word address) {
  const word index = (address >> variable::stretch_bits) - 1;
  return index < kernel.variables.size() ? &kernel.variables[index] : nullptr;
}

location locate_variable(const step& now, const request& r) {
  const program& kernel = now.grid.kernel;
  const word address = r.where == space::generic ? r.address - variable::generic_window : r.address;
  const variable* v = variable_at(kernel, address);
  // The parameters of a call are kept with the thread's local variables.
  if (v == nullptr || (r.writes && v->where == space::param) ||
      (r.where != space::generic && r.where != v->where &&
       (r.where != space::param || v->where != space::local))) {
    refuse(r, cudaErrorIllegalAddress, fmt::format("{:#x}, outside the state space", address));
  }
  const std::size_t size = v->dynamic ? now.grid.shape.dynamic_shared : v->size;
  const word offset = address - v->address;
  const bool inside = offset < size && r.size <= size - offset;
  if (!inside || (address & (r.size - 1)) != 0) {
    const char* kind = v->where == space::shared  ? "shared"
                       : v->where == space::local ? "local"
                                                  : "parameter";
    refuse(r, inside ? cudaErrorMisalignedAddress : cudaErrorIllegalAddress,
           fmt::format("offset {} of the {} variable {} of {} bytes",
                       static_cast<std::int64_t>(offset), kind, v->name, size));
  }
  block& b = *now.self.owner;
  if (v->where == space::shared) {
    return {&b.shared[(v->dynamic ? kernel.shared_bytes : v->storage) + offset], v, offset};
  }
  if (v->where == space::param) return {&now.grid.parameters[v->storage + offset]};
  return {&b.local[(now.self.first_thread + r.lane) * kernel.local_bytes + v->storage + offset]};
}

[[gnu::always_inline]] inline location locate(const step& now, const request& r) {
  const bool global = r.where == space::generic
                          ? !in_generic_window(r.address)
                          : r.where == space::global || r.where == space::constant;
  if (!global) return locate_variable(now, r);
  const global_memory& memory = now.grid.device.memory;
  std::byte* bytes = memory.find(r.address, r.size);
  if (bytes == nullptr) refuse(r, cudaErrorIllegalAddress, memory.describe(r.address));
  if ((r.address & (r.size - 1)) != 0) {
    refuse(r, cudaErrorMisalignedAddress, memory.describe(r.address));
  }
  return {bytes};
}

void check_race(const step& now, const request& r, const location& at, access kind) {
  block& b = *now.self.owner;
  if (b.races.empty()) return;
  const accessor by{static_cast<std::uint16_t>(now.self.first_thread + r.lane), b.clock,
                    b.last_barrier, now.self.last_sync};
  race_detector& detector = b.races[at.shared - now.grid.kernel.variables.data()];
  if (const auto rival = detector.record(at.offset, r.size, kind, by)) {
    throw fault(fmt::format("race on offset {} of the shared variable {}: no barrier separates "
                            "this {} from an access by thread {}",
                            at.offset, at.shared->name, r.writes ? "write" : "read", *rival),
                cudaErrorLaunchFailure, r.lane);
  }
}

request request_of(const instruction& in, const word* addresses, int lane, std::size_t size,
                   bool writes) {
  return {(addresses[lane] + in.offset) & in.address_mask, size, in.mode.where, writes, lane};
}

void note_poll(const step& now, word address) {
  warp& w = now.self;
  const bool futile = address == w.polled_address && w.changes_seen == now.grid.changes;
  ++w.polls;
  w.futile_polls = futile ? w.futile_polls + 1 : 0;
  w.polled_address = address;
  w.changes_seen = now.grid.changes;
}

template <class T>
void load(const instruction& in, step& now) {
  const modifiers chosen = in.mode;
  const word* addresses = now.read(in.in[0]);
  if (chosen.strong) note_poll(now, addresses[std::countr_zero(now.lanes)] + in.offset);
  // A warp that reads its input is at work, even if its atomics change nothing: a total can stall.
  if (!chosen.strong && chosen.where == space::global) now.self.futile_polls = 0;
  std::array<word*, 4> results{};
  for (unsigned i = 0; i < chosen.count; ++i) results[i] = now.write(in.out[i]);
  for_each_lane(now.lanes, [&](int lane) {
    const request r = request_of(in, addresses, lane, chosen.count * sizeof(T), false);
    const location at = locate(now, r);
    if (at.shared != nullptr) {
      check_race(now, r, at, chosen.strong ? access::atomic_read : access::read);
    }
    for (unsigned i = 0; i < chosen.count; ++i) {
      T value;
      std::memcpy(&value, at.bytes + i * sizeof value, sizeof value);
      results[i][lane] = chosen.type.extend(value);
    }
  });
}

template <class T>
void store(const instruction& in, step& now) {
  const modifiers chosen = in.mode;
  const word* addresses = now.read(in.in[0]);
  for_each_lane(now.lanes, [&](int lane) {
    const request r = request_of(in, addresses, lane, chosen.count * sizeof(T), true);
    const location at = locate(now, r);
    bool changed = false;
    for (unsigned i = 0; i < chosen.count; ++i) {
      const auto value = static_cast<T>(now.read(in.in[i + 1])[lane]);
      changed |= std::memcmp(at.bytes + i * sizeof value, &value, sizeof value) != 0;
      std::memcpy(at.bytes + i * sizeof value, &value, sizeof value);
    }
    if (changed) ++now.grid.changes;
    if (at.shared == nullptr) return;
    const access plain = changed ? access::write : access::rewrite;
    check_race(now, r, at, chosen.strong ? access::atomic_write : plain);
  });
}

enum class update { add, min, max, bit_and, bit_or, bit_xor, inc, dec, exchange, compare_and_swap };

word updated(const modifiers& m, word old, word b, word c) {
  b &= m.type.mask();
  switch (static_cast<update>(m.variant)) {
    case update::add: return old + b;
    case update::min: return m.type.less(b, old) ? b : old;
    case update::max: return m.type.less(old, b) ? b : old;
    case update::bit_and: return old & b;
    case update::bit_or: return old | b;
    case update::bit_xor: return old ^ b;
    case update::inc: return old >= b ? 0 : old + 1;
    case update::dec: return old == 0 || old > b ? b : old - 1;
    case update::exchange: return b;
    default: return old == b ? c : old;
  }
}

/// An f32 addition in global memory flushes subnormal operands and results; no other does.
word add_float(const step& now, const request& r, bool shared, dtype type, word old, word operand) {
  device_state& device = now.grid.device;
  if (device.chosen.log_atomics) {
    device.atomics.push_back({now.grid.number, now.self.owner->index,
                              now.self.first_thread + r.lane, shared, type, pointer_to(r.address),
                              value_of(operand, type)});
  }
  const auto flush = [&](word x) { return type == dtype::f32 && !shared ? flushed(x, type) : x; };
  return flush(register_of(value_of(flush(old), type) + value_of(flush(operand), type), type));
}

void atomic(const instruction& in, step& now) {
  const value_type type = in.mode.type;
  const word* addresses = now.read(in.in[0]);
  const word* operands = now.read(in.in[1]);
  const word* replacements = now.read(in.in[2]);
  word* results = now.write(in.out[0]);
  note_poll(now, addresses[std::countr_zero(now.lanes)] + in.offset);
  for_each_lane(now.lanes, [&](int lane) {
    request r = request_of(in, addresses, lane, type.bits / 8, true);
    const location at = locate(now, r);
    const bool shared = at.shared != nullptr;
    if (shared) {
      check_race(now, r, at, access::atomic_write);
    } else if (in_generic_window(r.address)) {
      throw fault("atomic operation on local memory", cudaErrorInvalidAddressSpace, lane);
    }
    word old = 0;
    std::memcpy(&old, at.bytes, r.size);
    word value = type.is_float ? add_float(now, r, shared, type.format, old, operands[lane])
                               : updated(in.mode, old, operands[lane], replacements[lane]);
    if (type.is_pair) {
      r.address += 2;
      value |= add_float(now, r, shared, type.format, old >> 16, operands[lane] >> 16) << 16;
    }
    if ((value & type.mask()) != old) ++now.grid.changes;
    std::memcpy(at.bytes, &value, r.size);
    results[lane] = old;
  });
}

/// Takes the modifiers that all accesses share. Scopes and cache hints change no value here.
void decode_access(statement& s) {
  modifiers& m = s.code.mode;
  m.where = s.take_space();
  m.type = s.take_type();
  m.strong = s.take_any({"volatile", "relaxed", "acquire", "release", "acq_rel"}) >= 0;
  s.take("weak");
  s.take_any({"cta", "cluster", "gpu", "sys"});
  s.take("nc");
  s.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  s.take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
              "L1::no_allocate"});
  s.take_any({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  s.take_any({"L2::64B", "L2::128B", "L2::256B"});
  if (s.take("L2::cache_hint") && !s.operands.empty()) s.operands.pop_back();
}

void decode_transfer(statement& s) {
  constexpr handler loads[] = {load<std::uint8_t>, load<std::uint16_t>, load<std::uint32_t>,
                               load<std::uint64_t>};
  constexpr handler stores[] = {store<std::uint8_t>, store<std::uint16_t>, store<std::uint32_t>,
                                store<std::uint64_t>};
  decode_access(s);
  modifiers& m = s.code.mode;
  m.count = 1U << (1 + s.take_any({"v2", "v4"}));
  if (m.type.bits < 8) s.refuse("unknown type");
  const int width = std::countr_zero(m.type.bits / 8);
  if (s.opcode == "st") {
    s.bind_without_output(stores[width], 1 + m.count);
  } else {
    s.bind(loads[width], 1);
  }
}

void decode_atomic(statement& s) {
  decode_access(s);
  modifiers& m = s.code.mode;
  m.variant =
      m.type.is_float
          ? s.take_one({"add"})
          : s.take_one({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  if (m.type.is_float && size_of(m.type.format) == 2) s.take_one({"noftz"});
  if (s.opcode == "red") {
    s.bind_without_output(atomic, 2);
  } else {
    s.bind(atomic, static_cast<update>(m.variant) == update::compare_and_swap ? 3 : 2);
  }
}

/// The option is set for `cvta.to`.
word convert_address(const modifiers& m, inputs x) {
  if (m.where == space::global || m.where == space::constant) return x.a;
  return m.option != 0 ? x.a - variable::generic_window : x.a + variable::generic_window;
}

void is_in_space(const instruction& in, step& now) {
  for_each_lane(now.lanes, [&](int lane) {
    const word address = now.read(in.in[0])[lane];
    const variable* v = variable_at(now.grid.kernel, address - variable::generic_window);
    now.write(in.out[0])[lane] = (v == nullptr ? space::global : v->where) == in.mode.where ? 1 : 0;
  });
}

constexpr opcode memory_table[] = {
    {"ld", decode_transfer},
    {"ldu", decode_transfer},
    {"st", decode_transfer},
    {"atom", decode_atomic},
    {"red", decode_atomic},
    {"cvta",
     [](statement& s) {
       s.code.mode.option = s.take("to") ? 1 : 0;
       s.code.mode.where = s.take_space();
       s.take_one({"u64"});
       s.bind(per_lane<convert_address>, 1);
     }},
    {"isspacep",
     [](statement& s) {
       s.code.mode.where = s.take_space();
       if (s.code.mode.where == space::constant) s.refuse("unknown modifier '.const'");
       s.bind(is_in_space, 1);
     }},
};

}  // namespace

std::span<const opcode> memory_opcodes() { return memory_table; }

void fail_assertion(const instruction& in, step& now) {
  const int lane = std::countr_zero(now.lanes);
  word address = 0;
  const request parameter{now.read(in.in[0])[lane], sizeof address, space::param, false, lane};
  std::memcpy(&address, locate(now, parameter).bytes, sizeof address);
  std::string text;
  for (;; ++address) {
    const std::byte next = *locate(now, {address, 1, space::generic, false, lane}).bytes;
    if (next == std::byte{0}) throw fault("assertion failed: " + text, cudaErrorAssert, lane);
    text += static_cast<char>(next);
  }
}

}  // namespace sumscope::ptx
