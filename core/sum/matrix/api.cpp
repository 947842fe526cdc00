// The installed matrix products, over the kernels' run-time types.
#include <sumscope/matmul.hpp>

#include <stdexcept>

#include "sum/matrix/product.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

template <class T>
strided_array untyped(const array_view<T>& x) {
  return {x.data, dtype_of<std::remove_const_t<T>>, x.shape, x.strides};
}

}  // namespace

template <class Result, class T>
void exact_matmul(const array_view<const T>& a, const array_view<const T>& b,
                  const array_view<Result>& out, sum_options options,
                  const std::type_identity_t<array_view<const T>>& bias) {
  exact_products({untyped(a), untyped(b), untyped(bias), untyped(out)},
                 {.threads = allowed_threads(options.threads)});
}

template <class Result, class T>
void fused_matmul(const array_view<const T>& a, const array_view<const T>& b,
                  const array_view<Result>& out, sum_options options,
                  const std::type_identity_t<array_view<const T>>& bias) {
  fused_products({untyped(a), untyped(b), untyped(bias), untyped(out)},
                 default_accumulator(dtype_of<T>), {.threads = allowed_threads(options.threads)});
}

template <class Result, class T>
Result fused_dot(std::span<const T> x, std::span<const T> y) {
  if (x.size() != y.size()) throw std::invalid_argument("fused_dot: the lengths differ");
  return convert<Result>(
      fused_dot_product(values::of(x), values::of(y), default_accumulator(dtype_of<T>)));
}

#define SUMSCOPE_PRODUCTS(Result, T)                                                            \
  template void exact_matmul<Result, T>(const array_view<const T>&, const array_view<const T>&, \
                                        const array_view<Result>&, sum_options,                 \
                                        const array_view<const T>&);                            \
  template void fused_matmul<Result, T>(const array_view<const T>&, const array_view<const T>&, \
                                        const array_view<Result>&, sum_options,                 \
                                        const array_view<const T>&);                            \
  template Result fused_dot(std::span<const T>, std::span<const T>);
#define SUMSCOPE_PRODUCTS_OF(T) \
  SUMSCOPE_PRODUCTS(double, T)  \
  SUMSCOPE_PRODUCTS(float, T)   \
  SUMSCOPE_PRODUCTS(f16, T)     \
  SUMSCOPE_PRODUCTS(bf16, T)

SUMSCOPE_PRODUCTS_OF(double)
SUMSCOPE_PRODUCTS_OF(float)
SUMSCOPE_PRODUCTS_OF(f16)
SUMSCOPE_PRODUCTS_OF(bf16)

}  // namespace sumscope
