#pragma once

#include <cstddef>

namespace sumscope::bench {

float eigen_sum(const float* x, std::size_t count);
double eigen_sum(const double* x, std::size_t count);

}  // namespace sumscope::bench
