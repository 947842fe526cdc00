// PyTorch's bits, replayed: those of its templates on the interpreter, those of any card under
// tests/card, and those in the file that SUMSCOPE_TORCH_RECORDING names.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <set>

#include "libraries/torch_cuda_recording.hpp"
#include "model/cub_order.hpp"
#include "model/reference.hpp"
#include "model/torch_cuda.hpp"
#include "strategy/job.hpp"
#include "strategy/library.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

// The longer inputs take half a minute and 5 GiB: --gtest_also_run_disabled_tests replays them.
constexpr std::uint64_t longest_quick = 8'000'000;

std::vector<recorded_call> recorded(std::initializer_list<std::string_view> ops,
                                    bool quick = true) {
  std::vector<std::string> paths = {"tests/libraries/torch_templates.txt"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/card")) {
    if (entry.path().filename() == "torch.txt") paths.push_back(entry.path());
  }
  if (const char* more = std::getenv("SUMSCOPE_TORCH_RECORDING")) paths.emplace_back(more);
  std::vector<recorded_call> found;
  for (const std::string& path : paths) {
    for (recorded_call& c : read_recording(path)) {
      if (std::ranges::count(ops, c.op) == 0 || (c.size() <= longest_quick) != quick) continue;
      found.push_back(std::move(c));
    }
  }
  return found;
}

slices cut_as(const recorded_call& c, const array_buffer& x) {
  return {x.view(), c.shape.outer, c.shape.length, c.shape.inner};
}

// What a user would ask for to get this call's results, or each slice's total.
plan plan_for(const recorded_call& c) {
  std::string how = "torch-cuda";
  const bool reduces = c.op == "sum" || c.op == "mean";
  if (!reduces) how += '-' + c.op;
  std::ranges::replace(how, '_', '-');
  how += ":version=" + c.version;
  if (reduces) {
    const auto* arch =
        std::ranges::find(cub_architectures, c.threads_per_sm, &cub_architecture::threads_per_sm);
    how += fmt::format(",arch={}", arch->name);
  }
  choices chosen;
  chosen.op = c.op == "mean" ? ending::mean : ending::sum;
  if (c.result != c.stored) chosen.accumulate = c.result;
  chosen.at.set(condition::offset, c.offset).set(condition::sms, c.sms);
  return make_plan(strategy::parse(how), c.stored, chosen);
}

bool gives(const recorded_call& c, std::span<const double> outputs) {
  return digest_of(outputs, c.result) == c.digest;
}

bool sums_match(const recorded_call& c) {
  const array_buffer x = c.input();
  return gives(c, job(plan_for(c), cut_as(c, x)).run());
}

void replay_sums(bool quick) {
  const std::vector<recorded_call> calls = recorded({"sum", "mean"}, quick);
  if (calls.empty()) GTEST_SKIP() << "no recording has such inputs";
  for (const recorded_call& c : calls) {
    EXPECT_EQ(c.outcomes, 1) << c.line;
    EXPECT_TRUE(sums_match(c)) << c.line;
  }
}

TEST(torch_cuda, sums_and_means_have_the_recorded_bits) { replay_sums(true); }

TEST(torch_cuda, DISABLED_so_have_those_of_long_inputs) { replay_sums(false); }

