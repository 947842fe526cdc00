#pragma once

#include <stdexcept>

namespace sumscope {

/// Bad usage or bad input. The message is for the user: it names the cause and, where there is one,
/// the option that settles it.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sumscope
