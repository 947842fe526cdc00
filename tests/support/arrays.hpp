#pragma once

#include <vector>

#include "io/input.hpp"

namespace sumscope {

/// An input named x that borrows `x`.
inline io::array array_of(const std::vector<float>& x, std::vector<std::uint64_t> shape) {
  io::array a;
  a.info.name = "x";
  a.info.type = dtype::f32;
  a.info.source_type = "f32";
  a.info.shape = std::move(shape);
  a.info.count = x.size();
  a.data = values::of(std::span(x));
  return a;
}

}  // namespace sumscope
