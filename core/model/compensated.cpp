#include "model/compensated.hpp"

#include "model/compensated_adder.hpp"
#include "model/trees.hpp"

namespace sumscope {

model_ptr compensated_model(arithmetic types, compensation method, std::size_t lanes) {
  const bool drop_correction = method == compensation::kahan && lanes == 1;
  return make_compensated_model(types, method, drop_correction, [=](auto& a, std::uint64_t n) {
    return sum_in_lanes(a, 0, n, lanes);
  });
}

}  // namespace sumscope
