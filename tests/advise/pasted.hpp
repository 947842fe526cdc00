// Calls the functions that write_snippets wrote, whatever their types.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "number/rounding.hpp"

namespace sumscope::test {

/// Writes a `double` for an f64 result and a `float` for any other. Returns a CUDA error code.
using pasted_function = int (*)(const void* x, std::uint64_t count, void* result);

/// In step with `snippet_plans`.
std::vector<pasted_function> pasted_cpp();
std::vector<pasted_function> pasted_cuda();

using bytes = std::vector<std::byte>;
/// The code for shards of f32 data.
float pasted_sharded(std::span<const float> shard,
                     const std::function<std::vector<bytes>(bytes)>& all_gather);

template <class Result, class T>
int call(Result (*reduce)(std::span<const T>), const void* x, std::uint64_t count, void* result) {
  const auto value = widen(reduce({static_cast<const T*>(x), count}));
  std::memcpy(result, &value, sizeof value);
  return 0;
}

/// The dot product of the values with themselves.
template <class Result, class T>
int call(Result (*reduce)(std::span<const T>, std::span<const T>), const void* x,
         std::uint64_t count, void* result) {
  const std::span terms(static_cast<const T*>(x), count);
  const auto value = widen(reduce(terms, terms));
  std::memcpy(result, &value, sizeof value);
  return 0;
}

template <class Status, class T, class Count, class Result, class Stream>
int call(Status (*reduce)(const T*, Count, Result*, Stream), const void* x, std::uint64_t count,
         void* result) {
  return reduce(static_cast<const T*>(x), static_cast<Count>(count), static_cast<Result*>(result),
                nullptr);
}

}  // namespace sumscope::test
