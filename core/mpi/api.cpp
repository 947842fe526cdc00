// The installed interface, over run-time types.
#include <sumscope/mpi.hpp>

#include "mpi/merge.hpp"
#include "mpi/vectors.hpp"
#include "sum/exact.hpp"
#include "sum/serialize.hpp"
#include "sum/threads.hpp"

namespace sumscope::mpi {
namespace {

template <element T>
accumulator_of<T> sum_of(std::span<const T> x, MPI_Comm comm, sum_options options) {
  long_accumulator total;
  try {
    exact_add(total, values::of(x), {.threads = allowed_threads(options.threads)});
  } catch (const std::exception&) {
    // The other ranks are waiting, and one thread cannot fail.
    total.clear();
    exact_add(total, values::of(x));
  }
  // Every digit travels, so that ranks may even hold different types.
  merge_across({&total, 1}, group(comm));
  return from_bits<accumulator_of<T>>(total.round(dtype_of<accumulator_of<T>>));
}

template <element T, element Result>
void sum_vectors(std::span<const T> vectors, std::span<Result> result, MPI_Comm comm) {
  const vector_sum job{values::of(vectors), result.data(), dtype_of<Result>, result.size()};
  const group ranks(comm);
  const std::uint64_t max_rows = agree_on(job, ranks);
  if (suits_exchange(job, ranks, max_rows)) {
    sum_by_exchange(job, ranks, max_rows);
  } else {
    sum_by_merging(job, ranks);
  }
}

}  // namespace

float exact_sum(std::span<const float> x, MPI_Comm comm, sum_options options) {
  return sum_of(x, comm, options);
}
double exact_sum(std::span<const double> x, MPI_Comm comm, sum_options options) {
  return sum_of(x, comm, options);
}
float exact_sum(std::span<const f16> x, MPI_Comm comm, sum_options options) {
  return sum_of(x, comm, options);
}
float exact_sum(std::span<const bf16> x, MPI_Comm comm, sum_options options) {
  return sum_of(x, comm, options);
}

exact_accumulator exact_allreduce(const exact_accumulator& mine, MPI_Comm comm) {
  long_accumulator total = from_bytes(mine.serialize());
  merge_across({&total, 1}, group(comm));
  return exact_accumulator::deserialize(to_bytes(total));
}

void exact_allreduce(std::span<const float> vectors, std::span<float> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}
void exact_allreduce(std::span<const double> vectors, std::span<double> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}
void exact_allreduce(std::span<const f16> vectors, std::span<f16> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}
void exact_allreduce(std::span<const f16> vectors, std::span<float> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}
void exact_allreduce(std::span<const bf16> vectors, std::span<bf16> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}
void exact_allreduce(std::span<const bf16> vectors, std::span<float> result, MPI_Comm comm) {
  sum_vectors(vectors, result, comm);
}

}  // namespace sumscope::mpi
