// What real cards computed, against the same kernels on the interpreter.
#include "card/recorded.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::test {
namespace {

TEST_F(recorded, short_sums_equal_the_interpreter) {
  case_inputs inputs;
  for (const json& recording : recordings()) {
    ptx::reset({.multiprocessors = recording["card"]["sms"]});
    int tried = 0;
    for (const json& c : recording["sums"]) {
      const auto [outer, length, inner] = c["shape"].get<std::array<std::uint64_t, 3>>();
      // The card may have had another CUB than this build.
      if (outer * length * inner > longest_interpreted ||
          obstacle(plan_of_case(c, backend::model), backend::cuda)) {
        continue;
      }
      EXPECT_EQ(bits_text(job(plan_of_case(c, backend::cuda), inputs.of(c)).run()),
                c["bits"].get<std::string>())
          << c;
      ++tried;
    }
    EXPECT_GT(tried, 200);
  }
}

TEST_F(recorded, samples_equal_the_interpreter) {
  ptx::reset();
  const json interpreted = sample_results();
  for (const json& recording : recordings()) {
    for (const auto& sample : recording["samples"].items()) {
      EXPECT_EQ(interpreted.value(sample.key(), json()).dump(), sample.value().dump())
          << sample.key();
    }
  }
}

}  // namespace
}  // namespace sumscope::test
