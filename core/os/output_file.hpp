#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sumscope {

/// Receives the next bytes of some output. May throw.
using byte_sink = std::function<void(std::string_view)>;

/// Writes all of `bytes` or throws `error`, calling the destination `label`.
void write_all(int descriptor, std::string_view bytes, std::string_view label);

/// A file that is written whole or not at all: the bytes go to a temporary file beside it, which
/// `commit` renames. A device or a pipe is written directly. Failures throw `error`.
class output_file {
 public:
  explicit output_file(const std::string& path);
  ~output_file();
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;

  void write(std::string_view bytes) { write_all(descriptor_, bytes, label_); }
  void commit();

  /// Removes every temporary file, for a process that is about to end without unwinding. Any thread
  /// may call it, but not a signal handler. No file can be started afterwards.
  static void abandon_all();

 private:
  [[noreturn]] void fail() const;

  std::string label_;
  std::string target_;     // empty when writing directly
  std::string temporary_;  // empty unless the temporary file has a name
  int descriptor_ = -1;
};

}  // namespace sumscope
