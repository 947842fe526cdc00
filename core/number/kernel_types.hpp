#pragma once

#include "number/format.hpp"

namespace sumscope {

/// Calls `f` with a zero of the storage type and one of the accumulator type, which must be f32 or
/// f64 and must hold the storage type.
template <class F>
decltype(auto) with_kernel_types(dtype storage, dtype accumulator, F&& f) {
  return with_type(storage, [&]<class T>(T zero) {
    return accumulator == dtype::f64 ? f(zero, double{}) : f(zero, accumulator_of<T>{});
  });
}

}  // namespace sumscope
