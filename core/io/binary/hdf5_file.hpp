// An HDF5 file that is open in a helper process.
#pragma once

#include <map>
#include <mutex>

#include "io/binary/hdf5_messages.hpp"
#include "io/detect.hpp"
#include "io/helper/process.hpp"

namespace sumscope::io {

/// The library that was tried does not know the version of some part of the file.
class hdf5_too_new : public unread_format {
 public:
  using unread_format::unread_format;
};

class hdf5_file : public std::enable_shared_from_this<hdf5_file> {
 public:
  /// `library` is a path, or empty for the one that the build found. `monitor` must outlive this.
  hdf5_file(const region& bytes, std::string label, const std::string& library, progress& monitor);
  ~hdf5_file();

  /// Each object in turn, and then nothing. All must be taken before any dataset is read.
  std::optional<hdf5_object> next_object();

  /// A dataset that is kept `in_slabs`. The helper unpacks each slab while the last is being used.
  byte_reader read(std::string path);

 private:
  class reader;
  struct slab {
    bool is_last = false;
    std::string_view in_slot;
    std::string rest;
  };
  struct slot {
    std::shared_ptr<const char> memory;
    bool is_free = false;
  };

  std::size_t take_slot();
  void free_slot(std::size_t number);
  /// Returns a ticket for `collect`.
  std::uint64_t order(const std::string& path, std::uint64_t number, std::size_t into);
  slab collect(std::uint64_t ticket, std::size_t from);

  std::string_view receive();
  /// Returns `message` after its word, or throws `error` if that is not `expected`.
  std::string_view fields_of(std::string_view message, hdf5_word expected);
  [[noreturn]] void fail_as_crashed();

  std::string label_;
  progress& monitor_;
  descriptor shared_memory_;
  std::unique_ptr<helper_process> helper_;
  bool is_sound_ = false;  // Whether the helper can be trusted with another file.
  std::mutex turn_;
  std::vector<slot> slots_;
  std::uint64_t ordered_ = 0;
  std::uint64_t answered_ = 0;
  std::map<std::uint64_t, std::string> early_answers_;
};

}  // namespace sumscope::io
