#include "base/error.hpp"
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const error& e) {
    return e.what();
  }
  return "accepted";
}

TEST(plan, strategies_are_spelled_out_in_full) {
  EXPECT_EQ(strategy::parse("simd").text(), "simd:unroll=4");
  EXPECT_EQ(strategy::parse("kahan").text(), "kahan:lanes=1");
  EXPECT_EQ(strategy::parse("pairwise").text(), "pairwise:leaf=256");
  EXPECT_EQ(strategy::parse("pairwise:leaf=1e3").text(), "pairwise:leaf=1000");
}

TEST(plan, bad_text_is_refused_with_the_cause) {
  const std::pair<const char*, const char*> strategies[] = {
      {"kahn", "the strategies are naive"}, {"kahan:lanes=3", "a power of two"},
      {"naive:leaf=2", "takes none"},       {"simd:offset=3", "--at offset="},
      {"pairwise:leaf=0", "positive"},      {"simd:4", "key=value"}};
  for (const auto& [text, cause] : strategies) {
    const std::string message = refusal([text = text] { strategy::parse(text); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
  const std::pair<const char*, const char*> settings[] = {{"simd=100", "128, 256"},
                                                          {"threads=0", "from 1 to"},
                                                          {"offset=-1", "whole number"},
                                                          {"cores=2", "the conditions are"}};
  for (const auto& [text, cause] : settings) {
    const std::string message = refusal([text = text] { conditions::parse(text); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

TEST(plan, what_the_machine_lacks_is_simulated_and_has_no_time) {
  const strategy how = strategy::parse("simd");
  choices chosen;
  chosen.at.set(condition::simd, 2048);
  const array_buffer x = typed({1, 2, 3}, dtype::f32);
  job simulated(make_plan(how, dtype::f32, chosen), slices::whole(x.view()));
  EXPECT_EQ(simulated.what().where, backend::model);
  EXPECT_FALSE(simulated.time(1));
  chosen.where = backend::cpu;
  EXPECT_NE(refusal([&] { make_plan(how, dtype::f32, chosen); }).find("no 2048-bit"),
            std::string::npos);
}

TEST(plan, an_offset_moves_the_buffer) {
  choices chosen;
  chosen.at.set(condition::offset, 3);
  const array_buffer x = typed({1, 2, 3}, dtype::f32);
  const job moved(make_plan(strategy::parse("fixed"), dtype::f32, chosen), slices::whole(x.view()));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(moved.data().all.data) % 256, 12U);
}

TEST(plan, types_default_by_strategy) {
  EXPECT_EQ(make_plan(strategy::parse("naive"), dtype::bf16).types.round_to, dtype::f32);
  EXPECT_EQ(make_plan(strategy::parse("allreduce-ring"), dtype::bf16).types.round_to, dtype::bf16);
}

}  // namespace
}  // namespace sumscope::test
