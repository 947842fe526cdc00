// Every CPU kernel in the table equals its model, bit for bit, at every vector width present.
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

using enum condition;

constexpr std::pair<dtype, dtype> kernel_types[] = {
    {dtype::f32, dtype::f32},  {dtype::f64, dtype::f64}, {dtype::f16, dtype::f32},
    {dtype::bf16, dtype::f32}, {dtype::f32, dtype::f64}, {dtype::f16, dtype::f64},
    {dtype::bf16, dtype::f64}};

std::vector<std::string> kernel_strategies() {
  std::vector<std::string> names = {"pairwise:leaf=1",  "pairwise:leaf=37", "simd:unroll=1",
                                    "simd:unroll=2",    "simd:unroll=8",    "kahan:lanes=2",
                                    "kahan:lanes=8",    "kahan:lanes=16",   "kahan:lanes=256",
                                    "neumaier:lanes=4", "neumaier:lanes=32"};
  for (const strategy& s : strategy::all()) {
    if (s.info().cpu != nullptr) names.push_back(s.text());
  }
  return names;
}

class conformance : public testing::TestWithParam<std::string> {
 protected:
  static bool uses(condition c) {
    const strategy how = strategy::parse(GetParam());
    const strategy_info& info = how.info();
    return info.depends_on.contains(c) || info.obeys.contains(c);
  }

  static testing::AssertionResult kernel_equals_model(const slices& x, choices chosen) {
    const strategy how = strategy::parse(GetParam());
    // A race has a test of its own.
    chosen.at.set(threads, how.info().depends_on.contains(run) ? 2 : 3);
    for (const unsigned width : uses(simd) ? simd_widths() : simd_widths().first(1)) {
      chosen.at.set(simd, width);
      chosen.where = backend::model;
      job model(make_plan(how, x.all.type, chosen), x);
      chosen.where = backend::cpu;
      job kernel(make_plan(how, x.all.type, chosen), x);
      const std::span<const double> expected = model.run();
      const std::span<const double> got = kernel.run();
      for (std::size_t i = 0; i < got.size(); ++i) {
        if (auto same = same_bits(got[i], expected[i]); !same) {
          return same << " for slice " << i << " of " << x.length << " " << name_of(x.all.type)
                      << " in " << name_of(kernel.what().types.accumulate) << " at "
                      << chosen.at.text();
        }
      }
    }
    return testing::AssertionSuccess();
  }

  static choices in(dtype accumulator, std::uint64_t at_offset = 0) {
    choices chosen;
    chosen.accumulate = accumulator;
    chosen.at.set(offset, at_offset);
    return chosen;
  }
};

TEST_P(conformance, lengths_0_to_300_and_tile_edges) {
  std::vector<std::size_t> lengths = {511,  512,  513,  1025, 2047, 2048, 2049,
                                      4095, 4096, 4097, 8191, 8193, 12289};
  for (std::size_t n = 0; n <= 300; ++n) lengths.push_back(n);
  for (const std::size_t n : lengths) {
    const std::vector<double> numbers = order_sensitive(n, n);
    for (const auto& [storage, accumulator] : kernel_types) {
      const array_buffer x = typed(numbers, storage, n % 7);
      ASSERT_TRUE(kernel_equals_model(slices::whole(x.view()), in(accumulator, n % 7)));
    }
  }
}

TEST_P(conformance, every_offset) {
  for (const dtype type : all_dtypes) {
    for (std::uint64_t at = 0; at < 256 / size_of(type); ++at) {
      for (const std::size_t n : {5, 333}) {
        const array_buffer x = typed(order_sensitive(at, n), type);
        ASSERT_TRUE(
            kernel_equals_model(slices::whole(x.view()), in(default_accumulator(type), at)));
      }
    }
  }
}

