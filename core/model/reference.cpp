#include "model/reference.hpp"

#include <cmath>
#include <limits>
#include <map>

namespace sumscope {
namespace {

class reference final : public model {
 public:
  using model::model;

  double result(values x) const override {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    const bool is_mean = types().end == ending::mean;
    if (x.count == 0) return is_mean ? nan : 0.0;
    double non_finite = 0;
    bool only_minus_zeros = true;
    for (std::uint64_t i = 0; i < x.count; ++i) {
      if (!std::isfinite(x[i])) non_finite += x[i];
      only_minus_zeros = only_minus_zeros && x[i] == 0 && std::signbit(x[i]);
    }
    if (non_finite != 0) return std::isnan(non_finite) ? nan : non_finite;
    if (only_minus_zeros) return -0.0;
    const rational sum = reference_sum(x);
    return (is_mean ? sum / rational::of_integer(x.count) : sum).round_to(types().round_to);
  }

 private:
  std::optional<double> accumulation_bound(values /*x*/) const override { return std::nullopt; }
};

}  // namespace

rational reference_sum(values x) {
  // Whole significands of one exponent cannot overflow 128 bits in fewer than 2^74 terms.
  std::map<int, int128> by_exponent;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (!std::isfinite(x[i])) continue;
    int exponent = 0;
    const double fraction = std::frexp(x[i], &exponent);
    by_exponent[exponent - 53] += static_cast<std::int64_t>(fraction * 0x1p53);
  }
  rational total;
  for (const auto& [exponent, sum] : by_exponent)
    total = total + rational::of_integer(sum, exponent);
  return total;
}

model_ptr reference_model(arithmetic types) { return std::make_unique<reference>(types); }

}  // namespace sumscope
