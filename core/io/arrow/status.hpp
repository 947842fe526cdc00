// Arrow's failures as exceptions.
#pragma once

#include <arrow/result.h>

#include "base/error.hpp"

namespace sumscope::io::tables {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw error(status.message().empty() ? status.ToString() : status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace sumscope::io::tables
