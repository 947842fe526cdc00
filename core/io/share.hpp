// One input among several readers, so that each value reaches exactly one of them. Which values a
// reader gets, and their order, is left open: this is for sums that do not depend on either.
#pragma once

#include "io/input.hpp"

namespace sumscope::io {

/// Reader `index` of `count`.
struct share {
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

struct shared_array {
  std::vector<std::uint64_t> shape;  ///< of the whole
  /// Unset if each reader has a piece. A checksum or compression keeps an array in one piece.
  std::optional<std::uint64_t> sole_reader;
};

struct shared_input {
  /// This reader's part of every array, perhaps empty. Null if the first reader has it all and this
  /// is another.
  std::unique_ptr<input> part;
  /// Indexed as `part` is. Empty for text and for a pipe, which go whole to the first reader.
  std::vector<shared_array> arrays;
  /// Equal for two readers only if they found the same names, types and shapes.
  std::string layout;
  /// About the input as a whole, and the same for every reader. Those of `part` are about the part.
  std::vector<std::string> notes;
};

/// Reads no values yet. `monitor` must outlive the result.
shared_input open_share(const request& wanted, share mine, progress& monitor);

}  // namespace sumscope::io
