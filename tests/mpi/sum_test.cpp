#include <gtest/gtest.h>

#include <sumscope/mpi.hpp>

#include "mpi/cases.hpp"
#include "number/values.hpp"
#include "support/bits.hpp"

namespace sumscope::test {
namespace {

TEST(sum, equals_the_reference_however_the_terms_are_dealt) {
  philox_sequence random(1);
  for (const dtype type : all_dtypes) {
    for (const std::size_t count : {0, 1, 2, 3, 3, 5, 5, 5, 8, 8, 8, 8, 40, 40, 40, 9000, 9000}) {
      array_buffer all = typed(hard_terms(random, count, type), type);
      const int receivers = 1 + static_cast<int>(random.below(rank_count()));
      with_type(type, [&]<class T>(T) {
        std::vector<T> mine;
        for (std::size_t i = 0; i < count; ++i) {
          if (rank_count() - 1 - static_cast<int>(random.below(receivers)) == my_rank())
            mine.push_back(all.as<T>()[i]);
        }
        EXPECT_EQ(bits_of(mpi::exact_sum(mine, MPI_COMM_WORLD)),
                  expected_bits(all.view(), default_accumulator(type)))
            << name_of(type) << ", " << count << " terms";
      });
    }
  }
}

TEST(sum, special_values_meet_across_ranks) {
  const auto sum_of_ends = [](double first, double last) {
    std::vector<double> mine;
    if (my_rank() == 0) mine.push_back(first);
    if (my_rank() == rank_count() - 1) mine.push_back(last);
    return mpi::exact_sum(mine, MPI_COMM_WORLD);
  };
  const auto nan = from_bits<double>(0x7ff8000000000000);
  EXPECT_TRUE(same_bits(sum_of_ends(-0.0, -0.0), -0.0));
  EXPECT_TRUE(same_bits(sum_of_ends(-0.0, 0.0), 0.0));
  EXPECT_TRUE(same_bits(sum_of_ends(-1, 1), 0.0));
  EXPECT_TRUE(same_bits(sum_of_ends(1, -infinity), -infinity));
  EXPECT_TRUE(same_bits(sum_of_ends(infinity, infinity), infinity));
  EXPECT_TRUE(same_bits(sum_of_ends(infinity, -infinity), nan));
  EXPECT_TRUE(same_bits(sum_of_ends(1, from_bits<double>(0xfff0000000000123)), nan));
}

TEST(sum, takes_threads_and_any_communicator) {
  MPI_Comm alternate = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() % 2, 0, &alternate);
  const int members = (rank_count() + 1 - my_rank() % 2) / 2;
  const std::vector<double> mine(300'000, 0.5);
  EXPECT_TRUE(same_bits(mpi::exact_sum(mine, alternate, {.threads = 2}), 150'000.0 * members));
  MPI_Comm_free(&alternate);
}

TEST(sum, accumulators_merge_to_the_bytes_of_one) {
  philox_sequence random(2);
  exact_accumulator whole;
  exact_accumulator mine;
  for (const double term : spread(random, 500, -1074, 1023)) {
    whole.add(term);
    if (static_cast<int>(random.below(rank_count())) == my_rank()) mine.add(term);
  }
  EXPECT_EQ(mpi::exact_allreduce(mine, MPI_COMM_WORLD).serialize(), whole.serialize());
}

}  // namespace
}  // namespace sumscope::test
