#include "model/exact.hpp"

namespace sumscope {
namespace {

class exact final : public model {
 public:
  using model::model;

  double result(values x) const override {
    long_accumulator total;
    for (std::uint64_t i = 0; i < x.count; ++i) total.add(x[i]);
    return to_double(total.round(types().round_to, types().end), types().round_to);
  }

 private:
  std::optional<double> accumulation_bound(values /*x*/) const override { return std::nullopt; }
};

}  // namespace

model_ptr exact_model(arithmetic types) { return std::make_unique<exact>(types); }

}  // namespace sumscope
