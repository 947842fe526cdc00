#pragma once

#include <span>

#include "base/progress.hpp"
#include "os/output_file.hpp"
#include "report/text/render.hpp"

namespace sumscope::commands {

/// Where a command's output, notes and progress go.
class terminal : public progress {
 public:
  /// Throws `error` for a closed pipe or a full disk.
  virtual void print(std::string_view text) = 0;
  virtual void note(std::string_view sentence) = 0;
  virtual bool takes_colour() const = 0;

  /// From now on there is work to lose, so the first Ctrl-C waits for the next `report`, however
  /// long that takes, and lets output through.
  virtual void keep_work() = 0;

  /// Keeps progress off a terminal at which the user is typing the input.
  virtual void expect_input(std::string_view path) = 0;

  void show(const report::document& shown) { print(report::text_of(shown, takes_colour())); }

  void notes(std::span<const std::string> sentences) {
    for (const std::string& each : sentences) note(each);
  }

  byte_sink output() {
    return [this](std::string_view text) { print(text); };
  }
};

}  // namespace sumscope::commands
