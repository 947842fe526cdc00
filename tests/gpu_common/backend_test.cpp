// The `cuda` backend against the models, on whichever CUDA run time is linked.
#include "gpu_common/cases.hpp"
#include "gpu_kernels/common/device.hpp"
#include "model/reference.hpp"

namespace sumscope::test {
namespace {

class on_gpu : public testing::Test {
 protected:
  void SetUp() override {
    const auto found = gpu::find_card();
    if (const auto* reason = std::get_if<std::string>(&found)) GTEST_SKIP() << *reason;
  }
};

testing::AssertionResult equals_model(std::string_view name, const slices& x,
                                      const choices& chosen) {
  plan p = plan_of(name, x.all.type, chosen);
  job kernel(p, x);
  p.where = backend::model;
  job model(p, x);
  const std::span<const double> expected = model.run();
  // The second run finds the scratch memory as the first left it.
  for (int run = 0; run < (x.length % 5 == 1 ? 2 : 1); ++run) {
    const std::span<const double> got = kernel.run();
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (auto same = same_bits(got[i], expected[i]); !same) {
        return same << " for slice " << i << ": " << describe(p, x.length);
      }
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult equals_model(std::string_view name, const std::vector<double>& numbers,
                                      dtype type, const choices& chosen) {
  return equals_model(name, slices::whole(typed(numbers, type).view()), chosen);
}

constexpr const char* trees[] = {"gpu-two-pass", "gpu-single-pass", "gpu-kahan"};
constexpr const char* races[] = {"gpu-atomic", "gpu-block-atomic"};

// Large terms that cancel, without which compensation would hide the order.
std::vector<double> cancelling(std::uint64_t seed, std::size_t n, dtype type) {
  std::vector<double> x = order_sensitive(seed, n);
  const double scale = type == dtype::f16 ? 0x1p10 : 0x1p60;
  for (std::size_t i = 0; i < n / 3; ++i) x[n - 1 - i] = -(x[i] *= scale);
  return x;
}

TEST_F(on_gpu, trees_equal_their_models) {
  std::uint64_t round = 0;
  for (const char* name : trees) {
    for (const char* shape : launch_shapes) {
      for (const dtype type : all_dtypes) {
        for (const std::size_t n : {round % 4, 31 + round % 40, 1000 + round, 9001 + round}) {
          choices chosen = on_card(shape);
          chosen.at.set(condition::offset, ++round % 9);
          if (round % 3 == 0) chosen.accumulate = dtype::f64;
          const bool compensates = name == std::string_view("gpu-kahan");
          ASSERT_TRUE(equals_model(
              name, compensates ? cancelling(round, n, type) : order_sensitive(round, n), type,
              chosen));
        }
      }
    }
  }
}

TEST_F(on_gpu, a_thread_can_have_many_terms_and_many_block_sums) {
  for (const char* name : trees) {
    for (const char* shape : {"grid=2,block=1024", "grid=900,block=33"}) {
      ASSERT_TRUE(
          equals_model(name, cancelling(1, 40'000, dtype::f32), dtype::f32, on_card(shape)));
    }
  }
}

TEST_F(on_gpu, cub_equals_its_model) {
  for (const dtype type : all_dtypes) {
    for (std::uint64_t offset = 0; offset < 5; ++offset) {
      for (const std::size_t n : {0, 1, 33, 255, 257, 2047, 2048, 2049, 4096, 4097, 8192, 13'001}) {
        ASSERT_TRUE(equals_model("cub", order_sensitive(n + offset, n), type,
                                 on_card(fmt::format("offset={}", offset))));
      }
    }
  }
}

TEST_F(on_gpu, cub_equals_its_model_when_blocks_take_several_tiles) {
  const std::size_t sms = std::get<gpu::card>(gpu::find_card()).sms;
  const std::vector<double> numbers = order_sensitive(7, (sms * 40 * 2 + 3) * 4096 + 777);
  for (const dtype type : all_dtypes) {
    const array_buffer x = typed(numbers, type);
    for (const char* offset : {"offset=0", "offset=2"}) {
      ASSERT_TRUE(equals_model("cub", slices::whole(x.view()), on_card(offset)));
    }
  }
}

TEST_F(on_gpu, special_values_follow_the_models) {
  philox_sequence random(71);
  for (const dtype type : all_dtypes) {
    const double largest = to_double(format_of(type).infinity() - 1, type);
    const double least = to_double(1, type);
    const std::vector<double> alphabets[] = {{-0.0},
                                             {least, -3 * least, 5 * least},
                                             {largest, -largest, 1},
                                             {1, 1, 1, INFINITY},
                                             {1, HUGE_VAL, -HUGE_VAL},
                                             {1, 1, 1, -NAN}};
    for (const std::vector<double>& alphabet : alphabets) {
      for (const std::size_t n : {3, 300}) {
        std::vector<double> x(n);
        for (double& term : x) term = alphabet[random.below(alphabet.size())];
        for (const char* name : {"gpu-two-pass", "gpu-single-pass", "gpu-kahan", "cub"}) {
          ASSERT_TRUE(equals_model(name, x, type, on_card("grid=2,block=40")));
        }
        // With one runner there is no race.
        ASSERT_TRUE(equals_model("gpu-atomic", x, type, on_card("grid=1,block=1")));
        ASSERT_TRUE(equals_model("gpu-block-atomic", x, type, on_card("grid=1,block=40")));
      }
    }
  }
}

TEST_F(on_gpu, races_lose_no_term_and_stay_within_their_bounds) {
  for (const char* name : races) {
    for (const char* shape : launch_shapes) {
      for (const dtype type : all_dtypes) {
        const plan p = plan_of(name, type, on_card(shape));
        // No partial sum passes 256, so even bf16 adds these exactly.
        std::vector<double> units(3000);
        for (std::size_t i = 0; i < units.size(); i += 13) units[i] = 1;
        EXPECT_TRUE(same_bits(run_once(p, typed(units, type).view()), 231)) << describe(p, 3000);

        const array_buffer x = typed(order_sensitive(3, 200), type);
        const double sum = run_once(p, x.view());
        EXPECT_TRUE((rational::of(sum) - reference_sum(x.view())).abs() <=
                    rational::of(p.make_model()->bound(x.view(), sum).value()))
            << describe(p, 200);
      }
    }
  }
}

TEST_F(on_gpu, axes_means_result_types_and_shuffles_follow_the_models) {
  const std::uint64_t shapes[][3] = {{3, 4101, 1}, {1, 151, 5}, {3, 9, 4},
                                     {2, 0, 3},    {0, 4, 2},   {2, 4, 0}};
  int round = 0;
  for (const strategy_info& info : all_strategies()) {
    if (!info.cuda) continue;
    for (const auto& [outer, length, inner] : shapes) {
      for (const dtype type : all_dtypes) {
        const array_buffer x = typed(order_sensitive(length, outer * length * inner), type);
        choices chosen = on_card(info.depends_on.contains(condition::run) ? "grid=1,block=1"
                                                                          : "grid=2,block=40");
        chosen.op = round % 5 < 2 ? ending::mean : ending::sum;
        chosen.round_to = all_dtypes[round / 3 % 4];
        chosen.at.set(condition::offset, round % 3).set(condition::shuffle, round % 7 / 4);
        ++round;
        ASSERT_TRUE(equals_model(info.name, {x.view(), outer, length, inner}, chosen));
      }
    }
  }
}

TEST_F(on_gpu, auto_takes_the_card_only_for_strategies_with_no_cpu_kernel) {
  for (const strategy& how : strategy::all()) {
    const bool gpu_only = how.info().cuda && how.info().cpu == nullptr;
    EXPECT_EQ(make_plan(how, dtype::f32).where == backend::cuda, gpu_only) << how.text();
  }
}

TEST_F(on_gpu, timing_leaves_the_result_as_it_was) {
  const array_buffer x = typed(order_sensitive(5, 5000), dtype::f32);
  for (const char* name : {"gpu-single-pass", "cub", "exact"}) {
    job work(plan_of(name, dtype::f32, on_card("offset=1")), slices::whole(x.view()));
    const double before = work.run()[0];
    EXPECT_GT(work.time(3).value_or(1), 0);
    EXPECT_TRUE(same_bits(work.run()[0], before)) << name;
  }
}

}  // namespace
}  // namespace sumscope::test
