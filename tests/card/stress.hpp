// What the tests that press every kernel share. They run on a card, and in small on the
// interpreter.
#pragma once

#include "doctor/race_check.hpp"
#include "gpu_common/cases.hpp"
#include "ptx/device_array.hpp"
#include "strategy/cuda_plan.hpp"

namespace sumscope::test {

class stress : public testing::Test {
 protected:
  void SetUp() override {
    const auto found = gpu::find_card();
    if (const auto* reason = std::get_if<std::string>(&found)) GTEST_SKIP() << *reason;
  }

  /// The interpreter, which cannot tell the time, gets the small size. So does compute-sanitizer.
  static std::uint64_t sized(std::uint64_t full, std::uint64_t small) {
    static const bool slow =
        std::getenv("SUMSCOPE_TEST_SMALL") != nullptr || !gpu::time_on_card([] {});
    return slow ? small : full;
  }
};

inline std::vector<std::string_view> kernel_names() {
  std::vector<std::string_view> names;
  for (const strategy_info& info : all_strategies()) {
    if (info.cuda) names.push_back(info.name);
  }
  return names;
}

inline bool is_race(const plan& p) { return p.races(); }

/// Whether one launch sums all the slices of an array.
inline bool takes_any_shape(const plan& p) { return p.how.info().cpu != nullptr; }

/// The same plan on the CPU's kernel, which equals the model, or else on the model.
inline plan off_card(plan p) {
  p.where = obstacle(p, backend::cpu) ? backend::model : backend::cpu;
  return p;
}

inline gpu::row_sums work_of(const plan& p, const slices& shape) {
  return {.storage = p.storage,
          .rows = shape.outer,
          .columns = shape.length,
          .result = p.types.accumulate,
          .shape = device_task_of(p).shape,
          .inner = shape.inner};
}

inline std::string describe(const plan& p, const slices& shape) {
  return fmt::format("{}, outer {}, inner {}", describe(p, shape.length), shape.outer, shape.inner);
}

}  // namespace sumscope::test
