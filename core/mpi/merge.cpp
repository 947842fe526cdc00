#include "mpi/merge.hpp"

#include <algorithm>
#include <cstdlib>

namespace sumscope::mpi {
namespace {

// A total travels as its count, its flags and its signed digits, in 64-bit words that add. A digit
// is below 2^32 and there are fewer than 2^31 ranks, so no carry need move on the way. For the same
// reason half a word can count the ranks that have one flag.
constexpr int header_words = 3;
constexpr int flag_count = 4;
static_assert((seen::not_finite | seen::not_minus_zero) == (1U << flag_count) - 1);

constexpr std::size_t message_words = 4096;

void pack(const long_accumulator& total, digit_window window, std::uint64_t* words) {
  words[0] = total.count();
  words[1] = words[2] = 0;
  for (int flag = 0; flag < flag_count; ++flag) {
    words[1 + flag / 2] |= std::uint64_t{total.flags() >> flag & 1} << (flag % 2 * digit_bits);
  }
  const long_accumulator::magnitude finite = total.finite_total();
  for (int i = 0; i < window.count; ++i) {
    const limb digit = finite.digits[window.first + i];
    words[header_words + i] = static_cast<std::uint64_t>(finite.negative ? -digit : digit);
  }
}

void unpack(const std::uint64_t* words, digit_window window, long_accumulator& total) {
  total.clear();
  total.note(0, words[0]);
  for (int flag = 0; flag < flag_count; ++flag) {
    if ((words[1 + flag / 2] >> (flag % 2 * digit_bits) & digit_mask) != 0)
      total.note(1U << flag, 0);
  }
  for (int i = 0; i < window.count; ++i) {
    const auto sum = static_cast<limb>(words[header_words + i]);
    total.add_part({sum < 0, static_cast<std::uint64_t>(std::abs(sum)),
                    long_accumulator::base_exponent + (window.first + i) * digit_bits});
  }
}

}  // namespace

digit_window digit_window::of(dtype type) {
  const format f = format_of(type);
  const int first = (f.quantum_exponent() - long_accumulator::base_exponent) / digit_bits;
  const int last = (f.max_exponent() + 64 - long_accumulator::base_exponent) / digit_bits;
  return {first, last - first + 1};
}

void merge_across(std::span<long_accumulator> totals, const group& ranks, digit_window window) {
  const std::size_t each = header_words + window.count;
  std::uint64_t words[message_words];
  while (!totals.empty()) {
    const std::size_t count = std::min(totals.size(), message_words / each);
    for (std::size_t i = 0; i < count; ++i) pack(totals[i], window, words + i * each);
    check(MPI_Allreduce(MPI_IN_PLACE, words, static_cast<int>(count * each), MPI_UINT64_T, MPI_SUM,
                        ranks.comm));
    for (std::size_t i = 0; i < count; ++i) unpack(words + i * each, window, totals[i]);
    totals = totals.subspan(count);
  }
}

}  // namespace sumscope::mpi
