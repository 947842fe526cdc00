// The PTX of one .cu file: an index of its functions and variables, each prepared on first use.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "ptx/memory.hpp"
#include "ptx/program.hpp"
#include "ptx/tokens.hpp"

namespace sumscope::ptx {

struct function {
  std::vector<declaration> results;
  std::vector<declaration> parameters;
  unsigned max_threads = 1024;
  cursor body;  ///< just after the opening brace
};

class ptx_module {
 public:
  /// `text` must outlive the module.
  ptx_module(std::string_view text, global_memory& memory) : text_(text), memory_(memory) {}

  const program& kernel(std::string_view name);
  /// Null if the module does not define it.
  const function* find_function(std::string_view name);
  const declaration* find_variable(std::string_view name);
  /// The address of a global or constant variable.
  word place(const declaration& declared);
  /// Call when the device's memory has been released.
  void unload();

  /// The text of a line, for messages.
  std::string_view line(unsigned number) const;

 private:
  void index();
  void read_function(cursor& at);
  word read_initial_value(cursor& at, value_type type);

  std::string_view text_;
  global_memory& memory_;
  std::vector<token> tokens_;
  bool indexed_ = false;
  std::map<std::string_view, function> functions_;
  std::map<std::string_view, declaration> variables_;
  std::map<const token*, word> addresses_;
  std::map<std::string_view, program> kernels_;
};

/// Decodes a kernel. An instruction that cannot be decoded becomes one that faults when reached.
program assemble(ptx_module& source, std::string_view name);

}  // namespace sumscope::ptx
