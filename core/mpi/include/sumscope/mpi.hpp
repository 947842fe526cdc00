// Exact all-reduces over MPI. Their bits depend on the terms alone: not on the number of ranks, on
// which rank holds which term, or on the MPI library. Every rank gets the same result, under the
// rules of <sumscope/sum.hpp> for zeros, infinities, NaNs and the floating-point environment.
//
// As with MPI's own collectives, every rank of `comm`, an intracommunicator, must make the same
// calls in the same order. If the communicator's error handler returns an error, it is thrown as
// `std::runtime_error`.
#pragma once

#include <mpi.h>

#include <sumscope/sum.hpp>

namespace sumscope::mpi {

/// The true sum of the values of all ranks, rounded once. A rank may have any number, or none.
float exact_sum(std::span<const float> x, MPI_Comm comm, sum_options options = {});
double exact_sum(std::span<const double> x, MPI_Comm comm, sum_options options = {});
float exact_sum(std::span<const f16> x, MPI_Comm comm, sum_options options = {});
float exact_sum(std::span<const bf16> x, MPI_Comm comm, sum_options options = {});

/// The accumulators of all ranks, merged.
exact_accumulator exact_allreduce(const exact_accumulator& mine, MPI_Comm comm);

/// Element by element: result[i] is the true sum of element i of every vector on every rank,
/// rounded once.
///
/// `vectors` holds this rank's vectors one after another, each as long as `result`. That is usually
/// one, but a rank may have any number, or none. `result` may be one of them, and must not overlap
/// them otherwise. Working memory does not grow with the length.
///
/// If the ranks' lengths or types differ, or one rank's arguments are wrong, every rank throws
/// `std::invalid_argument`. If one cannot get its working memory, every rank throws
/// `std::bad_alloc`. In both cases nothing has been written, and `comm` can still be used.
void exact_allreduce(std::span<const float> vectors, std::span<float> result, MPI_Comm comm);
void exact_allreduce(std::span<const double> vectors, std::span<double> result, MPI_Comm comm);
void exact_allreduce(std::span<const f16> vectors, std::span<f16> result, MPI_Comm comm);
void exact_allreduce(std::span<const f16> vectors, std::span<float> result, MPI_Comm comm);
void exact_allreduce(std::span<const bf16> vectors, std::span<bf16> result, MPI_Comm comm);
void exact_allreduce(std::span<const bf16> vectors, std::span<float> result, MPI_Comm comm);

}  // namespace sumscope::mpi
