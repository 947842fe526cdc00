// Built for the host's instruction set, so it shares no inline code with the rest of the program.
#include "eigen_peer.hpp"

#include <Eigen/Core>

namespace sumscope::bench {
namespace {

template <class T>
auto array_of(const T* x, std::size_t count) {
  return Eigen::Map<const Eigen::ArrayX<T>>(x, static_cast<Eigen::Index>(count));
}

}  // namespace

float eigen_sum(const float* x, std::size_t count) {
  return Eigen::Map<const Eigen::VectorXf>(x, static_cast<Eigen::Index>(count)).sum();
}

double eigen_sum(const double* x, std::size_t count) {
  return Eigen::Map<const Eigen::VectorXd>(x, static_cast<Eigen::Index>(count)).sum();
}

float eigen_dot(const float* x, const float* y, std::size_t count) {
  return array_of(x, count).matrix().dot(array_of(y, count).matrix());
}

double eigen_dot(const double* x, const double* y, std::size_t count) {
  return array_of(x, count).matrix().dot(array_of(y, count).matrix());
}

float eigen_variance(const float* x, std::size_t count) {
  return (array_of(x, count) - array_of(x, count).mean()).square().mean();
}

double eigen_variance(const double* x, std::size_t count) {
  return (array_of(x, count) - array_of(x, count).mean()).square().mean();
}

}  // namespace sumscope::bench
