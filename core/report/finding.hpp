#pragma once

#include <string>
#include <vector>

namespace sumscope {

/// One paragraph for the user, safe to print.
struct finding {
  std::string topic;
  std::string text;
  std::vector<std::string> details = {};  ///< lines to list under it
};

}  // namespace sumscope
