// The HDF5 library, its handles and its failures, and the limits that it works under.
#pragma once

#include <hdf5.h>

#include <cstdint>
#include <string>

#include "base/error.hpp"

// One of the library's names. The library is chosen when the helper starts, and may be newer than
// the header, so only what all versions from 1.10 on have in common is used. The second step lets
// the header map a name such as H5Literate to its version.
#define HDF5(name) HDF5_EXACTLY(name)
#define HDF5_EXACTLY(name)                                                              \
  [] {                                                                                  \
    static const auto entry = reinterpret_cast<decltype(&(name))>(hdf5::symbol(#name)); \
    return entry;                                                                       \
  }()

namespace sumscope::io::hdf5 {

/// Loads the library at `path` or, if that is empty, the one that the build found. Once is enough.
void load_library(const std::string& path);
void* symbol(const std::string& name);
std::string library_version();

/// The library does not know the version of some part of the file.
struct too_new : error {
  using error::error;
};

/// The library's reason for the failure of the last call.
std::string last_failure();

/// Throws `error` or `too_new`, with that reason.
[[noreturn]] void fail();

template <class T>
T check(T result) {
  if (result < 0) fail();
  return result;
}

class handle {
 public:
  /// Throws if `id` stands for a failure.
  explicit handle(hid_t id) : id_(check(id)), release_(HDF5(H5Idec_ref)) {}
  ~handle() { release_(id_); }
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
  int (*release_)(hid_t);
};

/// Opens a file that is mapped already, without copying it.
hid_t open_image(std::string_view bytes);

/// Starts the limits on time and memory anew, for a step that goes through `unpacked` bytes and
/// holds `held` at once. Passing the first ends the process with SIGVTALRM.
void begin_step(std::uint64_t unpacked = 0, std::uint64_t held = 0);

}  // namespace sumscope::io::hdf5