TEST_P(conformance, special_values) {
  philox_sequence random(51);
  for (const auto& [storage, accumulator] : kernel_types) {
    const format f = format_of(storage);
    const double largest = to_double(f.infinity() - 1, storage);
    const double least = to_double(1, storage);
    const std::vector<std::vector<double>> alphabets = {{-0.0},
                                                        {-0.0, 0.0},
                                                        {least, -3 * least, 5 * least},
                                                        {largest, -largest, 1},
                                                        {1, 1, 1, INFINITY},
                                                        {1, INFINITY, -HUGE_VAL},
                                                        {1, 1, 1, -NAN}};
    for (const std::vector<double>& alphabet : alphabets) {
      for (const std::size_t n : {1, 3, 20, 150, 700}) {
        std::vector<double> numbers(n);
        for (double& x : numbers) x = alphabet[random.below(alphabet.size())];
        const array_buffer x = typed(numbers, storage);
        ASSERT_TRUE(kernel_equals_model(slices::whole(x.view()), in(accumulator)));
      }
    }
  }
}

TEST_P(conformance, axes_means_result_types_and_shuffles) {
  const std::uint64_t shapes[][3] = {{5, 37, 1}, {1, 150, 70}, {3, 9, 4},
                                     {2, 0, 3},  {0, 4, 2},    {2, 4, 0}};
  int round = 0;
  for (const auto& [outer, length, inner] : shapes) {
    for (const dtype type : all_dtypes) {
      const array_buffer x = typed(order_sensitive(length, outer * length * inner), type);
      choices chosen = in(default_accumulator(type), round % 3);
      chosen.op = round % 5 < 2 ? ending::mean : ending::sum;
      chosen.round_to = all_dtypes[round / 3 % 4];
      chosen.at.set(shuffle, round++ % 7 / 4);
      ASSERT_TRUE(kernel_equals_model({x.view(), outer, length, inner}, chosen));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    table, conformance, testing::ValuesIn(kernel_strategies()), [](const auto& test) {
      std::string name = test.param;
      std::replace_if(name.begin(), name.end(), [](char c) { return std::isalnum(c) == 0; }, '_');
      return name;
    });

TEST(long_inputs, take_the_prefetching_loops_to_the_same_bits) {
  const array_buffer x = typed(order_sensitive(8, 1'100'003), dtype::f64, 1);
  for (const char* name : {"fixed", "exact", "kahan:lanes=64", "kahan:lanes=2"}) {
    choices simulated;
    simulated.where = backend::model;
    const strategy how = strategy::parse(name);
    EXPECT_TRUE(same_bits(run_once(make_plan(how, dtype::f64), x.view()),
                          run_once(make_plan(how, dtype::f64, simulated), x.view())))
        << name;
  }
}

TEST(threads_atomic, equals_its_pieces_in_some_order_of_arrival) {
  const std::vector<double> x = order_sensitive(6, 40002);
  std::vector<double> pieces = {0, 0, 0, 0};
  const std::size_t ends[] = {10001, 20002, 30002, 40002};
  for (std::size_t i = 0, piece = 0; i < x.size(); piece += ++i == ends[piece] ? 1 : 0) {
    pieces[piece] += x[i];
  }
  std::vector<std::uint64_t> possible;
  std::sort(pieces.begin(), pieces.end());
  do {
    possible.push_back(bits_of(pieces[0] + pieces[1] + pieces[2] + pieces[3]));
  } while (std::next_permutation(pieces.begin(), pieces.end()));

  for (std::uint64_t repeat = 0; repeat < 40; ++repeat) {
    choices chosen;
    chosen.at.set(threads, 4).set(run, repeat);
    chosen.where = repeat % 2 == 0 ? backend::cpu : backend::model;
    const double sum = run_once(make_plan(strategy::parse("threads-atomic"), dtype::f64, chosen),
                                values::of<double>(x));
    EXPECT_NE(std::find(possible.begin(), possible.end(), bits_of(sum)), possible.end());
  }
}

}  // namespace
}  // namespace sumscope::test
