#pragma once

#include <cstddef>

namespace sumscope::bench {

float eigen_sum(const float* x, std::size_t count);
double eigen_sum(const double* x, std::size_t count);

float eigen_dot(const float* x, const float* y, std::size_t count);
double eigen_dot(const double* x, const double* y, std::size_t count);

/// In two passes, with no temporary array.
float eigen_variance(const float* x, std::size_t count);
double eigen_variance(const double* x, std::size_t count);

}  // namespace sumscope::bench
