#include "mpi/column_kernel.hpp"

#include <gtest/gtest.h>

#include "mpi/cases.hpp"

namespace sumscope::test {
namespace {

constexpr std::size_t columns = 2003;

TEST(column_kernel, equals_the_reference_at_every_width) {
  for_each_pair([]<class T, class Result>(T, Result) {
    for (const std::size_t rows : {1, 2, 3, 4, 9}) {
      const hard_matrix<T, Result> x(rows, rows, columns);
      for (const unsigned simd : simd_widths()) {
        std::vector<Result> found(columns);
        mpi::sum_columns({x.terms.data(), dtype_of<T>, rows, columns}, dtype_of<Result>,
                         found.data(), simd);
        EXPECT_EQ(first_wrong<Result>(found, x.sums), -1)
            << sizeof(T) << " bytes, " << rows << " rows, simd " << simd;
      }
    }
  });
}

template <element T>
void expect_every_value_unchanged() {
  constexpr format f = format_of(dtype_of<T>);
  std::vector<T> all;
  std::vector<std::uint64_t> expected;
  for (std::uint64_t bits = 0; bits < 65536; ++bits) {
    all.push_back(from_bits<T>(bits));
    expected.push_back(is_nan(bits, f) ? f.nan() : bits);
  }
  for (const unsigned simd : simd_widths()) {
    std::vector<T> found(all.size());
    mpi::sum_columns({all.data(), dtype_of<T>, 1, all.size()}, dtype_of<T>, found.data(), simd);
    EXPECT_EQ(first_wrong<T>(found, expected), -1) << "simd " << simd;
  }
}

TEST(column_kernel, one_16_bit_term_is_its_own_sum) {
  expect_every_value_unchanged<f16>();
  expect_every_value_unchanged<bf16>();
}

}  // namespace
}  // namespace sumscope::test
