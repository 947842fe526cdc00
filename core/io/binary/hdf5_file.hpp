// The HDF5 library's handles, and a file opened over bytes that are already mapped.
#pragma once

#include <hdf5.h>

#include <mutex>

#include "io/binary/catalogue.hpp"

// The address of one of the library's names. It is loaded on first use: Debian's build brings in
// thirty other libraries, which would slow the start of every command. The second step lets the
// header map a name such as H5Lvisit to its version.
#define HDF5(name) HDF5_EXACTLY(name)
#define HDF5_EXACTLY(name) reinterpret_cast<decltype(&(name))>(hdf5_symbol(#name))

namespace sumscope::io {

/// Throws `error` if the library cannot be loaded.
void* hdf5_symbol(const char* name);

/// Hold one during any call. Most builds of the library are not thread-safe, and it would print its
/// errors.
class hdf5_turn {
 public:
  hdf5_turn();
  ~hdf5_turn();
  hdf5_turn(const hdf5_turn&) = delete;
  hdf5_turn& operator=(const hdf5_turn&) = delete;

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

class hdf5_handle {
 public:
  explicit hdf5_handle(hid_t id) : id_(id) {}
  ~hdf5_handle();
  hdf5_handle(const hdf5_handle&) = delete;
  hdf5_handle& operator=(const hdf5_handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

class hdf5_file {
 public:
  hdf5_file(region all, std::string name);

  /// Passes on the result of a call, or throws `error` with the library's reason if it is negative.
  template <class T>
  T check(T result) const {
    if (result < 0) fail();
    return result;
  }

  const region bytes;
  const std::string label;
  const hdf5_handle handle;

 private:
  hid_t open() const;
  [[noreturn]] void fail() const;
};

/// Reads a dataset in C order through the library, which undoes chunking and compression.
byte_reader read_dataset(std::shared_ptr<const hdf5_file> from, const std::string& path,
                         const std::vector<std::uint64_t>& shape);

}  // namespace sumscope::io
