#pragma once

#include <new>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope {

/// What a front end tells the user about anything but `cancelled` that a study throws.
inline std::string message_for(const std::exception& failure) {
  if (dynamic_cast<const error*>(&failure) != nullptr) return failure.what();
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return "out of memory";
  return "internal error: " + printable(failure.what());
}

}  // namespace sumscope
