#include "study/analyze.hpp"

#include "study/sum.hpp"
#include "study/timing.hpp"
#include "support/arrays.hpp"
#include "support/bits.hpp"

namespace sumscope::study {
namespace {

class stop_after final : public progress {
 public:
  explicit stop_after(int reports) : left_(reports) {}

  void report(std::string_view /*activity*/, double /*fraction*/) override {
    if (left_-- == 0) throw cancelled();
  }

 private:
  int left_;
};

TEST(analyze, covers_the_table_and_times_only_what_ran) {
  const std::vector<float> x{1, 0x1p-24F, 0x1p-24F, 0x1p-24F, 0x1p-24F};
  const data_report done = analyze(array_of(x, {5}), {});
  std::vector<strategy> all = strategy::all();
  std::erase_if(all, [](const strategy& how) {
    return how.info().library != nullptr && how != strategy::parse("numpy") &&
           how != strategy::parse("torch") && how != strategy::parse("torch-cuda");
  });
  ASSERT_EQ(done.inputs.at(0).results.size(), all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const result& r = done.inputs[0].results[i];
    EXPECT_TRUE(r.what.how == all[i]);
    EXPECT_EQ(r.ns_per_element.has_value(), r.what.where != backend::model);
    EXPECT_EQ(r.worst->error.ulps, (r.values.at(0) - (1 + 0x1p-22)) * 0x1p23);
  }
}

TEST(analyze, diagnoses_the_worst_slice) {
  const std::vector<float> x{1, 1e8F, 2, 1, 3, -1e8F};
  question asked;
  asked.strategies = {strategy::parse("naive")};
  asked.axis = -2;
  const input_report input = analyze(array_of(x, {3, 2}), asked).inputs.at(0);
  EXPECT_EQ(input.results[0].values, (std::vector<double>{6, 0}));
  EXPECT_EQ(input.worst_slice, 1U);
  EXPECT_EQ(input.truth->text(9), "1");
  EXPECT_EQ(input.diagnosed->condition_number->text(9), "200000001");
  EXPECT_EQ(input.diagnosed->trusted_digits, 0);
}

TEST(analyze, stops_when_the_front_end_cancels) {
  io::request wanted;
  wanted.path = "gen:normal,n=1000";
  for (const int reports : {0, 5, 25}) {
    stop_after monitor(reports);
    EXPECT_THROW(analyze(wanted, {}, depth::full, monitor), cancelled) << reports;
  }
  question asked;
  asked.strategies = {strategy::parse("naive")};
  stop_after monitor(0);
  EXPECT_THROW(sum(wanted, asked, monitor), cancelled);
}

TEST(timing, grows_with_the_work) {
  const std::vector<float> x(1 << 16, 0.5F);
  const plan naive = make_plan(strategy::parse("naive"), dtype::f32);
  job few(naive, slices::whole(values::of(std::span(x)).part(0, 16)));
  job many(naive, slices::whole(values::of(std::span(x))));
  const timed_run slow = run_timed(many);
  EXPECT_TRUE(test::same_bits(slow.values.at(0), 32768));
  EXPECT_GT(slow.seconds.value(), 10 * run_timed(few).seconds.value());
}

}  // namespace
}  // namespace sumscope::study
