// Turns a kernel's text into a program: resolves names, lays out variables and inlines every call,
// so that a thread's whole state is a program counter and its registers.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "ptx/machine.hpp"
#include "ptx/module.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

using place = const thread_place&;

word lane_bit(place p) { return word{1} << p.thread % warp_size; }

// The clocks are left out on purpose: the interpreter has no time to tell.
constexpr std::pair<std::string_view, word (*)(place)> special_registers[] = {
    {"%tid.x", [](place p) -> word { return p.thread % p.shape.block.x; }},
    {"%tid.y", [](place p) -> word { return p.thread / p.shape.block.x % p.shape.block.y; }},
    {"%tid.z", [](place p) -> word { return p.thread / p.shape.block.x / p.shape.block.y; }},
    {"%ntid.x", [](place p) -> word { return p.shape.block.x; }},
    {"%ntid.y", [](place p) -> word { return p.shape.block.y; }},
    {"%ntid.z", [](place p) -> word { return p.shape.block.z; }},
    {"%ctaid.x", [](place p) -> word { return p.block % p.shape.grid.x; }},
    {"%ctaid.y", [](place p) -> word { return p.block / p.shape.grid.x % p.shape.grid.y; }},
    {"%ctaid.z", [](place p) -> word { return p.block / p.shape.grid.x / p.shape.grid.y; }},
    {"%nctaid.x", [](place p) -> word { return p.shape.grid.x; }},
    {"%nctaid.y", [](place p) -> word { return p.shape.grid.y; }},
    {"%nctaid.z", [](place p) -> word { return p.shape.grid.z; }},
    {"%laneid", [](place p) -> word { return p.thread % warp_size; }},
    {"%warpid", [](place p) -> word { return p.thread / warp_size; }},
    {"%lanemask_eq", lane_bit},
    {"%lanemask_lt", [](place p) { return lane_bit(p) - 1; }},
    {"%lanemask_le", [](place p) { return 2 * lane_bit(p) - 1; }},
    {"%lanemask_ge", [](place p) { return ~(lane_bit(p) - 1); }},
    {"%lanemask_gt", [](place p) { return ~(2 * lane_bit(p) - 1); }},
    {"%dynamic_smem_size", [](place p) -> word { return p.shape.dynamic_shared; }},
};

void refuse_instruction(const instruction& in, step& now) {
  throw fault(now.grid.kernel.refusals[in.target], cudaErrorIllegalInstruction);
}

/// A register, or a constant that holds a variable's address.
struct symbol {
  slot value;
  word mask = ~word{0};
};

struct scope {
  std::map<std::string, symbol, std::less<>> names;
  std::map<std::string_view, unsigned> labels;
  std::vector<std::pair<std::size_t, std::string_view>> branches;  ///< still without a target
};

class assembler {
 public:
  explicit assembler(ptx_module& source) : source_(source) {}

  program run(std::string_view name) {
    const function* entry = source_.find_function(name);
    if (entry == nullptr) throw fault("no such kernel in the PTX", cudaErrorInvalidDeviceFunction);
    result_.name = name;
    result_.max_threads = entry->max_threads;
    result_.parameters = entry->parameters.size();
    constant(0);
    carry_ = result_.registers++;
    scope parameters;
    for (const declaration& declared : entry->parameters) {
      parameters.names.emplace(declared.origin->text, symbol{lay_out(declared, space::param)});
    }
    inline_body(*entry, std::move(parameters));
    result_.code.push_back({.control = flow::exit, .mode = {}, .line = last_line_});
    compact_registers(result_);
    return std::move(result_);
  }

 private:
  /// Stands for the end of the function among its labels.
  static constexpr std::string_view return_label = "return address";

  unsigned here() const { return static_cast<unsigned>(result_.code.size()); }

  slot constant(word value) {
    const auto [found, added] = constants_.emplace(value, ~static_cast<slot>(constants_.size()));
    if (added) result_.constants.emplace_back().fill(value);
    return found->second;
  }

