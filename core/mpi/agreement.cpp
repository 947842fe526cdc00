// A rank that threw alone would leave the others waiting, so all learn of every rank's arguments.
#include <string>

#include "mpi/vectors.hpp"

namespace sumscope::mpi {
namespace {

bool overlaps_badly(const vector_sum& job) {
  const auto terms = reinterpret_cast<std::uintptr_t>(job.terms.data);
  const auto result = reinterpret_cast<std::uintptr_t>(job.result);
  const std::uint64_t bytes = job.length * size_of(job.result_type);
  if (job.rows() == 0 || result >= terms + job.terms.bytes() || terms >= result + bytes)
    return false;
  return job.result_type != job.terms.type || result < terms || (result - terms) % bytes != 0;
}

/// One all-reduce with MPI_MAX finds the greatest of each, and by negation the least.
struct findings {
  std::int64_t types;
  std::int64_t minus_types;
  std::int64_t length;
  std::int64_t minus_length;
  std::int64_t rows;
  std::int64_t ragged_rank;  ///< or −1
  std::int64_t overlapping_rank;
};

[[noreturn]] void refuse(const std::string& fault) {
  throw std::invalid_argument("sumscope::mpi::exact_allreduce: " + fault);
}

}  // namespace

std::uint64_t agree_on(const vector_sum& job, const group& ranks) {
  const int types = static_cast<int>(job.terms.type) << 8 | static_cast<int>(job.result_type);
  const auto length = static_cast<std::int64_t>(job.length);
  findings all{types,
               -types,
               length,
               -length,
               static_cast<std::int64_t>(job.rows()),
               job.rows() * job.length != job.terms.count ? ranks.rank : -1,
               overlaps_badly(job) ? ranks.rank : -1};
  check(MPI_Allreduce(MPI_IN_PLACE, &all, sizeof all / sizeof(std::int64_t), MPI_INT64_T, MPI_MAX,
                      ranks.comm));
  if (all.types != -all.minus_types) refuse("the ranks' element types differ");
  if (all.length != -all.minus_length) {
    refuse("the ranks' lengths differ, from " + std::to_string(-all.minus_length) + " to " +
           std::to_string(all.length));
  }
  if (all.ragged_rank >= 0) {
    refuse("the input of rank " + std::to_string(all.ragged_rank) +
           " is not a whole number of vectors of length " + std::to_string(length));
  }
  if (all.overlapping_rank >= 0) {
    refuse("the result of rank " + std::to_string(all.overlapping_rank) +
           " overlaps its input without being one of its vectors");
  }
  return static_cast<std::uint64_t>(all.rows);
}

}  // namespace sumscope::mpi