// A recording that any order would satisfy would confirm nothing.
TEST(torch_cuda, the_recording_tells_each_condition_apart) {
  const std::pair<const char*, bool (*)(recorded_call&)> changes[] = {
      {"version",
       [](recorded_call& c) {
         c.version = release::parse(c.version) < release{2, 10} ? "2.10" : "2.9";
         return c.shape.inner == 1;
       }},
      {"offset", [](recorded_call& c) { return ++c.offset == 1 && c.shape.length > 128; }},
      {"sms", [](recorded_call& c) { return c.size() > 130'560 && --c.sms < 8; }},
      {"threads", [](recorded_call& c) {
         return c.size() > 130'560 && std::exchange(c.threads_per_sm, 2048) != 2048;
       }}};
  const std::vector<recorded_call> calls = recorded({"sum"});
  for (const dtype type : all_dtypes) {
    for (const auto& [what, change] : changes) {
      EXPECT_TRUE(std::ranges::any_of(
          calls, [&](recorded_call c) { return c.stored == type && change(c) && !sums_match(c); }))
          << what << " in " << name_of(type);
    }
  }
}

TEST(torch_cuda, cuts_an_array_that_32_bits_cannot_index) {
  const auto counts = [](std::uint64_t n, slice_place place) {
    std::vector<std::uint64_t> found;
    for (const torch_launch& l :
         torch_launches({true, dtype::f64, 2048, 0, place}, dtype::f64, n)) {
      found.push_back(l.count);
    }
    return found;
  };
  using lengths = std::vector<std::uint64_t>;
  EXPECT_EQ(counts(1 << 28, {}), lengths{1 << 28});
  EXPECT_EQ(counts((1 << 28) + 1, {}), (lengths{1 << 27, (1 << 27) + 1}));
  EXPECT_EQ(counts(100'000'001, {3, 1, 2}), lengths{100'000'001});
  EXPECT_EQ(counts(3'000'001, {1, 102, 7}), (lengths{1'500'000, 1'500'001}));
}

// Tries every way in which the tiles can look back, until `done` says so.
template <class Done>
bool any_look_back(std::uint64_t tiles, Done done) {
  std::vector<std::uint64_t> reach(tiles, 1);
  while (!done([&](std::uint64_t t) { return reach.at(t); })) {
    std::uint64_t t = 3;
    for (; t < tiles && reach[t] == t; ++t) reach[t] = 1;
    if (t >= tiles) return false;
    ++reach[t];
  }
  return true;
}

// The card's outcomes lie within the model's bound, and the simulated ones are about as spread.
void expect_a_like_spread(const recorded_call& c, values x) {
  const model_ptr m = plan_for(c).make_model();
  const rational truth = reference_sum(x);
  for (const double last : c.lasts) {
    EXPECT_TRUE((rational::of(last) - truth).abs() <= rational::of(m->bound(x, last).value()))
        << c.line;
  }
  if (c.lasts.size() < 8 || x.count > 100'000) return;
  std::vector<std::uint64_t> runs(32);
  std::iota(runs.begin(), runs.end(), 0);
  const auto [least, most] = std::ranges::minmax(m->results_of_runs(x, runs));
  const double ratio = (most - least) / (c.lasts.back() - c.lasts.front());
  EXPECT_TRUE(ratio > 0.1 && ratio < 10) << ratio << " for " << c.line;
}

TEST(torch_cuda, every_prefix_has_the_recorded_bits) {
  constexpr std::uint64_t max_tiles_to_search = 7;
  for (const recorded_call& c : recorded({"cumsum", "cumsum-det"})) {
    const array_buffer buffer = c.input();
    const slices x = cut_as(c, buffer);
    if (c.op == "cumsum-det" || x.count() > 1 || !torch_scan_can_race(c.stored, x.length)) {
      const look_back race = c.op == "cumsum" ? simulated_look_back(c.seed) : nullptr;
      const bool cuda_13 = release::parse(c.version) >= release{2, 11};
      EXPECT_EQ(c.outcomes, 1) << c.line;
      EXPECT_TRUE(gives(c, torch_cuda_cumsum(x, {race, c.sms, cuda_13}))) << c.line;
      EXPECT_TRUE(same_bits(job(plan_for(c), x).run().back(), c.lasts[0])) << c.line;
      continue;
    }
    const std::uint64_t tiles = (x.length - 1) / (128 * (60 / size_of(c.stored))) + 1;
    if (tiles > max_tiles_to_search) {
      expect_a_like_spread(c, x.all);
      continue;
    }
    EXPECT_TRUE(any_look_back(tiles, [&](const look_back& race) {
      return gives(c, torch_cuda_cumsum(x, {race}));
    })) << c.line;
    std::set<double> unmet(c.lasts.begin(), c.lasts.end());
    EXPECT_TRUE(any_look_back(tiles, [&](const look_back& race) {
      unmet.erase(torch_cuda_cumsum_model({c.stored, c.stored}, {race}, {})->result(x.all));
      return unmet.empty();
    })) << c.line;
  }
}

TEST(torch_cuda, the_last_prefix_alone_is_the_last_of_all) {
  for (const dtype type : {dtype::f32, dtype::f64}) {
    const array_buffer x = typed(order_sensitive(7, 150'001), type);
    for (std::uint64_t run = 0; run < 3; ++run) {
      const torch_scan_setting racing{simulated_look_back(run)};
      EXPECT_TRUE(same_bits(torch_cuda_cumsum_model({type, type}, racing, {})->result(x.view()),
                            torch_cuda_cumsum(slices::whole(x.view()), racing).back()));
    }
  }
}

// Whether the last output's terms give each recorded value in some order of arrival.
bool some_arrival_gives_each(const recorded_call& c, const torch_scatter& call) {
  std::vector<double> terms;
  for (std::uint64_t row = 0; row < c.shape.length; ++row) {
    const std::uint64_t at = call.source.start(c.shape.count() - 1) + row * c.shape.inner;
    if (call.index[row] == c.keys - 1) terms.push_back(call.source.all[at]);
  }
  const array_buffer own = typed(terms, c.stored);
  const std::vector<std::uint64_t> index(terms.size());
  const torch_scatter alone{slices::whole(call.old.all.part(call.old.all.count - 1, 1)),
                            slices::whole(own.view()), index};
  std::vector<std::uint64_t> rows(terms.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::set<double> unmet(c.lasts.begin(), c.lasts.end());
  do {
    unmet.erase(torch_cuda_index_add(alone, rows)[0]);
  } while (!unmet.empty() && std::ranges::next_permutation(rows).found);
  return unmet.empty();
}

TEST(torch_cuda, every_output_of_index_add_has_the_recorded_bits) {
  const std::vector<recorded_call> calls = recorded({"index_add", "index_add-det"});
  if (calls.empty()) GTEST_SKIP() << "this needs a recording from a card";
  for (const recorded_call& c : calls) {
    const array_buffer source = c.input();
    const array_buffer old = c.old();
    const std::vector<std::uint64_t> index = c.index();
    const torch_scatter call{
        {old.view(), c.shape.outer, c.keys, c.shape.inner}, cut_as(c, source), index};
    if (c.op == "index_add" && index.size() > max_indices_without_a_race) {
      if (c.keys == 1) expect_a_like_spread(c, source.view());
      EXPECT_TRUE(c.keys == 1 || some_arrival_gives_each(c, call)) << c.line;
      continue;
    }
    std::vector<std::uint64_t> in_order(index.size());
    std::iota(in_order.begin(), in_order.end(), 0);
    EXPECT_EQ(c.outcomes, 1) << c.line;
    EXPECT_TRUE(gives(c, c.op == "index_add" ? torch_cuda_index_add(call, in_order)
                                             : torch_cuda_sorted_index_add(call)))
        << c.line;
    EXPECT_TRUE(c.keys != 1 || gives(c, job(plan_for(c), call.source).run())) << c.line;
  }
}

// Worked by hand: bf16 holds 256 and 258, and rounds 257 to 256.
TEST(torch_cuda, index_add_rounds_where_the_width_of_a_row_says) {
  const auto totals = [](std::uint64_t rows, std::uint64_t inner, bool sorted) {
    const array_buffer source = typed(std::vector(rows * inner, 1.0), dtype::bf16);
    const array_buffer old = typed(std::vector(2 * inner, 256.0), dtype::bf16);
    const std::vector<std::uint64_t> index(rows, 1);
    std::vector<std::uint64_t> in_order(rows);
    std::iota(in_order.begin(), in_order.end(), 0);
    const torch_scatter call{{old.view(), 1, 2, inner}, {source.view(), 1, rows, inner}, index};
    const auto all =
        sorted ? torch_cuda_sorted_index_add(call) : torch_cuda_index_add(call, in_order);
    return std::pair(all.front(), all.back());
  };
  EXPECT_EQ(totals(300, 1, true), std::pair(256.0, 556.0));
  EXPECT_EQ(totals(300, 32, true), std::pair(256.0, 556.0));
  EXPECT_EQ(totals(300, 33, true), std::pair(256.0, 256.0));
  EXPECT_EQ(totals(300, 1, false), std::pair(256.0, 256.0));
}

// After 2^24, f32 loses each 1 that comes alone, and keeps those that come in even sums.
TEST(torch_cuda, deterministic_index_add_folds_whole_warps_of_scalars) {
  std::vector<double> terms(35, 1.0);
  terms[0] = 0x1p24;
  const array_buffer x = typed(terms, dtype::f32);
  const plan p = make_plan(strategy::parse("torch-cuda-index-add-det"), dtype::f32);
  EXPECT_EQ(run_once(p, x.view().part(0, 31)), 0x1p24);
  EXPECT_EQ(run_once(p, x.view().part(0, 32)), 0x1p24 + 2 + 4 + 8 + 16);
  // The 1s after the warp are ties, of which the first rounds up to an even significand.
  EXPECT_EQ(run_once(p, x.view()), 0x1p24 + 32);
  EXPECT_EQ(run_once(placed(p, {1, 2}), x.view()), 0x1p24);
}

TEST(torch_cuda, a_means_factor_is_the_outputs_over_the_elements) {
  // 3 * 5592407 is odd and above 2^24, so f32 rounds it, and the factor is not 1/n rounded.
  std::vector<float> x(5'592'407);
  x[0] = 1;
  choices chosen;
  chosen.op = ending::mean;
  const plan p = make_plan(strategy::parse("torch-cuda"), dtype::f32, chosen);
  const float alone = 1.0F / 5'592'407.0F;
  const float in_three = 3.0F / 16'777'220.0F;
  ASSERT_NE(alone, in_three);
  EXPECT_TRUE(same_bits(run_once(p, values::of<float>(x)), alone));
  EXPECT_TRUE(same_bits(run_once(placed(p, {3, 1}), values::of<float>(x)), in_three));
}

TEST(torch_cuda, says_what_was_not_confirmed) {
  const auto doubt = [](const char* how, ending op, std::optional<dtype> accumulate = {}) {
    choices chosen;
    chosen.op = op;
    chosen.accumulate = accumulate;
    return doubt_about(make_plan(strategy::parse(how), dtype::f16, chosen), 100).value_or("");
  };
  using enum ending;
  EXPECT_EQ(doubt("torch-cuda:version=2.13", sum), "version 2.13 was not run");
  EXPECT_EQ(doubt("torch-cuda:version=2.9", mean),
            "its mean was read from the source, and never run");
  EXPECT_NE(doubt("torch-cuda-index-add-det", sum), "");
  const plan doubles = make_plan(strategy::parse("torch-cuda"), dtype::f64);
  EXPECT_FALSE(doubt_about(doubles, 1 << 28));
  EXPECT_TRUE(doubt_about(doubles, (1 << 28) + 1));
  EXPECT_EQ(doubt("torch-cuda-cumsum:version=2.12", sum), "version 2.12 was not run");
  EXPECT_NE(doubt("torch-cuda-cumsum", mean), "");
  EXPECT_NE(doubt("torch-cuda", sum, dtype::f64), "");
  EXPECT_EQ(doubt("torch-cuda", sum, dtype::f32), "");
}

TEST(torch_cuda, claims_only_versions_that_are_in_the_recording) {
  std::set<std::pair<std::string_view, std::string>> run;
  for (const recorded_call& c :
       recorded({"sum", "cumsum", "cumsum-det", "index_add", "index_add-det"})) {
    run.emplace(plan_for(c).how.info().name, c.version);
  }
  for (const strategy_info& info : all_strategies()) {
    if (!info.name.starts_with("torch-cuda")) continue;
    for (const confirmation& claim : info.library->confirmed) {
      for (const std::string_view version : claim.versions) {
        EXPECT_TRUE(run.contains({info.name, std::string(version)})) << info.name << " " << version;
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
