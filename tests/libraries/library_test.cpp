// What the library models promise beside their bits: types, evidence, bounds and traces.
#include "strategy/library.hpp"

#include "base/error.hpp"
#include "model/reference.hpp"
#include "strategy/job.hpp"
#include "sum/gather.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

using enum dtype;

plan plan_of(const char* how, dtype type, const char* at = "", ending end = ending::sum) {
  choices chosen;
  chosen.op = end;
  chosen.at = conditions::parse(at);
  return make_plan(strategy::parse(how), type, chosen);
}

std::vector<strategy> libraries() {
  std::vector<strategy> found = strategy::all();
  std::erase_if(found, [](const strategy& how) { return how.info().library == nullptr; });
  return found;
}

TEST(libraries, are_simulated_in_their_own_types) {
  for (const strategy& how : libraries()) EXPECT_EQ(make_plan(how, f32).where, backend::model);
  const std::tuple<const char*, dtype, dtype, dtype> cases[] = {{"numpy", f16, f32, f16},
                                                                {"numpy", bf16, bf16, bf16},
                                                                {"torch", bf16, f32, bf16},
                                                                {"python", f32, f64, f64},
                                                                {"eigen", f32, f32, f32}};
  for (const auto& [how, storage, accumulator, result] : cases) {
    EXPECT_EQ(plan_of(how, storage).types.accumulate, accumulator) << how;
    EXPECT_EQ(plan_of(how, storage).types.round_to, result) << how;
  }
}

TEST(libraries, numpy_adds_f16_in_f16_over_a_strided_axis) {
  const array_buffer x = typed(std::vector(12'000, 1.0), f16);
  job columns(plan_of("numpy", f16), {x.view(), 1, 6000, 2});
  EXPECT_EQ(columns.run()[1], 2048);
  EXPECT_EQ(columns.what().types.accumulate, f16);
  EXPECT_EQ(job(plan_of("numpy", f16), {x.view(), 2, 6000, 1}).run()[1], 6000);
}

TEST(libraries, torch_gives_the_reported_sums_by_thread_count) {
  std::vector<float> x(4'096'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) - 2'048'000 + 0.5F;
  for (const auto& [at, sum] :
       {std::pair{"threads=1", 0}, {"threads=2", 131'072}, {"threads=6", -16'384}}) {
    EXPECT_EQ(run_once(plan_of("torch", f32, at), values::of<float>(x)), sum) << at;
  }
}

TEST(libraries, say_what_was_not_confirmed) {
  const auto doubt = [](const plan& p, std::uint64_t length = 100) {
    return doubt_about(p, length).value_or("");
  };
  for (const char* how : {"numpy", "numpy:version=1.26", "numpy:version=2.5.4", "torch", "naive",
                          "python:version=3.11", "tensorflow:version=1.10"}) {
    EXPECT_EQ(doubt(plan_of(how, f32)), "") << how;
  }
  EXPECT_EQ(doubt(plan_of("numpy:version=2.30", f32)), "version 2.30 was not run");
  EXPECT_EQ(doubt(plan_of("torch:version=2.1", f32)), "version 2.1 was not run");
  EXPECT_EQ(doubt(plan_of("eigen", f16, "simd=256")), "it was not confirmed in f16");
  EXPECT_EQ(doubt(plan_of("eigen", f32, "simd=1024")), "it was not confirmed at simd=1024");
  EXPECT_EQ(doubt(placed(plan_of("jax", f32), {1, 2})), "it was not confirmed over this axis");
  EXPECT_EQ(doubt(placed(plan_of("jax", f32), {2, 1})), "");
  EXPECT_EQ(doubt(plan_of("jax", f32, "threads=8")), "");
  EXPECT_NE(doubt(plan_of("jax", f32, "threads=8"), 40'000), "");
  EXPECT_NE(doubt(plan_of("tensorflow:version=2.0", f32)), "");
  EXPECT_NE(doubt(plan_of("tensorflow-gpu", f32)), "");
  choices wider;
  wider.accumulate = f64;
  EXPECT_NE(doubt(make_plan(strategy::parse("torch"), f32, wider)), "");
}

TEST(libraries, refuse_a_version_that_has_no_model) {
  for (const char* how : {"numpy:version=1.8", "numpy:version=2", "numpy:version=2.x",
                          "numpy:version=2.3.", "tensorflow:version=2.4", "python:version=2.7"}) {
    EXPECT_THROW(strategy::parse(how), error) << how;
  }
}

// Long enough for buffers, threads and compensated blocks, which the search for bounds never meets.
TEST(libraries, keep_within_their_bounds_on_long_slices) {
  for (const dtype type : {f16, f32}) {
    std::vector<double> numbers = order_sensitive(3, 140'000);
    for (double& x : numbers) x = std::abs(x) / 64;
    const array_buffer x = typed(numbers, type);
    for (const slices& cut : {slices::whole(x.view()), slices{x.view(), 1, 28'000, 5}}) {
      const std::uint64_t last = cut.count() - 1;
      for_each_slice(cut, last, last + 1, [&](std::uint64_t, values terms) {
        const rational truth = reference_sum(terms) / rational::of_integer(terms.count);
        for (const strategy& how : libraries()) {
          job work(plan_of(how.text().c_str(), type, "threads=3", ending::mean), cut);
          const double value = work.run()[last];
          const auto bound = work.what().for_slice(last).make_model()->bound(terms, value);
          ASSERT_TRUE(bound) << how.text();
          EXPECT_TRUE((rational::of(value) - truth).abs() <= rational::of(*bound)) << how.text();
        }
      });
    }
  }
}

class use_counter final : public trace_sink {
 public:
  explicit use_counter(std::uint64_t terms) : uses(terms) {}

  void record(const trace_step& step) override {
    uses.push_back(0);
    for (const traced& operand : {step.left, step.right}) {
      if (operand.node != traced::no_node) ++uses.at(operand.node);
    }
  }

  std::vector<int> uses;
};

TEST(libraries, trace_a_tree_that_holds_each_term_once_and_ends_in_the_result) {
  for (const std::size_t n : {1, 37, 4099, 140'000}) {
    const array_buffer x = typed(order_sensitive(n, n), f32);
    for (const strategy& how : libraries()) {
      const model_ptr m = plan_of(how.text().c_str(), f32, "threads=3,offset=1").make_model();
      use_counter steps(n);
      const traced root = m->trace(x.view(), steps).value();
      EXPECT_TRUE(same_bits(root.sum, m->result(x.view()))) << how.text() << " " << n;
      ++steps.uses.at(root.node);
      EXPECT_EQ(std::ranges::count(steps.uses, 1), std::ssize(steps.uses))
          << how.text() << " " << n;
    }
  }
}

}  // namespace
}  // namespace sumscope::test
