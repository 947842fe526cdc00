#include "sum/fixed.hpp"

#include <sumscope/sum.hpp>

#include "model/cpu_orders.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

std::vector<double> golden_input(std::size_t count) {
  std::vector<double> x(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t hash = (i + 1) * 0x9E3779B97F4A7C15;
    hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9;
    x[i] = static_cast<double>(static_cast<std::int64_t>(hash) >> 11) * 0x1p-52;
  }
  return x;
}

// From the NumPy function in docs/strategies.md. These bits are a promise: never update them.
TEST(fixed, golden_values) {
  const struct {
    std::size_t count;
    double f32;
    double f64;
  } golden[] = {
      {3, 0x1.0721acp-2, 0x1.0721ac319985cp-2},       {100, -0x1.a1bacep+1, -0x1.a1bacb21095b1p+1},
      {129, -0x1.49d0b4p+2, -0x1.49d0b2b67151ep+2},   {2049, -0x1.2c065cp+4, -0x1.2c065c9e0ce4ep+4},
      {4096, 0x1.ff034cp+3, 0x1.ff0347f9c70f0p+3},    {4097, 0x1.fa0694p+3, 0x1.fa068f7e9b8d3p+3},
      {28673, -0x1.e88cc8p+4, -0x1.e88cc3ea1f00fp+4}, {100000, 0x1.005778p+7, 0x1.00577537efb1dp+7},
      {1000003, 0x1.a2a9ap+8, 0x1.a2a99ebf0ddafp+8},
  };
  for (const auto& [count, as_f32, as_f64] : golden) {
    const std::vector<double> x = golden_input(count);
    const std::vector<float> narrow(x.begin(), x.end());
    for (const unsigned threads : {1, 2, 3, 7, 0}) {
      EXPECT_TRUE(same_bits(fixed_sum(narrow, {threads}), as_f32)) << count;
      EXPECT_TRUE(same_bits(fixed_sum(x, {threads}), as_f64)) << count;
    }
    EXPECT_TRUE(same_bits(fixed_model({dtype::f32, dtype::f32})->result(values::of<float>(narrow)),
                          as_f32));
    EXPECT_TRUE(same_bits(fixed_model({})->result(values::of<double>(x)), as_f64));
  }
}

TEST(fixed, every_16_bit_value_sums_as_its_widened_form) {
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    for (std::uint32_t first = 0; first < 0x10000; first += 32) {
      std::vector<double> numbers(256, -0.0);
      for (std::uint64_t i = 0; i < 32; ++i) numbers[i * 7] = to_double(first + i, type);
      if (std::isinf(numbers[0])) numbers.assign(256, numbers[0]);
      const array_buffer x = typed(numbers, type);
      const float expected = fixed_sum(std::vector<float>(numbers.begin(), numbers.end()));
      for (const unsigned simd : simd_widths()) {
        double sum = 0;
        fixed_sums(slices::whole(x.view()), dtype::f32, {simd}, &sum);
        ASSERT_TRUE(same_bits(round_to(sum, dtype::f32), expected)) << first << " at " << simd;
      }
    }
  }
}

TEST(fixed, a_slice_along_any_axis_has_the_bits_of_its_values_alone) {
  const std::uint64_t shapes[][3] = {{3, 1, 5},     {2, 7, 3},      {1, 128, 17},  {2, 131, 1030},
                                     {1, 4097, 9},  {1, 150001, 2}, {70, 4100, 1}, {3, 90001, 1},
                                     {1, 300, 513}, {4, 0, 3}};
  int round = 0;
  for (const auto& [outer, length, inner] : shapes) {
    const std::vector<double> numbers = order_sensitive(length, outer * length * inner);
    for (const dtype type : {all_dtypes[round++ % 3], dtype::f64}) {
      const array_buffer x = typed(numbers, type, 1);
      const dtype accumulator = round == 4 ? dtype::f64 : default_accumulator(type);
      const model_ptr alone = fixed_model({accumulator, accumulator});
      std::vector<double> expected;
      for (std::uint64_t slice = 0; slice < outer * inner; ++slice) {
        std::vector<double> terms(length);
        for (std::uint64_t i = 0; i < length; ++i) {
          terms[i] = x.view()[(slice / inner * length + i) * inner + slice % inner];
        }
        expected.push_back(length == 0 ? -0.0 : alone->result(values::of<double>(terms)));
      }
      for (const unsigned simd : simd_widths()) {
        std::vector<double> sums(expected.size());
        fixed_sums({x.view(), outer, length, inner}, accumulator, {simd, simd == 128 ? 1U : 3U},
                   sums.data());
        for (std::size_t i = 0; i < sums.size(); ++i) {
          ASSERT_TRUE(same_bits(sums[i], expected[i]))
              << length << " by " << inner << " at " << simd;
        }
      }
    }
  }
}

TEST(fixed, a_stream_has_the_bits_of_the_whole_at_every_point) {
  philox_sequence random(41);
  for (const dtype type : all_dtypes) {
    const array_buffer x = typed(order_sensitive(5, 120000), type);
    const dtype accumulator = default_accumulator(type);
    fixed_stream stream(type, accumulator, {});
    for (std::uint64_t done = 0; done < x.view().count;) {
      const std::uint64_t sizes[] = {0, 1, 100, 4096, 4096 - done % 4096, 30000};
      const std::uint64_t size = std::min(sizes[random.below(6)], x.view().count - done);
      stream.add(x.view().part(done, size));
      done += size;
      if (done == 0) continue;
      ASSERT_TRUE(same_bits(
          stream.sum(), fixed_model({accumulator, accumulator})->result(x.view().part(0, done))));
    }
  }
}

}  // namespace
}  // namespace sumscope::test
