#include "ptx/statement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/tokens.hpp"

namespace sumscope::ptx {
namespace {

const opcode* find_opcode(const statement& parsed) {
  const auto floats = parsed.has_float_type() ? float_opcodes() : std::span<const opcode>();
  for (const auto table :
       {floats, integer_opcodes(), convert_opcodes(), memory_opcodes(), warp_opcodes()}) {
    const auto found = std::ranges::find(table, parsed.opcode, &opcode::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

/// Removes the first suffix that `meaning` knows, and returns what it means.
template <class Meaning>
auto take_first(std::vector<std::string_view>& suffixes, Meaning meaning) {
  const auto found = std::ranges::find_if(suffixes, [&](auto s) { return meaning(s).has_value(); });
  if (found == suffixes.end()) return decltype(meaning(*found))();
  const auto meant = meaning(*found);
  suffixes.erase(found);
  return meant;
}

}  // namespace

bool statement::take(std::string_view suffix) { return std::erase(suffixes, suffix) != 0; }

int statement::take_any(std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find_if(choices, [&](auto choice) { return take(choice); });
  return found == choices.end() ? -1 : static_cast<int>(found - choices.begin());
}

int statement::take_one(std::initializer_list<std::string_view> choices) {
  const int index = take_any(choices);
  if (index < 0) refuse("unknown or missing modifier");
  return index;
}

value_type statement::take_type() {
  const auto type = take_first(suffixes, type_named);
  if (!type) refuse("unknown or missing type");
  return *type;
}

space statement::take_space() { return take_first(suffixes, space_named).value_or(space::generic); }

bool statement::has_float_type() const {
  return std::ranges::any_of(suffixes, [](std::string_view suffix) {
    return type_named(suffix).value_or(value_type{}).is_float;
  });
}

void statement::bind(handler run, std::size_t inputs) {
  if (operands.empty() || operands[0].parts.size() > code.out.size() ||
      std::ranges::min(operands[0].parts) < 0) {
    refuse("unknown kind of destination");
  }
  std::ranges::copy(operands[0].parts, code.out.begin());
  operands.erase(operands.begin());
  bind_without_output(run, inputs);
}

void statement::bind_without_output(handler run, std::size_t inputs) {
  std::vector<slot> slots;
  for (const operand& input : operands) {
    if (input.negated) refuse("unknown use of '!'");
    if (input.is_address) {
      code.offset = input.offset;
      code.address_mask = input.address_mask;
    }
    slots.insert(slots.end(), input.parts.begin(), input.parts.end());
  }
  if (slots.size() != inputs || inputs > code.in.size()) refuse("unknown number of operands");
  std::ranges::copy(slots, code.in.begin());
  code.run = run;
}

void statement::allow_negation() {
  for (operand& input : operands) {
    if (input.negated) code.mode.negated = true;
    input.negated = false;
  }
}

void statement::refuse(std::string_view why) const {
  throw fault(fmt::format("{} for '{}'", why, opcode));
}

void decode(statement& parsed) {
  const opcode* found = find_opcode(parsed);
  if (found == nullptr) throw fault(fmt::format("unknown opcode '{}'", parsed.opcode));
  found->decode(parsed);
  if (!parsed.suffixes.empty()) {
    parsed.refuse(fmt::format("unknown modifier '.{}'", parsed.suffixes[0]));
  }
}

}  // namespace sumscope::ptx
