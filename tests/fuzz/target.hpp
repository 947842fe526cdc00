// A parser, and what must hold of it for any input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/progress.hpp"

namespace sumscope::fuzz {

struct target {
  std::string_view name;
  /// May throw `error`. Any other exception is a fault.
  void (*run)(std::string_view input);
  /// Inputs that it accepts, and inputs that once showed a fault. Paths start at the project's
  /// root.
  std::vector<std::string> seeds;
  std::vector<std::string> findings = {};
};

std::vector<target> file_targets();
std::vector<target> word_targets();
target setup_target();

/// Aborts unless `holds`.
void require(bool holds, std::string_view property);

/// Messages and notes go to a terminal as they are.
void require_printable(std::string_view text);

std::string contents_of(const std::string& path);

/// The files of tests/io/samples whose names end in one of these ways, but for the long ones.
std::vector<std::string> samples(std::initializer_list<std::string_view> endings);

/// Writes a file in a folder that is removed when the program ends, and returns its path.
std::string saved(std::string_view name, std::string_view bytes);

/// Cancels work that the limits allow, but that would leave little time for other inputs.
class impatience final : public progress {
 public:
  void report(std::string_view activity, double fraction) override {
    if (activity == "opening" && fraction < 0) throw cancelled();
  }
};

}  // namespace sumscope::fuzz
