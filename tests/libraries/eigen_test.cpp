// The models of Eigen against the real one, in each instruction set that this CPU has.
#include "base/philox.hpp"
#include "real_eigen.hpp"
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

using over = eigen_call::over;

struct build {
  const char* name;
  const char* how;
  unsigned bits;
  bool runs_here;
  void (*real)(const eigen_call&);
};

std::ostream& operator<<(std::ostream& out, const build& b) { return out << b.name; }

std::vector<build> builds() {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return {{"sse2", "eigen", 128, true, eigen_with_sse2},
          {"avx2", "eigen", 256, avx2, eigen_with_avx2},
          {"avx512f", "eigen:avx512=f", 512, __builtin_cpu_supports("avx512f") != 0,
           eigen_with_avx512f},
          {"avx512dq", "eigen", 512, __builtin_cpu_supports("avx512dq") != 0, eigen_with_avx512dq},
          {"tensor_sse2", "eigen-tensor", 128, true, eigen_with_sse2},
          {"tensor_avx2", "eigen-tensor", 256, avx2, eigen_with_avx2}};
}

class real_eigen : public testing::TestWithParam<build> {
 protected:
  void SetUp() override {
    if (!GetParam().runs_here) GTEST_SKIP() << "this CPU lacks " << GetParam().name;
  }

  static bool is_tensor() { return GetParam().how == std::string_view("eigen-tensor"); }

  static void compare(std::uint64_t rows, std::uint64_t columns, over part, std::uint64_t offset) {
    const std::vector<double> numbers = order_sensitive(rows + columns, rows * columns);
    for (const dtype type : {dtype::f32, dtype::f64}) {
      const array_buffer x = typed(numbers, type, offset);
      const slices cut = part == over::all        ? slices::whole(x.view())
                         : part == over::each_row ? slices{x.view(), rows, columns, 1}
                                                  : slices{x.view(), 1, rows, columns};
      for (const ending op : {ending::sum, ending::mean}) {
        std::vector<double> expected(cut.count());
        GetParam().real({x.view().data, type == dtype::f64, static_cast<long>(rows),
                         static_cast<long>(columns), part, op == ending::mean, is_tensor(),
                         expected.data()});
        choices chosen;
        chosen.op = op;
        chosen.at.set(condition::simd, GetParam().bits).set(condition::offset, offset);
        job work(make_plan(strategy::parse(GetParam().how), type, chosen), cut);
        const std::span<const double> got = work.run();
        for (std::size_t i = 0; i < got.size(); ++i) {
          ASSERT_TRUE(same_bits(got[i], expected[i]))
              << operation(op).name() << " " << i << " of " << rows << "x" << columns << " "
              << name_of(type) << " at offset " << offset;
        }
      }
    }
  }
};

TEST_P(real_eigen, has_the_bits_of_the_model_at_every_length_and_offset) {
  for (std::uint64_t n = 1; n <= 300 && !HasFailure(); ++n) compare(1, n, over::all, n % 17);
  for (const std::uint64_t n : {2049, 4096, 4097, 8192, 8193, 10'000, 100'003}) {
    for (const std::uint64_t offset : {0, 1, 3}) compare(1, n, over::all, offset);
  }
}

TEST_P(real_eigen, has_the_bits_of_the_model_over_an_axis) {
  for (const auto& [rows, columns] : {std::pair{5, 3}, {37, 101}, {3, 20'001}}) {
    compare(rows, columns, over::each_row, 1);
    compare(rows, columns, over::each_column, 1);
  }
}

TEST_P(real_eigen, has_the_bits_of_the_model_on_random_shapes) {
  philox_sequence random(14);
  for (int trial = 0; trial < 30 && !HasFailure(); ++trial) {
    const std::uint64_t rows = 2 + random.below(2U << random.below(7));
    const std::uint64_t columns = 2 + random.below(2U << random.below(9));
    for (const over part : {over::all, over::each_row, over::each_column}) {
      compare(rows, columns, part, random.below(16));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(builds, real_eigen, testing::ValuesIn(builds()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace sumscope::test
