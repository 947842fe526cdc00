// An HDF5 type of any kind, and a spelling of its values that has no padding and no addresses.
#pragma once

#include <map>
#include <vector>

#include "io/hdf5/library.hpp"

namespace sumscope::io::hdf5 {

struct value_type {
  explicit value_type(hid_t type);

  H5T_class_t kind;
  std::size_t size;
  /// Such as `f32`, `c64` or `bytes3`, if sumscope has this type.
  std::string name;
  /// Equal only if the types are, but for byte order and padding.
  std::string text;
  bool big_endian = false;
  bool has_numbers = false;
  /// Whether one value can hold a list of numbers.
  bool has_arrays = false;
  /// Whether a stored value holds the address of another part of the file.
  bool has_addresses = false;
  /// Whether `text` says more about the values than `name` does.
  bool has_labels = false;
  bool is_understood = true;
  /// A record's members, or the one type of the items of an array or a sequence.
  std::vector<value_type> parts;
  std::size_t offset = 0;  ///< in its record
  /// Of the bytes of a number, those that are not padding.
  std::size_t used = size;

  /// "records", "strings"
  std::string contents() const;

 private:
  void describe_number(hid_t type);
  void describe_enumeration(hid_t type);
  void describe_record(hid_t type);
  void add_part(hid_t type);
};

/// The first path of each object of a file, by its address.
using path_map = std::map<haddr_t, std::string>;

class speller {
 public:
  /// `paths` is filled by the first reference that needs it.
  speller(hid_t file, path_map& paths, bool numbers_as_bytes)
      : file_(file), paths_(paths), numbers_as_bytes_(numbers_as_bytes) {}

  /// Also frees what the library allocated for the value.
  void spell(const value_type& type, const char* value);
  void spell_list(const value_type& type, const char* values, std::size_t count);

  std::string text;
  std::vector<std::string> targets;

 private:
  void spell_reference(const value_type& type, const char* value);
  void spell_region(const char* reference);

  hid_t file_;
  path_map& paths_;
  bool numbers_as_bytes_;
};

/// The lengths of a dataspace's dimensions. One with no elements at all has the shape (0).
std::vector<std::uint64_t> shape_of(hid_t space);

/// The product of `shape` and `element_bytes`. Throws `error` if so much could not exist.
std::uint64_t bytes_in(const std::vector<std::uint64_t>& shape, std::uint64_t element_bytes);

}  // namespace sumscope::io::hdf5
