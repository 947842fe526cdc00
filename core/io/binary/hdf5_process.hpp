// A running sumscope-hdf5. The HDF5 library is called only there, so that a file that crashes it or
// sends it round a loop costs no more than an error.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "io/descriptor.hpp"

namespace sumscope::io {

class hdf5_process {
 public:
  /// `library` is a path, or empty for the one that the build found. Throws `error`.
  explicit hdf5_process(std::string library);
  ~hdf5_process();
  hdf5_process(const hdf5_process&) = delete;
  hdf5_process& operator=(const hdf5_process&) = delete;

  /// One that was set aside, if there is one. It may have ended since.
  static std::unique_ptr<hdf5_process> reuse(const std::string& library);
  static void set_aside(std::unique_ptr<hdf5_process> idle) noexcept;

  /// `passed` are descriptors for it to have. If it has ended, `receive` tells.
  void send(std::string_view message, progress& monitor, std::span<const int> passed = {});
  /// The next message without its length, valid until the next call; nothing if it has ended.
  std::optional<std::string_view> receive(progress& monitor);

  /// Ends it if it still runs. True if it had been stopped by its limit on time.
  bool end();

 private:
  /// Takes in what has come, waiting a moment at most. False once it has ended.
  bool wait(short events, progress& monitor);

  std::string library_;
  pid_t parent_;
  pid_t id_ = 0;
  std::optional<descriptor> socket_;
  std::string received_;
  std::size_t taken_ = 0;
  bool hung_up_ = false;
};

/// The HDF5 libraries of the Python environment that is in use, which are often newer than the
/// system's.
std::vector<std::string> python_hdf5_libraries();

}  // namespace sumscope::io
