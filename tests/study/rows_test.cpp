#include <gtest/gtest.h>

#include <cmath>

#include "report/captions.hpp"
#include "report/rows.hpp"
#include "report/sweep/sweep.hpp"
#include "strategy/job.hpp"
#include "study/library_results.hpp"
#include "support/arrays.hpp"
#include "support/bits.hpp"

namespace sumscope::study {
namespace {

using namespace report;

std::string marked(const char* text, double error) {
  marked_number number = mark_wrong_digits(text, error);
  if (number.first_wrong == number.end_wrong) return number.text;
  return number.text.insert(number.end_wrong, "]").insert(number.first_wrong, "[");
}

TEST(rows, wrong_digits_start_where_the_error_passes_half_a_unit) {
  EXPECT_EQ(marked("6.206516", 2.3e-5), "6.2065[16]");
  EXPECT_EQ(marked("6.206516", 5.1e-5), "6.206[516]");
  EXPECT_EQ(marked("-6.206516", 0), "-6.206516");
  EXPECT_EQ(marked("16777216", -3222784), "1[6777216]");
  EXPECT_EQ(marked("-512", 1e6), "-[512]");
  EXPECT_EQ(marked("1", -0.0034), "1.00[0]");
  EXPECT_EQ(marked("1.5", 0.004), "1.50[0]");
  EXPECT_EQ(marked("0.00125", 0.5), "0.00[125]");
  EXPECT_EQ(marked("1.2345e-16", 3e-19), "1.23[45]e-16");
  EXPECT_EQ(marked("5e+307", 1e304), "5.00[0]e+307");
  EXPECT_EQ(marked("0", -1e-16), "[0]");
  EXPECT_EQ(marked("inf", HUGE_VAL), "[inf]");
}

recorded_row row(const char* subject, std::uint64_t count, const char* at, double ns = 1,
                 double ulps = 0) {
  recorded_row made;
  made.kernel = subject;
  made.count = count;
  made.at = conditions::parse(at);
  made.time = speed{ns};
  made.error_ulp = ulps;
  return made;
}

TEST(rows, the_front_holds_those_that_nothing_beats_twice) {
  const std::vector rows{row("a", 1, "", 3, 0.5), row("b", 1, "", 1, -9), row("c", 1, "", 2, 9),
                         row("d", 1, "", 2.5, 2), row("e", 1, "", 4, 1)};
  EXPECT_EQ(pareto_front(rows, true), (std::vector<std::size_t>{1, 3, 0}));
}

TEST(rows, a_line_holds_everything_else_fixed) {
  const std::vector rows{row("a", 10, "simd=256"), row("a", 20, "simd=256"),
                         row("a", 30, "simd=256"), row("a", 20, "simd=128"),
                         row("b", 20, "simd=256")};
  const auto by_count = rows_along(rows, {.count = true});
  ASSERT_EQ(by_count.size(), 3);
  EXPECT_TRUE(
      std::ranges::all_of(by_count, [](const auto& r) { return r.at[condition::simd] == 256; }));
  const auto by_width = rows_along(rows, {{condition::simd}});
  ASSERT_EQ(by_width.size(), 2);
  EXPECT_TRUE(std::ranges::all_of(by_width, [](const auto& r) { return r.count == 20; }));
  const auto nearest = rows_at(rows, conditions::parse("simd=128"));
  ASSERT_EQ(nearest.size(), 2);
  EXPECT_EQ(nearest[0].at[condition::simd], 128);
}

// 1 + 2^-24 + 2^-24 is 1 unless the small terms meet first; the truth is one ulp above 1.
TEST(rows, a_recorded_sweep_counts_on_the_lattice_as_the_live_one_does) {
  const std::vector<float> x{1, 0x1p-24F, 0x1p-24F};
  sweep_question what{{{strategy::parse("naive")}, {}, {}}, {}, 0, true};
  what.over.add("shuffle=0..59");
  const sweep_report done = sweep(array_of(x, {3}), what);
  std::vector<recorded_row> live;
  for (const result& r : done.found.inputs[0].results)
    live.push_back(row_of(done.found.inputs[0], r));
  std::string json;
  write_sweep_json(done, [&](std::string_view bytes) { json += bytes; });
  const auto right =
      static_cast<std::uint64_t>(std::ranges::count(live, 1 + 0x1p-23, &recorded_row::number));

  for (const auto& rows : {live, completed_rows(parse_results(json, "sweep"))}) {
    const lattice_histogram counted = histogram_of(rows, 50);
    ASSERT_EQ(counted.bars.size(), 2);
    EXPECT_TRUE(test::same_bits(counted.bars[0].least, 1));
    EXPECT_TRUE(test::same_bits((counted.bars[0].low + counted.bars[0].high) / 2, -1));
    EXPECT_EQ(counted.bars[1].runs, right);
    EXPECT_EQ(counted.bars[0].runs, 60 - right);
    // Below 1 the numbers lie twice as close.
    EXPECT_EQ(counted.lattice, (std::vector<double>{-2.5, -2, -1.5, -1, 0, 1, 2, 3}));
    EXPECT_EQ(rows[0].guarantee, "anywhere");
  }
}

TEST(rows, a_slice_that_is_cut_out_keeps_the_order_that_a_library_gave_it) {
  std::vector<float> x(2000, 1);
  float chained = 0;
  for (std::size_t i = 1; i < x.size(); i += 2) chained += x[i] = 0.1F;
  const excerpt slice = worst_slice({array_of(x, {1000, 2}), {{strategy::parse("numpy")}, {}, 0}});
  EXPECT_EQ(slice.data.info.name, "x[:, 1]");
  EXPECT_TRUE(test::same_bits(evaluate_once(slice).results.at(0).values.at(0), chained));
}

TEST(rows, the_libraries_results_are_grouped_by_value) {
  const std::vector<float> x{1, 0x1p-24F, 0x1p-24F};
  const explain_report done = library_results({array_of(x, {3}), {}});
  const auto value_of = [&](std::string_view library) {
    for (const distinct_result& o : done.outcomes.at(0)) {
      const auto is_it = [&](const std::string& title) { return title.starts_with(library); };
      if (std::ranges::any_of(o.libraries, is_it)) return o.value;
    }
    return 0.0;
  };
  // NumPy chains so few terms in f32, and Python adds in doubles.
  EXPECT_TRUE(test::same_bits(value_of("NumPy"), 1));
  EXPECT_TRUE(test::same_bits(value_of("Python"), 1 + 0x1p-23));
}

}  // namespace
}  // namespace sumscope::study
