// A tensor that was saved in boxes, as the ranks of a job each save their own.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

struct tensor_chunk {
  std::vector<std::uint64_t> corner;  ///< its first element's index in the whole
  entry stored;
};

/// The whole tensor, or nothing unless the chunks are plain arrays of one type that lie within it
/// and have as many elements as it. Reading it throws `error` if they overlap.
std::optional<entry> joined_chunks(std::vector<tensor_chunk> chunks,
                                   const std::vector<std::uint64_t>& shape,
                                   const std::string& label);

}  // namespace sumscope::io
