// Built for the host's instruction set, so it shares no inline code with the rest of the program.
#include "eigen_peer.hpp"

#include <Eigen/Core>

namespace sumscope::bench {

float eigen_sum(const float* x, std::size_t count) {
  return Eigen::Map<const Eigen::VectorXf>(x, static_cast<Eigen::Index>(count)).sum();
}

double eigen_sum(const double* x, std::size_t count) {
  return Eigen::Map<const Eigen::VectorXd>(x, static_cast<Eigen::Index>(count)).sum();
}

}  // namespace sumscope::bench
