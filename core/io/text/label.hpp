#pragma once

#include <cstdint>
#include <string_view>

namespace sumscope::io::text {

/// What the first cell of a row suggests that the row is.
enum class label : std::uint8_t {
  ordinary,
  total,  ///< the whole cell is a word for a total
  // These may name a summary, or just as well a method or a kernel.
  sum,
  mean,
  statistic,
};

label label_of(std::string_view text);

}  // namespace sumscope::io::text
