// NumPy's format for one array, as numpy.lib.format documents it.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/binary/python_literal.hpp"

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

/// What a header with these fields would say, but for its own size.
npy_header describe_npy_array(const python_literal& descr, const std::vector<std::uint64_t>& shape,
                              bool fortran_order, std::string_view label);

/// Reads the header and not a byte more.
npy_header read_npy_header(const byte_reader& read, std::string_view label);

}  // namespace sumscope::io
