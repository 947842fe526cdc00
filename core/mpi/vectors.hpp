// The element-wise all-reduce: what the ranks settle first, and the two routes that it can take.
#pragma once

#include <new>

#include "mpi/group.hpp"
#include "number/values.hpp"

namespace sumscope::mpi {

/// One rank's arguments.
struct vector_sum {
  values terms;  ///< vectors of `length` elements, one after another
  void* result;
  dtype result_type;
  std::uint64_t length;

  std::uint64_t rows() const { return length == 0 ? 0 : terms.count / length; }
};

/// Returns the most vectors that any rank has. Throws `std::invalid_argument` on every rank unless
/// the arguments of all are sound and agree.
std::uint64_t agree_on(const vector_sum& job, const group& ranks);

/// Whether `sum_by_exchange` can take this job, and is the cheaper route.
bool suits_exchange(const vector_sum& job, const group& ranks, std::uint64_t max_rows);

/// Each rank receives the raw terms of some elements, sums them, and hands the results round. With
/// one vector a rank, that sends as many bytes as a ring all-reduce does.
void sum_by_exchange(const vector_sum& job, const group& ranks, std::uint64_t max_rows);

/// Each rank sums its own vectors, and the totals travel. For very short or very many vectors.
void sum_by_merging(const vector_sum& job, const group& ranks);

/// Runs `allocate`, and throws `std::bad_alloc` on every rank if it does so on any.
template <class F>
void allocate_together(const group& ranks, const F& allocate) {
  int failed = 0;
  try {
    allocate();
  } catch (const std::bad_alloc&) {
    failed = 1;
  }
  check(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, ranks.comm));
  if (failed != 0) throw std::bad_alloc();
}

}  // namespace sumscope::mpi
