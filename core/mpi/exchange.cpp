// The vectors pass in rounds, so that memory is bounded and every count fits an int. In a round,
// rank r owns the r-th slice of the round's elements.
#include <algorithm>
#include <memory>
#include <vector>

#include "mpi/column_kernel.hpp"
#include "mpi/vectors.hpp"
#include "number/pieces.hpp"

namespace sumscope::mpi {
namespace {

// What a rank receives in a round should stay in the cache until it is summed, but among many ranks
// that would leave messages too short to repay their latency.
constexpr std::uint64_t cached_bytes = 1 << 20;
constexpr std::uint64_t min_message_bytes = 64 << 10;
constexpr std::uint64_t max_bytes = 16 << 20;

// From about here up, merging a long accumulator for each element costs less than sending its
// terms.
constexpr std::uint64_t max_rows_to_send = 256;

/// The elements that a rank owns in a full round.
std::uint64_t slice_length(const vector_sum& job, const group& ranks, std::uint64_t max_rows) {
  const std::uint64_t size = size_of(job.terms.type);
  const std::uint64_t round_bytes =
      std::clamp(min_message_bytes * ranks.size, cached_bytes, max_bytes);
  std::uint64_t length = round_bytes / (max_rows * ranks.size * size);
  // Rows that lie an odd number of cache lines apart do not compete for one set of the cache.
  const std::uint64_t line = 64 / size;
  if (length >= line) length = ((length / line - 1) | 1) * line;
  return std::min(length, divide_up(job.length, ranks.size));
}

/// Where each rank's part of a buffer lies, in bytes.
struct parts {
  std::vector<int> sizes;
  std::vector<int> starts;

  void resize(int ranks) {
    sizes.resize(ranks);
    starts.resize(ranks);
  }

  template <class F>
  void lay_out(const F& size_for) {
    int start = 0;
    for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
      starts[rank] = start;
      sizes[rank] = static_cast<int>(size_for(rank));
      start += sizes[rank];
    }
  }
};

class exchange {
 public:
  exchange(const vector_sum& job, const group& ranks, std::uint64_t max_rows)
      : job_(job), ranks_(ranks), slice_(slice_length(job, ranks, max_rows)) {
    allocate_together(ranks, [&] {
      const std::uint64_t row_bytes = slice_ * ranks.size * size_of(job.terms.type);
      received_ = std::make_unique_for_overwrite<std::byte[]>(max_rows * row_bytes);
      if (job.rows() > 1)
        packed_ = std::make_unique_for_overwrite<std::byte[]>(job.rows() * row_bytes);
      rows_.resize(ranks.size);
      for (parts* each : {&outgoing_, &incoming_, &results_}) each->resize(ranks.size);
    });
    const std::uint64_t rows = job.rows();
    check(MPI_Allgather(&rows, 1, MPI_UINT64_T, rows_.data(), 1, MPI_UINT64_T, ranks.comm));
    for (const std::uint64_t count : rows_) all_rows_ += count;
  }

  void run() {
    const std::uint64_t full = slice_ * ranks_.size;
    for (std::uint64_t first = 0; first < job_.length; first += full) {
      run_round(first, std::min(full, job_.length - first));
    }
  }

 private:
  void run_round(std::uint64_t first, std::uint64_t length) {
    const std::size_t size = size_of(job_.terms.type);
    const auto owned = [&](std::uint64_t rank) {
      return piece_start(length, ranks_.size, rank + 1) - piece_start(length, ranks_.size, rank);
    };
    const std::uint64_t mine = owned(ranks_.rank);
    outgoing_.lay_out([&](std::size_t rank) { return job_.rows() * owned(rank) * size; });
    incoming_.lay_out([&](std::size_t rank) { return rows_[rank] * mine * size; });
    results_.lay_out([&](std::size_t rank) { return owned(rank) * size_of(job_.result_type); });

    check(MPI_Alltoallv(terms_by_owner(first, length), outgoing_.sizes.data(),
                        outgoing_.starts.data(), MPI_BYTE, received_.get(), incoming_.sizes.data(),
                        incoming_.starts.data(), MPI_BYTE, ranks_.comm));
    // The round's terms have all left, so a result in place overwrites none that is still needed.
    std::byte* result = static_cast<std::byte*>(job_.result) + first * size_of(job_.result_type);
    sum_columns({received_.get(), job_.terms.type, all_rows_, mine}, job_.result_type,
                result + results_.starts[ranks_.rank]);
    check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, result, results_.sizes.data(),
                         results_.starts.data(), MPI_BYTE, ranks_.comm));
  }

  const void* terms_by_owner(std::uint64_t first, std::uint64_t length) {
    if (job_.rows() == 0) return &all_rows_;  // MPI wants an address even for nothing.
    if (job_.rows() == 1) return job_.terms.part(first, length).data;
    std::byte* next = packed_.get();
    for (int rank = 0; rank < ranks_.size; ++rank) {
      const std::uint64_t from = piece_start(length, ranks_.size, rank);
      const std::uint64_t count = piece_start(length, ranks_.size, rank + 1) - from;
      for (std::uint64_t row = 0; row < job_.rows(); ++row) {
        const values part = job_.terms.part(row * job_.length + first + from, count);
        std::memcpy(next, part.data, part.bytes());
        next += part.bytes();
      }
    }
    return packed_.get();
  }

  const vector_sum& job_;
  const group& ranks_;
  std::uint64_t slice_;
  std::vector<std::uint64_t> rows_;  // of each rank
  std::uint64_t all_rows_ = 0;
  std::unique_ptr<std::byte[]> received_;
  std::unique_ptr<std::byte[]> packed_;
  parts outgoing_;
  parts incoming_;
  parts results_;
};

}  // namespace

bool suits_exchange(const vector_sum& job, const group& ranks, std::uint64_t max_rows) {
  // With an element or less for each rank, a message to every rank is mostly latency.
  return max_rows != 0 && max_rows <= max_rows_to_send && slice_length(job, ranks, max_rows) > 1;
}

void sum_by_exchange(const vector_sum& job, const group& ranks, std::uint64_t max_rows) {
  exchange(job, ranks, max_rows).run();
}

}  // namespace sumscope::mpi
