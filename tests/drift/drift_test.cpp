// What the command line cannot show; tests/cli/test_drift.py has the rest.
#include <gtest/gtest.h>

#include <cfenv>
#include <thread>

#include "drift/drift.hpp"

namespace sumscope::drift {
namespace {

drift_question brief(std::string_view name) {
  drift_question asked;
  asked.how = strategy::parse(name);
  asked.steps = 5;
  asked.hidden = 4;
  return asked;
}

TEST(drift, the_listener_sees_each_step_on_the_callers_thread_and_can_cancel) {
  const std::thread::id caller = std::this_thread::get_id();
  std::uint64_t calls = 0;
  const auto listen = [&](const drift_report& so_far) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(so_far.steps.back().step, ++calls);
    EXPECT_EQ(so_far.first_differing_step, 1U);
    if (calls == 3) throw cancelled();
  };
  EXPECT_THROW(run_drift(brief("gpu-block-atomic"), listen), cancelled);
  EXPECT_EQ(calls, 3U);
}

TEST(drift, the_callers_rounding_mode_changes_nothing) {
  const drift_report usual = run_drift(brief("fixed"));
  std::fesetround(FE_DOWNWARD);
  const drift_report downward = run_drift(brief("fixed"));
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(downward.weights, usual.weights);
}

TEST(drift, every_strategy_trains_to_nearly_the_same_loss) {
  drift_question asked = brief("exact");
  asked.batch = 8;
  const float expected = run_drift(asked).steps.back().loss[0];
  for (const strategy_info& info : all_strategies()) {
    if (info.products != nullptr) continue;
    if (info.name == "reference") continue;  // takes seconds to classify
    asked.how = strategy::parse(info.name);
    const drift_step last = run_drift(asked).steps.back();
    for (const std::size_t run : {drift_run::first, drift_run::second}) {
      EXPECT_NEAR(last.loss[run], expected, 1e-5) << info.name;
    }
  }
}

}  // namespace
}  // namespace sumscope::drift
