// A kernel, decoded and with its calls inlined, ready to run a warp at a time.
#pragma once

#include <driver_types.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "number/format.hpp"

namespace sumscope::ptx {

inline constexpr unsigned warp_size = 32;

/// One thread's register. Bits above the register's width are junk: readers must drop them.
using word = std::uint64_t;
using lane_values = std::array<word, warp_size>;
using lane_mask = std::uint32_t;

/// What undefined values hold: a NaN in every format and at every aligned offset.
inline constexpr word junk = 0x7ff5'7ff9'7ff3'7ff7;

/// Stops a kernel. The scheduler adds the place; `lane` is negative if no one thread is to blame.
struct fault : std::runtime_error {
  explicit fault(const std::string& what, cudaError_t error = cudaErrorInvalidPtx, int culprit = -1)
      : std::runtime_error(what), code(error), lane(culprit) {}
  cudaError_t code;
  int lane;
};

struct value_type {
  unsigned bits = 0;  ///< of the whole register: 1 for a predicate, 32 for a pair
  bool is_signed = false;
  bool is_float = false;
  bool is_pair = false;  ///< f16x2 or bf16x2
  dtype format = dtype::f32;

  word mask() const { return ~word{0} >> (64 - bits); }
  /// The value widened to 64 bits, by its sign or by zeros.
  word extend(word x) const {
    const unsigned spare = 64 - bits;
    return is_signed ? static_cast<word>(static_cast<std::int64_t>(x << spare) >> spare)
                     : x & mask();
  }
  bool less(word a, word b) const {
    const word bias = is_signed ? word{1} << 63 : 0;
    return (extend(a) ^ bias) < (extend(b) ^ bias);
  }
};

enum class space : std::uint8_t { generic, global, constant, shared, local, param };
enum class rounding : std::uint8_t { nearest, zero, down, up };

/// An instruction's modifiers. Each opcode gives `variant` and `option` its own meaning.
struct modifiers {
  value_type type;
  value_type source;
  int variant = 0;
  int option = 0;
  unsigned count = 1;  ///< elements of a vector
  space where = space::generic;
  rounding round = rounding::nearest;
  bool flush = false;
  bool saturate = false;
  bool strong = false;   ///< volatile, relaxed, acquire or release
  bool negated = false;  ///< the predicate operand has a `!`
};

/// A register's number or, if negative, the complement of a constant's.
using slot = int;
inline constexpr slot sink = 0;            ///< takes unwanted results
inline constexpr slot constant_zero = ~0;  ///< fills unused inputs

enum class flow : std::uint8_t { next, branch, exit, barrier, collective };

struct step;
struct instruction;
using handler = void (*)(const instruction&, step&);

struct instruction {
  handler run = nullptr;
  flow control = flow::next;
  bool guarded = false;
  bool guard_negated = false;
  slot guard = constant_zero;
  std::array<slot, 4> out = {sink, sink, sink, sink};
  std::array<slot, 5> in = {constant_zero, constant_zero, constant_zero, constant_zero,
                            constant_zero};
  modifiers mode;
  word offset = 0;        ///< added to the address in `in[0]`
  word address_mask = 0;  ///< the width of that address
  unsigned target = 0;    ///< where a branch goes, or which of `program::refusals` applies
  unsigned line = 0;
};

/// Where a warp-wide instruction keeps its member mask.
inline constexpr std::size_t member_mask_input = 4;

/// A shared, local or parameter variable. Each has a stretch of a 31-bit address space to itself,
/// so that an overrun lands in a gap and not in a neighbour.
struct variable {
  static constexpr int stretch_bits = 20;
  /// Added to an address to make it generic.
  static constexpr word generic_window = word{1} << 61;

  std::string name;
  space where;
  word address;
  std::size_t size;
  std::size_t storage;  ///< offset among the bytes of the block, the thread or the launch
  bool dynamic;         ///< `extern __shared__`, sized by the launch
};

struct thread_place;

/// A register that is read before it is written: a special register, or else junk.
struct preset {
  slot target;
  word (*value)(const thread_place&);
};

struct program {
  std::string name;
  std::vector<instruction> code;
  std::vector<lane_values> constants;
  std::vector<variable> variables;  ///< the kernel's parameters come first
  std::vector<preset> presets;
  std::vector<std::string> refusals;  ///< why instructions could not be decoded
  std::size_t parameters = 0;
  std::size_t parameter_bytes = 0;
  std::size_t shared_bytes = 0;
  std::size_t local_bytes = 0;
  int registers = 1;
  unsigned max_threads = 1024;
};

/// Renumbers the registers so that those never live together share storage. nvcc's PTX hardly ever
/// reuses one, and a full device of CUB's warps would take gigabytes.
void compact_registers(program& kernel);

}  // namespace sumscope::ptx
