#include "real_eigen.hpp"

#include <Eigen/Core>
#ifndef __AVX512F__
#include <unsupported/Eigen/CXX11/Tensor>
#endif

namespace sumscope::test {
namespace {

using over = eigen_call::over;

template <class T>
void dense(const eigen_call& call) {
  const auto* data = static_cast<const T*>(call.data);
  const auto reduce = [&](const auto& x) { return call.mean ? x.mean() : x.sum(); };
  const Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> matrix(
      data, call.rows, call.columns);
  if (call.part == over::all) {
    call.results[0] = reduce(matrix);
  } else if (call.part == over::each_row) {
    for (long i = 0; i < call.rows; ++i) call.results[i] = reduce(matrix.row(i));
  } else {
    for (long j = 0; j < call.columns; ++j) call.results[j] = reduce(matrix.col(j));
  }
}

template <class T>
void tensor([[maybe_unused]] const eigen_call& call) {
#ifndef __AVX512F__
  const Eigen::TensorMap<const Eigen::Tensor<T, 2, Eigen::RowMajor>> matrix(
      static_cast<const T*>(call.data), call.rows, call.columns);
  const Eigen::array<long, 1> axis{call.part == over::each_row ? 1 : 0};
  if (call.part == over::all) {
    Eigen::Tensor<T, 0, Eigen::RowMajor> total;
    call.mean ? total = matrix.mean() : total = matrix.sum();
    call.results[0] = total();
  } else {
    Eigen::Tensor<T, 1, Eigen::RowMajor> totals;
    call.mean ? totals = matrix.mean(axis) : totals = matrix.sum(axis);
    for (long i = 0; i < totals.size(); ++i) call.results[i] = totals(i);
  }
#endif
}

}  // namespace

void REAL_EIGEN(const eigen_call& call) {
  if (call.tensor) return call.doubles ? tensor<double>(call) : tensor<float>(call);
  call.doubles ? dense<double>(call) : dense<float>(call);
}

}  // namespace sumscope::test
