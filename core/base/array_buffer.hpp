#pragma once

#include <memory>

#include "number/values.hpp"

namespace sumscope {

/// Uninitialised memory for elements, starting a chosen number of elements past a 256-byte
/// boundary.
class array_buffer {
 public:
  static constexpr std::size_t alignment = 256;

  array_buffer() = default;
  /// Throws `error` if the memory cannot be had.
  array_buffer(dtype type, std::uint64_t count, std::uint64_t offset = 0);

  static array_buffer copy_of(values x, std::uint64_t offset = 0);

  void* data() { return data_; }
  template <element T>
  T* as() {
    return static_cast<T*>(data_);
  }
  values view() const { return {data_, type_, count_}; }

 private:
  struct release {
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, release> memory_;
  void* data_ = nullptr;
  dtype type_ = dtype::f64;
  std::uint64_t count_ = 0;
};

/// The number of elements between the last 256-byte boundary and the first of `x`.
inline std::uint64_t offset_of(values x) {
  return reinterpret_cast<std::uintptr_t>(x.data) % array_buffer::alignment / size_of(x.type);
}

}  // namespace sumscope
