#include <gtest/gtest.h>

#include "study/advise/steps.hpp"

namespace sumscope::study {
namespace {

candidate timed(std::string_view name, std::optional<speed> time, bool qualifies = true) {
  candidate c{{make_plan(strategy::parse(name), dtype::f32), {}}};
  c.cpu = time;
  c.qualifies = qualifies;
  return c;
}

std::string ranked(std::vector<candidate> candidates, bool informative = true) {
  advice a;
  a.candidates = std::move(candidates);
  rank_candidates(a, informative, target::cpu);
  std::string names;
  for (const candidate& c : a.candidates) names.append(c.what().how.info().name) += ' ';
  return names;
}

TEST(ranking, a_tie_goes_to_the_stronger_guarantee) {
  const auto with_noise = [](double noise) {
    return std::vector{timed("exact", speed{3, 0}), timed("simd", speed{1, noise}),
                       timed("naive", speed{0.5, 0}, false), timed("fixed", speed{1.28, noise}),
                       timed("sorted", std::nullopt)};
  };
  EXPECT_EQ(ranked(with_noise(0.05)), "simd fixed exact sorted naive ");
  EXPECT_EQ(ranked(with_noise(0.15)), "fixed simd exact sorted naive ");
  // Samples that agree do not show what another process would measure.
  EXPECT_EQ(ranked({timed("simd", speed{1, 0}), timed("fixed", speed{1.19, 0})}), "fixed simd ");
  EXPECT_EQ(ranked(with_noise(0.05), false), "exact sorted fixed simd naive ");
}

TEST(ranking, ties_neither_chain_nor_follow_from_wild_noise) {
  EXPECT_EQ(ranked({timed("simd", speed{1, 0}), timed("exact", speed{9, 20})}), "simd exact ");
  EXPECT_EQ(ranked({timed("simd", speed{1, 0.1}), timed("fixed", speed{1.15, 0.1}),
                    timed("exact", speed{1.3, 0.1})}),
            "fixed simd exact ");
}

TEST(advise, stops_when_the_front_end_cancels) {
  struct impatient final : progress {
    void report(std::string_view activity, double /*fraction*/) override {
      if (activity == "timing") throw cancelled();
    }
  } monitor;
  io::request wanted;
  wanted.path = "gen:normal,n=100";
  EXPECT_THROW(advise(wanted, {}, {}, depth::full, monitor), cancelled);
}

}  // namespace
}  // namespace sumscope::study
