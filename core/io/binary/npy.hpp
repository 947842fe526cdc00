// NumPy's format for one array, as numpy.lib.format documents it.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct npy_header {
  std::uint64_t size = 0;       ///< in bytes, from the magic on
  std::uint64_t data_size = 0;  ///< meaningless if `pickled`
  bool pickled = false;
  bool structured = false;
  /// The array, with no name, or else its fields. Their sources are not set.
  std::vector<entry> entries;
};

/// Sets the type and byte order of `e` from a code such as `<f4`, and returns an element's size.
std::uint64_t set_npy_type(entry& e, std::string_view descr, std::string_view label);

/// Reads the header and not a byte more.
npy_header read_npy_header(const byte_reader& read, std::string_view label);

}  // namespace sumscope::io