  /// Returns the constant that holds the variable's address.
  slot lay_out(const declaration& declared, space where) {
    if (where == space::global || where == space::constant) {
      return constant(source_.place(declared));
    }
    // All `extern __shared__` arrays are the same memory.
    const bool dynamic = where == space::shared && declared.size == 0;
    const token* identity = dynamic ? nullptr : declared.origin;
    if (const auto found = placed_.find(identity); found != placed_.end()) return found->second;

    constexpr word stretch = word{1} << variable::stretch_bits;
    // No better aligned than it was declared, so that a cast that only works by luck is caught.
    const word address = (result_.variables.size() + 1) * stretch + stretch / 4 +
                         (dynamic ? 1024 : declared.alignment);
    if (address >> 31 != 0 || declared.size > stretch / 2) {
      throw fault("too many or too large shared, local and parameter variables");
    }
    std::size_t& total = where == space::shared  ? result_.shared_bytes
                         : where == space::local ? result_.local_bytes
                                                 : result_.parameter_bytes;
    total = (total + declared.alignment - 1) / declared.alignment * declared.alignment;
    result_.variables.push_back(
        {std::string(declared.origin->text), where, address, declared.size, total, dynamic});
    total += declared.size;
    return placed_[identity] = constant(address);
  }

  symbol look_up(std::string_view name) {
    for (const scope& inner : std::views::reverse(scopes_)) {
      if (const auto found = inner.names.find(name); found != inner.names.end()) {
        return found->second;
      }
    }
    if (name == "_") return {sink};
    if (name == "WARP_SZ") return {constant(warp_size)};
    if (const declaration* declared = source_.find_variable(name)) {
      return {lay_out(*declared, declared->where)};
    }
    for (const auto& [spelling, value] : special_registers) {
      if (name != spelling) continue;
      const auto found = std::ranges::find(result_.presets, value, &preset::value);
      if (found != result_.presets.end()) return {found->target};
      result_.presets.push_back({result_.registers, value});
      return {result_.registers++};
    }
    throw fault(fmt::format("unknown name '{}'", name));
  }

  void declare_registers(cursor& at) {
    const auto type = type_named(at.peek().substr(1));
    if (!type) {
      // Left undeclared, so that only the instructions that use them are refused.
      at.skip_past(";");
      return;
    }
    at.next();
    auto& names = scopes_.back().names;
    do {
      const std::string name(at.next());
      if (at.take("<")) {
        for (word i = 0, count = at.number(); i < count; ++i) {
          names[name + std::to_string(i)] = {result_.registers++, type->mask()};
        }
        at.expect(">");
      } else {
        names[name] = {result_.registers++, type->mask()};
      }
    } while (at.take(","));
    at.expect(";");
  }

  void read_directive(cursor& at) {
    if (at.take(".reg")) {
      declare_registers(at);
    } else if (at.peek() == ".loc") {
      at.skip_line();
    } else if (space_named(at.peek().substr(1))) {
      const declaration declared = read_declaration(at);
      at.skip_past(";");
      // The arguments of a call belong to the thread.
      const space where = declared.where == space::param ? space::local : declared.where;
      scopes_.back().names[std::string(declared.origin->text)] = {lay_out(declared, where)};
    } else if (at.take(".pragma") || at.take(".callprototype") || at.take(".branchtargets")) {
      at.skip_past(";");
    } else {
      at.unexpected();
    }
  }

  symbol read_value(cursor& at, dtype real) {
    return at.at_number() ? symbol{constant(at.number(real))} : look_up(at.next());
  }

  operand read_operand(cursor& at, dtype real) {
    operand read;
    if (at.take("[")) {
      const symbol base = read_value(at, real);
      read.parts = {base.value};
      read.is_address = true;
      read.address_mask = base.mask;
      if (at.take("+") || at.peek() == "-") read.offset = at.number();
      at.expect("]");
      return read;
    }
    read.negated = at.take("!");
    const bool vector = at.take("{");
    do {
      read.parts.push_back(read_value(at, real).value);
    } while (at.take(vector ? "," : "|"));
    if (vector) at.expect("}");
    if (read.parts[0] < 0 && at.take("+")) {
      read.parts[0] = constant(result_.constants[~read.parts[0]][0] + at.number());
    }
    return read;
  }

  void emit_branch(instruction code, std::string_view label) {
    code.control = flow::branch;
    scopes_.back().branches.emplace_back(here(), label);
    result_.code.push_back(code);
  }

  std::vector<symbol> read_arguments(cursor& at) {
    std::vector<symbol> arguments;
    if (!at.take("(")) return arguments;
    while (!at.take(")")) {
      arguments.push_back(look_up(at.next()));
      if (arguments.back().value >= 0) throw fault("unknown kind of argument for 'call'");
      at.take(",");
    }
    return arguments;
  }

