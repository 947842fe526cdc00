// Sums that are plain function calls: other people's, and the installed library's.
#pragma once

#include <string_view>

#include "number/values.hpp"

namespace sumscope::bench {

struct peer {
  std::string_view name;
  /// For f32 and f64. Only oneTBB uses more than one thread.
  double (*sum)(values x, unsigned threads);
};

/// Null if there is none of that name.
const peer* find_peer(std::string_view name);

}  // namespace sumscope::bench
