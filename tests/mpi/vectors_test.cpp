#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cfenv>
#include <string>

#include <sumscope/mpi.hpp>

#include "mpi/cases.hpp"

namespace sumscope::test {
namespace {

enum class dealing : std::uint8_t { in_turn, all_to_last };

/// This rank's rows of `x`, each repeated up to `length` elements.
template <class T, class Result>
std::vector<T> my_vectors(const hard_matrix<T, Result>& x, std::size_t length, dealing how) {
  const std::size_t period = x.sums.size();
  std::vector<T> mine;
  for (std::size_t row = 0; row < x.terms.size() / period; ++row) {
    const int owner =
        how == dealing::in_turn ? static_cast<int>(row) % rank_count() : rank_count() - 1;
    if (owner != my_rank()) continue;
    for (std::size_t i = 0; i < length; ++i) mine.push_back(x.terms[row * period + i % period]);
  }
  return mine;
}

void expect_reference(std::size_t rows, std::size_t length, dealing how = dealing::in_turn) {
  for_each_pair([&]<class T, class Result>(T, Result) {
    const hard_matrix<T, Result> x(rows + length, rows, rows > 100 ? 7 : 101);
    std::vector<T> mine = my_vectors(x, length, how);
    std::vector<Result> found(length, from_bits<Result>(1));
    std::span<Result> result = found;
    if constexpr (std::is_same_v<T, Result>) {
      if (my_rank() % 2 == 1 && !mine.empty()) result = std::span(mine).last(length);
    }
    mpi::exact_allreduce(mine, result, MPI_COMM_WORLD);
    EXPECT_EQ(first_wrong<Result>(result, x.sums), -1)
        << sizeof(T) << " to " << sizeof(Result) << " bytes, " << rows << " x " << length;
  });
}

TEST(vectors, one_on_each_rank) {
  for (const std::size_t length : {0, 1, 8, 1001}) expect_reference(rank_count(), length);
}

TEST(vectors, the_same_five_on_any_number_of_ranks) {
  expect_reference(5, 3);
  expect_reference(5, 777);
  expect_reference(5, 777, dealing::all_to_last);
}

TEST(vectors, longer_than_a_round) { expect_reference(4, 524'193); }

TEST(vectors, very_many) { expect_reference(1900, 300); }

TEST(vectors, none_sum_to_plus_zero) { expect_reference(0, 300); }

TEST(vectors, the_rounding_mode_changes_nothing_and_is_kept) {
  const hard_matrix<float, float> x(1, 5, 500);
  const std::vector<float> mine = my_vectors(x, 500, dealing::in_turn);
  std::vector<float> found(500);
  std::fesetround(FE_DOWNWARD);
  mpi::exact_allreduce(mine, found, MPI_COMM_WORLD);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_DOWNWARD);
  EXPECT_EQ(first_wrong<float>(found, x.sums), -1);
}

template <class T>
void expect_refusal(std::span<const T> vectors, std::span<T> result, const std::string& words) {
  const std::vector<T> before(result.begin(), result.end());
  std::string message;
  try {
    mpi::exact_allreduce(vectors, result, MPI_COMM_WORLD);
  } catch (const std::invalid_argument& fault) {
    message = fault.what();
  }
  EXPECT_NE(message.find(words), std::string::npos) << message;
  EXPECT_TRUE(std::ranges::equal(result, before));
}

TEST(vectors, one_ranks_mistake_is_an_error_on_all) {
  const bool at_fault = my_rank() == rank_count() - 1;
  const std::string last = std::to_string(rank_count() - 1);
  std::vector<float> storage(200, 1);
  const std::span all(storage);
  expect_refusal<float>(all.first(at_fault ? 51 : 50), all.last(50), "input of rank " + last);
  expect_refusal<float>(all.first(100), all.subspan(at_fault ? 25 : 50, 50),
                        "result of rank " + last);
  if (rank_count() > 1) {
    for (const std::size_t other : {0, 49}) {
      const std::size_t length = at_fault ? other : 50;
      expect_refusal<float>(all.first(length), all.last(length),
                            "lengths differ, from " + std::to_string(other) + " to 50");
    }
    std::vector<double> doubles(50, 1);
    if (at_fault) expect_refusal<double>(doubles, doubles, "types differ");
    if (!at_fault) expect_refusal<float>(all.first(50), all.first(50), "types differ");
  }
  expect_reference(2, 50);
}

/// A long array that costs little memory: one buffer mapped over and over, and then a real tail.
class folded_array {
 public:
  static constexpr std::size_t period = std::size_t{1} << 24;
  static constexpr std::size_t folded = std::size_t{1} << 31;
  static constexpr std::size_t length = folded + 1'000'003;

  folded_array()
      : start_(static_cast<f16*>(mmap(nullptr, 2 * length, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    const int buffer = memfd_create("folded", 0);
    EXPECT_EQ(ftruncate(buffer, 2 * period), 0);
    for (std::size_t first = 0; first < folded; first += period) {
      EXPECT_NE(mmap(start_ + first, 2 * period, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, buffer, 0),
                MAP_FAILED);
    }
    close(buffer);
  }
  folded_array(const folded_array&) = delete;
  folded_array& operator=(const folded_array&) = delete;
  ~folded_array() { munmap(start_, 2 * length); }

  std::span<f16> all() const { return {start_, length}; }

 private:
  f16* start_;
};

TEST(long_vectors, have_more_elements_than_an_int_counts) {
  const folded_array terms;
  const folded_array sums;
  const auto tail = terms.all().subspan(folded_array::folded);
  std::ranges::fill(terms.all().first(folded_array::period), convert<f16>(1.0));
  for (std::size_t i = 0; i < tail.size(); ++i)
    tail[i] = convert<f16>(static_cast<double>(i % 101));
  mpi::exact_allreduce(terms.all(), sums.all(), MPI_COMM_WORLD);

  std::vector<std::uint64_t> expected(101);
  for (int i = 0; i < 101; ++i) expected[i] = to_bits(i * rank_count(), dtype::f16);
  EXPECT_EQ(first_wrong<f16>(sums.all().first(folded_array::period), {expected[1]}), -1);
  EXPECT_EQ(first_wrong<f16>(sums.all().subspan(folded_array::folded), expected), -1);
}

}  // namespace
}  // namespace sumscope::test
