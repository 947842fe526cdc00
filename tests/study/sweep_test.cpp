#include <cmath>
#include <limits>

#include "report/sweep/sweep.hpp"
#include "study/sweep.hpp"
#include "study/sweep/summary.hpp"
#include "study/sweep/timing.hpp"
#include "support/bits.hpp"

namespace sumscope::study {
namespace {

struct made_up_row {
  std::string_view at;
  double value;
};

// Rows as hardware might give them, where the true sum is in [1, 2).
strategy_summary summary_of(std::string_view how, backend where,
                            const std::vector<made_up_row>& rows) {
  input_report input;
  input.binades = {0};
  for (const auto& [at, value] : rows) {
    choices chosen;
    chosen.at = conditions::parse(at);
    chosen.where = backend::model;
    result r{make_plan(strategy::parse(how), dtype::f32, chosen), {value}};
    r.what.where = where;
    r.worst =
        slice_error{0, exact_number::of(1), deviation_of(value, exact_number::of(1), dtype::f32)};
    input.results.push_back(r);
  }
  return summarize(input).at(0);
}

TEST(sweep_summary, blames_only_what_the_rows_convict) {
  const auto verdict = [](auto&&... arguments) {
    return report::verdict_text(summary_of(arguments...));
  };
  using rows = std::vector<made_up_row>;
  EXPECT_EQ(verdict("threads-atomic", backend::cpu,
                    rows{{"threads=4,offset=0", 1}, {"threads=4,offset=1", 2}}),
            "moved by run; guaranteed the same across offset");
  EXPECT_EQ(verdict("threads-atomic", backend::cpu,
                    rows{{"threads=1", 1}, {"threads=2", 2}, {"threads=4", 3}}),
            "moved by threads; can also vary from run to run");
  const rows two_grids{{"grid=8", 1}, {"grid=9", 2}};
  EXPECT_EQ(verdict("gpu-atomic", backend::cuda, two_grids),
            "differs across grid, which the race could explain");
  EXPECT_EQ(verdict("gpu-atomic", backend::model, two_grids),
            "moved by grid; can also vary from run to run");
  EXPECT_EQ(verdict("gpu-atomic", backend::cuda, rows{{"offset=0", 1}, {"offset=1", 1}}),
            "no variation seen in 2 runs; guaranteed the same across offset; can also vary from "
            "run to run");
  EXPECT_EQ(verdict("simd", backend::cpu,
                    rows{{"simd=0,offset=0", 1},
                         {"simd=0,offset=1", 1},
                         {"simd=128,offset=0", 2},
                         {"simd=128,offset=1", 2}}),
            "moved by simd; no variation seen with offset in 4 runs");
  // A broken promise is reported, not repeated.
  EXPECT_EQ(verdict("fixed", backend::cpu, rows{{"threads=1", 0.0}, {"threads=2", -0.0}}),
            "moved by threads");
}

TEST(sweep_summary, stable_digits_are_those_that_are_printed) {
  const struct {
    float a, b;
    std::string_view text;
    int digits;
  } cases[] = {{6.2064953F, 6.206489F, "6.2064???", 5},
               {0.7F, 0.70000005F, "0.7000000?", 7},
               {-1234567, -1234999, "-1234???", 4},
               {1.25e-20F, 1.26e-20F, "1.2?e-20", 2},
               {0.99999994F, 1, "?", 0},
               {1.5F, 15, "?", 0},
               {-1.5F, 1.5F, "?", 0},
               {2.5F, 2.5F, "2.5", 2},
               {1, std::numeric_limits<float>::infinity(), "?", 0}};
  for (const auto& [a, b, text, digits] : cases) {
    const strategy_summary s =
        summary_of("naive", backend::cpu, {{"shuffle=0", a}, {"shuffle=1", b}});
    EXPECT_EQ(s.stable_text, text);
    EXPECT_EQ(s.stable_digits, digits) << text;
  }
}

TEST(sweep_summary, bins_hold_equally_many_candidates) {
  strategy_summary s;
  for (int i = 0; i < 12; ++i) s.outcomes.push_back({1 + i * 0x1p-10, i == 4 || i == 5 ? 0U : 1U});
  s.outcomes.push_back({std::nan(""), 7});
  std::vector<std::uint64_t> counts;
  for (const histogram_bin& bin : histogram(s, 11)) counts.push_back(bin.runs);
  EXPECT_EQ(counts, (std::vector<std::uint64_t>{2, 2, 0, 2, 2, 2, 7}));
}

TEST(sweep_timing, an_outlier_is_not_noise_but_wide_quartiles_are) {
  const plan_time calm = median_and_spread({16, 16, 900, 17, 16, 15, 16, 17, 1});
  EXPECT_EQ(calm.seconds, 16);
  EXPECT_EQ(calm.spread.relative, 0.0625);
  EXPECT_FALSE(calm.spread.noisy);
  EXPECT_TRUE(median_and_spread({10, 12, 11}).spread.noisy);
}

TEST(sweep, rows_arrive_untimed_and_survive_cancellation) {
  io::request wanted;
  wanted.path = "gen:normal,n=300";
  sweep_question what;
  what.asked.strategies = {strategy::parse("gpu-atomic"), strategy::parse("simd")};
  what.asked.chosen.where = backend::model;
  for (const char* text : {"run=0..2", "offset=0,1", "shuffle=1,0"}) what.over.add(text);
  const std::vector<result> all = sweep(wanted, what).found.inputs.at(0).results;
  ASSERT_EQ(all.size(), 24U);

  for (std::size_t limit = 1; limit <= all.size(); ++limit) {
    std::size_t heard = 0;
    sweep_listener listener;
    listener.row = [&](const input_report&, const result& r) {
      EXPECT_FALSE(r.ns_per_element);
      if (++heard == limit) throw cancelled();
    };
    const sweep_report done = sweep(wanted, what, listener);
    EXPECT_FALSE(done.complete);
    EXPECT_EQ(done.planned_rows, all.size());
    ASSERT_EQ(done.row_count(), limit);
    auto next = all.begin();
    for (const result& r : done.found.inputs[0].results) {
      next = std::find_if(next, all.end(), [&](const result& whole) {
        return whole.what.how == r.what.how && whole.what.at == r.what.at;
      });
      ASSERT_NE(next, all.end()) << "out of order";
      EXPECT_EQ(bits_of((next++)->values[0]), bits_of(r.values[0]));
    }
  }
}

}  // namespace
}  // namespace sumscope::study
