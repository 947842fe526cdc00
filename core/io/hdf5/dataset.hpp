// How a dataset is stored, and its contents a slab at a time.
#pragma once

#include <span>

#include "io/binary/hdf5_messages.hpp"
#include "io/hdf5/value_type.hpp"

namespace sumscope::io::hdf5 {

void describe_dataset(hid_t set, hdf5_object& found);

struct slab {
  bool is_last = false;
  std::uint64_t in_slot = 0;
  std::string rest;
};

/// Slabs follow each other in C order. Each is whole in every dimension after `split_`, and one
/// index thick before it. They hold:
/// - the elements, if sumscope has their type;
/// - or else a spelling of them, which does not depend on how they are stored;
/// - or, if the library cannot undo their compression, the chunks as they are stored.
class slab_source {
 public:
  slab_source(hid_t file, std::uint64_t file_size, path_map& paths, std::string name);

  slab read(std::uint64_t number, std::span<char> slot);

  const std::string path;

 private:
  void plan();
  std::string stored_form() const;
  slab read_chunks(std::uint64_t number) const;

  hid_t file_;
  std::uint64_t file_size_;
  path_map& paths_;
  handle set_;
  handle stored_;
  handle creation_;
  value_type type_;
  std::vector<std::uint64_t> shape_;
  std::vector<hsize_t> chunk_;  // A dataset without chunks is as one chunk.
  bool can_unpack_;
  std::size_t split_ = 0;
  std::uint64_t rows_ = 1;
};

}  // namespace sumscope::io::hdf5
