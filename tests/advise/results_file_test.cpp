#include "study/results_file.hpp"

#include "base/error.hpp"
#include "os/machine.hpp"
#include "report/json/results.hpp"
#include "study/analyze.hpp"
#include "support/bits.hpp"

namespace sumscope::study {
namespace {

TEST(results_file, reads_back_a_report) {
  io::request wanted;
  wanted.path = "gen:normal,n=100";
  const data_report done = analyze(wanted, {});
  std::string text;
  report::write_json(done, [&](std::string_view piece) { text += piece; });
  const results_file file = parse_results(text, "x");
  EXPECT_EQ(file.cpu, describe_machine().cpu);
  const std::vector<result>& results = done.inputs.at(0).results;
  ASSERT_EQ(file.rows.size(), results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const recorded_row& row = file.rows[i];
    const result& r = results[i];
    EXPECT_EQ(row.kernel, r.what.how.text());
    EXPECT_EQ(row.count, 100U);
    EXPECT_TRUE(row.at == r.what.at && row.where == r.what.where && row.type == dtype::f32);
    EXPECT_EQ(row.time ? std::optional(row.time->ns) : std::nullopt, r.ns_per_element);
    EXPECT_EQ(row.error_ulp, r.worst->error.ulps);
    EXPECT_TRUE(test::same_bits(std::stof(row.value.value()), r.values[0]));
  }
}

// Every later release must open these two stored files whole.
TEST(results_file, opens_the_stored_samples_of_schema_1) {
  const results_file sweep = read_results_file("tests/advise/sweep_schema_1.json");
  ASSERT_EQ(sweep.rows.size(), 4U);
  EXPECT_EQ(sweep.rows[1].kernel, "simd:unroll=4");
  EXPECT_EQ(sweep.rows[1].at.text(), "simd=256,offset=1");
  EXPECT_EQ(sweep.rows[1].value, "27.897537");

  const results_file bench = read_results_file("data/bench_epyc.json");
  EXPECT_EQ(bench.cpu, "AMD EPYC");
  EXPECT_EQ(bench.rows.size(), 336U);
  for (const recorded_row& row : bench.rows) EXPECT_TRUE(row.time && row.distinct) << row.kernel;
}

TEST(results_file, joins_the_repetitions_of_a_benchmark) {
  const results_file file = parse_results(R"({"context": {"cpu": "c", "gpu": "g\u001b"},
    "benchmarks": [
    {"run_name": "fixed/f32/normal/n=1000/grid=528,block=256/cuda/manual_time", "ns_per_element": 1},
    {"run_name": "eigen/f64/wide/n=1000/axis=1/real_time", "aggregate_name": "median",
     "real_time": 2, "time_unit": "us", "error_ulp": -3, "distinct": 2},
    {"run_name": "fixed/f32/normal/n=1000/grid=528,block=256/cuda/manual_time", "ns_per_element": 9},
    {"run_name": "fixed/f32/normal/n=1000/grid=528,block=256/cuda/manual_time", "ns_per_element": 2},
    {"run_name": "eigen/f64/wide/n=1000/axis=1/real_time", "aggregate_name": "stddev",
     "real_time": 0.25, "time_unit": "us", "error_ulp": 50},
    {"run_name": "eigen/f64/wide/n=1000/axis=1/real_time", "aggregate_name": "cv",
     "error_ulp": NaN,
     "distinct": -Infinity
    },
    {"run_name": "exact/f32/normal/n=1000/cuda/manual_time", "error_occurred": true}]})",
                                          "x");
  EXPECT_EQ(file.gpu, "g\\x1b");
  ASSERT_EQ(file.rows.size(), 2U);
  const recorded_row& fixed = file.rows[0];
  EXPECT_TRUE(fixed.where == backend::cuda && fixed.at.text() == "grid=528,block=256");
  EXPECT_EQ(fixed.time->ns, 2);
  const recorded_row& eigen = file.rows[1];
  EXPECT_TRUE(eigen.where == backend::cpu && eigen.type == dtype::f64 && eigen.input == "wide");
  EXPECT_EQ(eigen.axis, 1U);
  EXPECT_EQ(eigen.time->ns, 2);
  EXPECT_EQ(eigen.time->noise, 0.25);
  EXPECT_EQ(eigen.error_ulp, -3);
  EXPECT_EQ(eigen.distinct, 2U);
}

TEST(results_file, names_the_file_and_the_fault) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "not a results file"},
      {"1,2,3", "not a results file"},
      {R"({"name": "package"})", "not a results file"},
      {R"({"schema": 1, "machine": {}, "inputs": [)", "cut short"},
      {R"({"schema": 2, "machine": {}, "inputs": []})", "schema 2"},
      {R"({"schema": 1, "machine": 3, "inputs": [7]})", "\"name\" must be a string"},
      {R"({"benchmarks": [{"run_name": "BM_copy/8"}]})", "none of sumscope-bench"},
      {R"({"benchmarks": [{"run_name": "a/f32/b/n=1", "ns_per_element": -1}]})", "possible time"},
      {R"({"benchmarks": [{"run_name": "a/f32/b/n=1/grid=0"}]})", "grid must be"},
      {R"({"benchmarks": )" + std::string(100'000, '[') + std::string(100'000, ']') + '}',
       "limit of 32 levels"}};
  for (const auto& [text, fault] : cases) {
    try {
      parse_results(text, "'the file'");
      ADD_FAILURE() << text;
    } catch (const error& failure) {
      const std::string_view message = failure.what();
      EXPECT_TRUE(message.find("'the file'") != message.npos && message.find(fault) != message.npos)
          << message;
    }
  }
}

}  // namespace
}  // namespace sumscope::study
