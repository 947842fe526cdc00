#pragma once

#include <exception>
#include <string_view>

namespace sumscope {

/// Thrown by `progress::report` to abandon the work.
class cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

/// How long work tells a front end where it is, and how the front end stops it. The base class
/// ignores reports.
class progress {
 public:
  virtual ~progress() = default;

  /// Called on the thread that started the work, several times a second where the work allows.
  /// `fraction` is in [0, 1], or negative where the end is unknown. May throw `cancelled`.
  virtual void report(std::string_view /*activity*/, double /*fraction*/) {}

  static progress& none() {
    static progress ignored;
    return ignored;
  }
};

}  // namespace sumscope
