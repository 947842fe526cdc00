// Views of numbers whose type is known only at run time. They own nothing.
#pragma once

#include <limits>
#include <span>

#include "number/rounding.hpp"

namespace sumscope {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Consecutive elements in native byte order, aligned to their size.
struct values {
  const void* data = nullptr;
  dtype type = dtype::f64;
  std::uint64_t count = 0;

  template <element T>
  static values of(std::span<const T> x) {
    return {x.data(), dtype_of<T>, x.size()};
  }

  template <element T>
  const T* as() const {
    return static_cast<const T*>(data);
  }

  std::uint64_t bytes() const { return count * size_of(type); }

  double operator[](std::uint64_t i) const {
    if (type == dtype::f32) return as<float>()[i];
    if (type == dtype::f64) return as<double>()[i];
    return type == dtype::bf16 ? widen(as<bf16>()[i]) : widen(as<f16>()[i]);
  }

  values part(std::uint64_t first, std::uint64_t length) const {
    return {static_cast<const std::byte*>(data) + first * size_of(type), type, length};
  }
};

class product_terms;

/// An array in C order seen as outer × length × inner, to be summed over the middle axis. There are
/// outer · inner slices, numbered in C order. A whole array is one slice.
struct slices {
  values all;
  std::uint64_t outer = 1;
  std::uint64_t length = 0;
  std::uint64_t inner = 1;
  /// For a keyed operation, the key of each place along the slices. Keys are below `key_count`.
  std::span<const std::int64_t> keys = {};
  std::uint64_t key_count = 0;
  /// Set if the slices are the factors of entries of this matrix product, in their own order.
  const product_terms* product = nullptr;

  static slices whole(values x) { return {x, 1, x.count, 1}; }

  std::uint64_t count() const { return outer * inner; }

  /// The index in `all` of a slice's first element; the next is `inner` further on.
  std::uint64_t start(std::uint64_t slice) const {
    return inner == 1 ? slice * length : slice / inner * length * inner + slice % inner;
  }
};

}  // namespace sumscope
