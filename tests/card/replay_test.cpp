// What real cards computed, against the models.
#include <numeric>
#include <set>

#include "card/keys.hpp"
#include "card/recorded.hpp"
#include "model/gpu_orders.hpp"
#include "model/reference.hpp"

namespace sumscope::test {
namespace {

TEST_F(recorded, sums_equal_the_models) {
  case_inputs inputs;
  for (const json& recording : recordings()) {
    for (const json& c : recording["sums"]) {
      EXPECT_EQ(bits_text(job(plan_of_case(c, backend::model), inputs.of(c)).run()),
                c["bits"].get<std::string>())
          << c;
    }
  }
}

TEST_F(recorded, keyed_sums_equal_the_exact_sums_of_their_groups) {
  case_inputs inputs;
  for (const json& recording : recordings()) {
    for (const json& c : recording["keyed"]) {
      const slices x = inputs.of(c);
      const std::int32_t segments = c["segments"];
      const std::vector<std::int32_t> keys = drawn_keys(x.length, segments);
      std::vector<double> sums;
      for (std::int32_t key = 0; key < segments; ++key) {
        std::ranges::copy(sums_of_key(x, keys, key), std::back_inserter(sums));
      }
      EXPECT_EQ(bits_text(sums), c["bits"].get<std::string>()) << c;
    }
  }
}

std::set<std::string> results_of_every_arrival(const plan& p, values x) {
  const gpu_grid grid{p.at[condition::grid], static_cast<std::uint32_t>(p.at[condition::block])};
  const auto replay =
      p.how.info().cuda == gpu::kernel::atomic ? replay_gpu_atomic : replay_gpu_block_atomic;
  std::vector<std::uint64_t> arrivals(grid.blocks);
  std::iota(arrivals.begin(), arrivals.end(), 0);
  std::set<std::string> results;
  for (bool more = true; more; more = std::ranges::next_permutation(arrivals).found) {
    results.insert(hex_text(replay(x, p.types.accumulate, grid, arrivals)));
  }
  return results;
}

TEST_F(recorded, races_give_only_results_that_the_models_allow) {
  case_inputs inputs;
  for (const json& recording : recordings()) {
    for (const json& c : recording["races"]) {
      const plan p = plan_of_case(c, backend::model);
      const values x = inputs.of(c).all;
      if (p.at[condition::grid] == 7) {
        const std::set<std::string> possible = results_of_every_arrival(p, x);
        for (const auto& seen : c["results"].items())
          EXPECT_TRUE(possible.contains(seen.key())) << c;
        continue;
      }
      // They are in order, so the ends are the furthest from the truth.
      for (const std::string& text : {c["results"].begin().key(), (--c["results"].end()).key()}) {
        const double result = std::strtod(text.c_str(), nullptr);
        EXPECT_TRUE((rational::of(result) - reference_sum(x)).abs() <=
                    rational::of(p.make_model()->bound(x, result).value()))
            << c;
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
