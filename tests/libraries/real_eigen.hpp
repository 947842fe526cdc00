#pragma once

#include <cstdint>

namespace sumscope::test {

/// One reduction of a row-major matrix.
struct eigen_call {
  const void* data;
  bool doubles;
  long rows;
  long columns;
  enum class over : std::uint8_t { all, each_row, each_column } part;
  bool mean;
  bool tensor;  ///< through the Tensor module, which the AVX-512 builds leave out
  double* results;
};

[[gnu::visibility("default")]] void eigen_with_sse2(const eigen_call& call);
[[gnu::visibility("default")]] void eigen_with_avx2(const eigen_call& call);
[[gnu::visibility("default")]] void eigen_with_avx512f(const eigen_call& call);
[[gnu::visibility("default")]] void eigen_with_avx512dq(const eigen_call& call);

}  // namespace sumscope::test
