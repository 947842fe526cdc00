// Matrix products in which an entry's bits depend on its row and its column alone: not on the
// batch, the layout, the thread count or the CPU. What sum.hpp says of its functions holds here.
//
// `Result` and `T` are each `double`, `float`, `f16` or `bf16`.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <sumscope/sum.hpp>

namespace sumscope {

/// An array that is someone else's. Strides count elements and may be negative or zero. With none,
/// it is packed in C order.
template <class T>
struct array_view {
  T* data = nullptr;
  std::vector<std::size_t> shape = {};
  std::vector<std::ptrdiff_t> strides = {};
};

/// The shape of a·b, as `numpy.matmul` has it: the last two axes are the matrices, the others are
/// broadcast, and a vector is one row of `a` or one column of `b`. Throws `std::invalid_argument`,
/// showing both shapes, if they do not fit.
std::vector<std::size_t> matmul_shape(std::span<const std::size_t> a,
                                      std::span<const std::size_t> b);

/// Sets each entry of `out` to the true Σ a[i, k]·b[k, j] + bias[i, j], rounded once. `bias` is
/// optional, and is broadcast to the shape of `out`. Throws `std::invalid_argument` if a shape does
/// not fit. `out` must not overlap itself or an operand.
template <class Result, class T>
void exact_matmul(const array_view<const T>& a, const array_view<const T>& b,
                  const array_view<Result>& out, sum_options options = {},
                  const std::type_identity_t<array_view<const T>>& bias = {});

/// The same for one chain of fused multiply-adds, which no release will change. It starts from the
/// bias, or from −0, and takes k = 0, 1, ... in turn. It runs in `double` for `double`, and in
/// `float` for the other types. Its end is rounded to `Result`.
template <class Result, class T>
void fused_matmul(const array_view<const T>& a, const array_view<const T>& b,
                  const array_view<Result>& out, sum_options options = {},
                  const std::type_identity_t<array_view<const T>>& bias = {});

/// One entry of `fused_matmul`. Throws `std::invalid_argument` if the lengths differ.
template <class Result, class T>
Result fused_dot(std::span<const T> x, std::span<const T> y);

}  // namespace sumscope
