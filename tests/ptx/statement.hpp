// One parsed PTX instruction, and the tables of opcodes that decode it.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "ptx/program.hpp"

namespace sumscope::ptx {

struct operand {
  std::vector<slot> parts;  ///< several for `{a, b}` and `a|b`
  bool negated = false;
  bool is_address = false;
  word offset = 0;
  word address_mask = ~word{0};
};

/// A decoder takes the modifiers that it understands. Any left over is an error.
struct statement {
  std::string_view opcode;
  std::vector<std::string_view> suffixes;
  std::vector<operand> operands;
  slot carry = sink;  ///< the register that stands for the carry flag
  instruction code;

  bool take(std::string_view suffix);
  /// The index of the suffix that is present, or -1.
  int take_any(std::initializer_list<std::string_view> choices);
  /// As `take_any`, but one must be present.
  int take_one(std::initializer_list<std::string_view> choices);
  /// Takes the first type that is left.
  value_type take_type();
  space take_space();
  bool has_float_type() const;

  /// Makes the first operand the outputs, and the others `inputs` inputs.
  void bind(handler run, std::size_t inputs);
  void bind_without_output(handler run, std::size_t inputs);
  /// Accepts a `!` on an input, and notes it in `modifiers::negated`.
  void allow_negation();

  [[noreturn]] void refuse(std::string_view why) const;
};

struct opcode {
  std::string_view name;
  void (*decode)(statement&);
};

std::span<const opcode> integer_opcodes();
/// Searched first for a statement that names a floating-point type.
std::span<const opcode> float_opcodes();
std::span<const opcode> convert_opcodes();
std::span<const opcode> memory_opcodes();
std::span<const opcode> warp_opcodes();

/// Fills in `parsed.code`, or throws a `fault`.
void decode(statement& parsed);

/// Stands for a call of `__assertfail`. Its input is the address of the call's first parameter.
void fail_assertion(const instruction& in, step& now);

}  // namespace sumscope::ptx
