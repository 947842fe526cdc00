// A running sumscope-hdf5 or sumscope-arrow. Their libraries are called only there, so that a file
// that crashes one or sends it round a loop costs no more than an error.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "io/descriptor.hpp"
#include "io/file.hpp"

namespace sumscope::io {

class helper_process {
 public:
  /// `name` is that of the program. Throws `error`.
  helper_process(std::string_view name, std::string argument);
  ~helper_process();
  helper_process(const helper_process&) = delete;
  helper_process& operator=(const helper_process&) = delete;

  /// One that was set aside, if there is one. It may have ended since.
  static std::unique_ptr<helper_process> reuse(std::string_view name, const std::string& argument);
  static void set_aside(std::unique_ptr<helper_process> idle) noexcept;

  /// `passed` are descriptors for it to have. If it has ended, `receive` tells.
  void send(std::string_view message, progress& monitor, std::span<const int> passed = {});
  /// The next message without its length, valid until the next call; nothing if it has ended.
  std::optional<std::string_view> receive(progress& monitor);

  /// Ends it if it still runs. True if it had been stopped by its limit on time.
  bool end();

 private:
  /// Takes in what has come, waiting a moment at most. False once it has ended.
  bool wait(short events, progress& monitor);

  std::string name_;
  std::string argument_;
  pid_t parent_;
  pid_t id_ = 0;
  std::optional<descriptor> socket_;
  std::string received_;
  std::size_t taken_ = 0;
  bool hung_up_ = false;
};

/// Beside the program, or Python's extension if this code is in that.
std::string helper_path(std::string_view name);

/// Where a helper can map `bytes`. Those that are only in memory are copied to a file that is too.
region::place_in_file shareable(const region& bytes, std::string_view label);
/// For the `errno` of the call that failed.
[[noreturn]] void fail_to_share(std::string_view label);

/// The HDF5 libraries of the Python environment that is in use, which are often newer than the
/// system's.
std::vector<std::string> python_hdf5_libraries();

}  // namespace sumscope::io