  void read_call(cursor& at, instruction code) {
    const std::vector<symbol> results = read_arguments(at);
    at.take(",");
    const std::string_view name = at.next();
    at.take(",");
    const std::vector<symbol> arguments = read_arguments(at);
    if (name == "__assertfail" && !arguments.empty()) {
      code.run = fail_assertion;
      code.in[0] = arguments[0].value;
      result_.code.push_back(code);
      return;
    }
    const function* callee = source_.find_function(name);
    if (callee == nullptr || callee->results.size() != results.size() ||
        callee->parameters.size() != arguments.size()) {
      throw fault(fmt::format("unknown function '{}'", name));
    }
    if (active_.contains(callee)) throw fault(fmt::format("recursive call of '{}'", name));
    scope parameters;
    for (std::size_t i = 0; i < results.size(); ++i) {
      parameters.names.emplace(callee->results[i].origin->text, results[i]);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      parameters.names.emplace(callee->parameters[i].origin->text, arguments[i]);
    }
    const unsigned skip = here();
    if (code.guarded) {
      code.control = flow::branch;
      code.guard_negated = !code.guard_negated;
      result_.code.push_back(code);
    }
    inline_body(*callee, std::move(parameters));
    if (code.guarded) result_.code[skip].target = here();
  }

  void read_operation(cursor& at, const instruction& guard) {
    statement parsed{.opcode = at.next(), .suffixes = {}, .operands = {}, .code = guard};
    parsed.carry = carry_;
    while (at.peek().starts_with('.')) parsed.suffixes.push_back(at.next().substr(1));
    if (parsed.opcode == "bra" || parsed.opcode == "ret" || parsed.opcode == "call") {
      parsed.take("uni");
      if (!parsed.suffixes.empty()) parsed.refuse("unknown modifier");
      if (parsed.opcode == "call") {
        read_call(at, guard);
      } else {
        emit_branch(guard, parsed.opcode == "bra" ? at.next() : return_label);
      }
      return;
    }
    // The last type named is that of the inputs, and so of any literal among them.
    bool wide = false;
    for (const std::string_view suffix : parsed.suffixes) {
      if (const auto type = type_named(suffix)) wide = type->bits == 64;
    }
    while (at.peek() != ";") {
      if (!parsed.operands.empty()) at.expect(",");
      parsed.operands.push_back(read_operand(at, wide ? dtype::f64 : dtype::f32));
    }
    decode(parsed);
    result_.code.push_back(parsed.code);
  }

  void read_instruction(cursor& at) {
    instruction guard;
    guard.line = last_line_ = at.position()->line;
    if (at.take("@")) {
      guard.guarded = true;
      guard.guard_negated = at.take("!");
      guard.guard = look_up(at.next()).value;
    }
    const std::size_t depth = active_.size();
    try {
      cursor operation = at;
      read_operation(operation, guard);
    } catch (const fault& why) {
      // A callee that could not be parsed has left its scopes open: the kernel is lost.
      if (active_.size() != depth) throw;
      guard.run = refuse_instruction;
      guard.target = static_cast<unsigned>(result_.refusals.size());
      result_.refusals.emplace_back(why.what());
      result_.code.push_back(guard);
    }
    at.skip_past(";");
  }

  /// Branches that find no label here are left to the enclosing scope.
  void close_scope(bool outermost) {
    const scope closed = std::move(scopes_.back());
    scopes_.pop_back();
    for (const auto& [branch, label] : closed.branches) {
      if (const auto found = closed.labels.find(label); found != closed.labels.end()) {
        result_.code[branch].target = found->second;
      } else if (outermost) {
        throw fault(fmt::format("unknown label '{}'", label));
      } else {
        scopes_.back().branches.emplace_back(branch, label);
      }
    }
  }

  void inline_body(const function& callee, scope parameters) {
    active_.insert(&callee);
    std::deque<scope> callers = std::exchange(scopes_, {});
    scopes_.push_back(std::move(parameters));
    for (cursor at = callee.body; scopes_.size() > 1 || at.peek() != "}";) {
      if (at.peek().empty()) at.unexpected();
      if (at.take("{")) {
        scopes_.emplace_back();
      } else if (at.take("}")) {
        close_scope(false);
      } else if (at.peek().starts_with('.')) {
        read_directive(at);
      } else if (at.position()[1].text == ":") {
        scopes_.back().labels[at.next()] = here();
        at.next();
      } else if (!at.take(";")) {
        read_instruction(at);
      }
    }
    scopes_.back().labels[return_label] = here();
    close_scope(true);
    scopes_ = std::move(callers);
    active_.erase(&callee);
  }

  ptx_module& source_;
  program result_;
  std::deque<scope> scopes_;
  std::set<const function*> active_;
  std::map<word, slot> constants_;
  std::map<const token*, slot> placed_;
  slot carry_ = sink;
  unsigned last_line_ = 0;
};

}  // namespace

program assemble(ptx_module& source, std::string_view name) { return assembler(source).run(name); }

}  // namespace sumscope::ptx
