#include <sumscope/gpu_segments.hpp>

#include "gpu/keyed.hpp"

namespace sumscope::test {
namespace {

class gpu_keyed : public needs_gpu {};

testing::AssertionResult is_exact(const keyed_case& c) {
  return keyed_sums_match(gpu::launch_exact_keyed, c);
}

// No rows, and both sides of each size at which a group passes to a larger team.
const std::vector<std::size_t> group_sizes = {0, 1, 2, 5, 16, 17, 0, 70, 512, 513, 1100};

// For each output: terms from the whole range that cancel, and three that leave a sum just beside a
// tie. No pair of bounds decides that.
std::vector<double> cancelling_terms(const keyed_case& c) {
  const format f = format_of(c.type);
  const int precision = format_of(default_accumulator(c.type)).precision;
  const int top = std::min(f.max_exponent(), 40);
  philox_sequence random(c.columns);
  std::vector<double> terms =
      spread(random, c.index.size() * c.columns, f.quantum_exponent(), f.max_exponent());
  std::vector<std::vector<std::size_t>> places(c.segments * c.columns);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    places[c.index[i / c.columns] * c.columns + i % c.columns].push_back(i);
  }
  for (const std::vector<std::size_t>& at : places) {
    // A third stay as they are, so that neighbouring columns take different paths.
    if (random.below(3) == 0) continue;
    const double least = to_double(1, c.type);
    const double left[] = {std::ldexp(1, top), std::ldexp(1, top - precision),
                           random.below(2) == 0 ? least : -least, 0};
    const std::size_t pairs = at.size() < 3 ? 0 : (at.size() - 3) / 2;
    for (std::size_t i = 0; i < pairs; ++i) terms[at[at.size() - 1 - i]] = -terms[at[i]];
    for (std::size_t i = 0; i < at.size() - 2 * pairs; ++i) terms[at[pairs + i]] = left[i];
  }
  return terms;
}

TEST_F(gpu_keyed, widths_group_sizes_and_offsets) {
  int round = 0;
  for (const std::uint64_t columns : {1, 2, 3, 4, 5, 8, 9, 20}) {
    for (const dtype type : all_dtypes) {
      keyed_case c{type, columns, group_sizes.size(), index_with_counts(group_sizes), {}};
      c.terms = order_sensitive(round, c.index.size() * columns);
      if (round % 3 == 0) c.present = order_sensitive(1, c.segments * columns);
      c.index_bytes = round % 5 < 2 ? 4 : 8;
      c.offset = round % 7 == 0 ? 1 : 0;
      ASSERT_TRUE(is_exact(c));
      ++round;
    }
  }
}

TEST_F(gpu_keyed, wide_rows_and_many_keys) {
  for (const dtype type : all_dtypes) {
    ASSERT_TRUE(
        is_exact({type, 300, 4, index_with_counts({3, 0, 20, 1}), order_sensitive(1, 7200)}));
    // More outputs than a block keeps in shared memory, and then more keys than rows.
    ASSERT_TRUE(is_exact({type, 1, 5000, random_index(2, 6000, 5000), order_sensitive(2, 6000)}));
    ASSERT_TRUE(is_exact({type, 2, 2100, random_index(3, 500, 2100), order_sensitive(3, 1000)}));
  }
}

TEST_F(gpu_keyed, the_whole_range_cancelling_to_near_ties) {
  for (const dtype type : all_dtypes) {
    for (const std::uint64_t columns : {1, 6, 12}) {
      keyed_case c{type, columns, group_sizes.size(), index_with_counts(group_sizes), {}};
      c.terms = cancelling_terms(c);
      if (columns == 12) c.present.assign(c.segments * columns, 2 * to_double(1, type));
      ASSERT_TRUE(is_exact(c));
    }
  }
}

// The heaviest terms, of one sign, at spans from one word of a window to beyond all of them.
TEST_F(gpu_keyed, spans_around_the_width_of_a_window) {
  for (const dtype type : {dtype::bf16, dtype::f32, dtype::f64}) {
    const int precision = format_of(type).precision;
    const double heaviest = 2 - std::ldexp(1, 1 - precision);
    for (int span = 54; span <= 124; span += span < 62 || span >= 110 ? 1 : 8) {
      const double sign = span % 2 == 0 ? 1 : -1;
      keyed_case c{type, 1, 2, index_with_counts({64}), std::vector(64, sign * heaviest)};
      c.index[7] = 1;
      c.terms[7] = std::ldexp(heaviest, precision - span);
      ASSERT_TRUE(is_exact(c));
      c.present = {sign * heaviest, -c.terms[7] * 2};
      ASSERT_TRUE(is_exact(c));
    }
  }
}

TEST_F(gpu_keyed, special_values) {
  for (const dtype type : all_dtypes) {
    for (const auto& [columns, count] : {std::pair{1, 3}, {1, 40}, {9, 3}, {9, 40}, {9, 520}}) {
      int round = 0;
      for (const std::vector<double>& numbers : special_inputs(type, count)) {
        keyed_case c{
            type, static_cast<std::uint64_t>(columns), 2, index_with_counts({numbers.size()}), {}};
        c.terms.assign(numbers.size() * columns, -0.0);
        for (std::size_t i = 0; i < numbers.size(); ++i) c.terms[i * columns] = numbers[i];
        ASSERT_TRUE(is_exact(c));
        const double present[] = {-0.0, 0.0, -HUGE_VAL, 1};
        c.present.assign(2 * c.columns, present[(round++ + count) % 4]);
        ASSERT_TRUE(is_exact(c));
      }
    }
  }
}

// In a window, and with too many keys for shared memory: −0 alone, beside +0, and beside terms that
// cancel.
TEST_F(gpu_keyed, only_minus_zeros_give_minus_zero) {
  for (const dtype type : all_dtypes) {
    keyed_case c{type, 1, 3000, random_index(4, 8000, 3000), {}};
    philox_sequence random(5);
    const double choices[] = {-0.0, -0.0, -0.0, 0.0, 1, -1};
    for (std::size_t i = 0; i < c.index.size(); ++i) c.terms.push_back(choices[random.below(6)]);
    ASSERT_TRUE(is_exact(c));
    for (std::size_t i = 0; i < c.segments; ++i) c.present.push_back(choices[random.below(6)]);
    ASSERT_TRUE(is_exact(c));
  }
}

TEST_F(gpu_keyed, a_row_whose_index_is_out_of_range_is_left_out) {
  for (const std::uint64_t columns : {1, 16}) {
    for (const unsigned index_bytes : {4, 8}) {
      keyed_case c{dtype::f32, columns, 5, {0, -1, 5, INT32_MIN, 4, INT32_MAX, 4}, {}};
      if (index_bytes == 8) c.index.insert(c.index.end(), {1LL << 32, -(1LL << 32), INT64_MIN});
      c.index_bytes = index_bytes;
      c.terms = order_sensitive(6, c.index.size() * columns);
      ASSERT_TRUE(is_exact(c));
      c.terms[columns] = NAN;
      ASSERT_TRUE(is_exact(c));
    }
  }
}

TEST_F(gpu_keyed, empty_inputs_and_outputs) {
  EXPECT_TRUE(is_exact({dtype::f32, 3, 5, {}, {}}));
  EXPECT_TRUE(is_exact({dtype::f64, 1, 2, {}, {}, {-0.0, 3}}));
  EXPECT_TRUE(is_exact({dtype::f32, 1, 0, {0, 1}, {1, 2}}));
  EXPECT_TRUE(is_exact({dtype::f32, 0, 2, {0, 1}, {}}));
}

// Small whole numbers add exactly in any order.
TEST_F(gpu_keyed, the_racing_kernel_adds_every_term_once) {
  for (const dtype type : all_dtypes) {
    for (const std::uint64_t columns : {1, 3, 33, 1100}) {
      const std::size_t rows = 3000 / columns + 2;
      keyed_case c{type, columns, 7, random_index(columns, rows, 8), {}};
      philox_sequence random(8);
      c.terms.resize(rows * columns);
      for (double& term : c.terms) term = static_cast<double>(random.below(200)) - 100;
      if (columns % 3 == 0) c.present.assign(7 * columns, 1000);
      c.index_bytes = columns < 10 ? 4 : 8;
      ASSERT_TRUE(keyed_sums_match(gpu::launch_atomic_keyed, c));
    }
  }
}

TEST_F(gpu_keyed, a_captured_graph_follows_its_data_from_one_route_to_the_other) {
  const std::vector<std::int32_t> keys = {1, 0, 1, 1};
  const device_memory index(values{keys.data(), dtype::f32, keys.size()});
  const device_memory input(4 * sizeof(float));
  const device_memory output(3 * sizeof(float));
  std::size_t bytes = 0;
  check(gpu::exact_segment_sum<float, std::int32_t>(nullptr, bytes, nullptr, nullptr, nullptr, 4, 1,
                                                    3));
  const device_memory scratch(bytes);

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (const auto sum :
       {gpu::exact_segment_sum<float, std::int32_t>, gpu::exact_segment_add<float, std::int32_t>}) {
    check(sum(scratch.as<void>(), bytes, input.as<float>(), index.as<std::int32_t>(),
              output.as<float>(), 4, 1, 3, stream));
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));
  for (const auto& [large, small] : {std::pair{1e9F, 3.0F}, {1e30F, 1e-30F}, {1e8F, 0.25F}}) {
    const float terms[] = {large, 5, small, -large};
    check(cudaMemcpyAsync(input.as<void>(), terms, sizeof terms, cudaMemcpyHostToDevice, stream));
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    EXPECT_EQ(output.read(dtype::f32, 3),
              (std::vector<std::uint64_t>{bits_of(10.0F), bits_of(2 * small), 0}));
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
}

TEST_F(gpu_keyed, bad_arguments_give_error_codes) {
  const device_memory memory(1 << 16);
  check(cudaMemset(memory.as<void>(), 0, 1 << 16));
  auto* const x = memory.as<float>();
  auto* const out = x + 200;
  const auto* const index = reinterpret_cast<const std::int64_t*>(x + 100);
  const auto* const misaligned = reinterpret_cast<const std::int64_t*>(x + 101);
  const auto sum = gpu::exact_segment_sum<float, std::int64_t>;
  std::size_t bytes = 0;
  EXPECT_EQ(sum(nullptr, bytes, x, index, x, 1U << 31, 1, 1, nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(sum(nullptr, bytes, x, index, x, 1, 1, 1U << 31, nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(sum(nullptr, bytes, x, index, x, 1, 1U << 31, 1, nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(sum(nullptr, bytes, nullptr, nullptr, nullptr, 10, 2, 3, nullptr), cudaSuccess);
  const auto call = [&](const float* input, const std::int64_t* keys, float* output) {
    return sum(x + 300, bytes, input, keys, output, 10, 2, 3, nullptr);
  };
  EXPECT_EQ(call(x, index, x + 20), cudaSuccess);
  EXPECT_EQ(call(nullptr, index, out), cudaErrorInvalidValue);
  EXPECT_EQ(call(x, nullptr, out), cudaErrorInvalidValue);
  EXPECT_EQ(call(x, misaligned, out), cudaErrorInvalidValue);
  EXPECT_EQ(call(x, index, nullptr), cudaErrorInvalidValue);
  for (const int overlapping : {19, 95, 119, 295}) {
    EXPECT_EQ(call(x, index, x + overlapping), cudaErrorInvalidValue);
  }
  --bytes;
  EXPECT_EQ(call(x, index, out), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace sumscope::test
