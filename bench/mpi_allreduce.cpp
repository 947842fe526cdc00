// The element-wise exact all-reduce beside MPI_Allreduce, on one vector a rank.
// Usage: mpirun -n RANKS sumscope-bench-mpi
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include <sumscope/mpi.hpp>

#include "base/number_text.hpp"
#include "io/generator.hpp"

namespace sumscope {
namespace {

template <class F>
double slowest_seconds(const F& reduce) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  reduce();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

template <element T>
void measure(const char* family, int length, int rank) {
  // MPI has no 16-bit floats, so their peer is the f32 all-reduce that would be used instead.
  using peer = accumulator_of<T>;
  const std::string spec = fmt::format("{},n={},seed={}", family, length, rank);
  array_buffer terms = io::generate(spec, dtype_of<T>);
  array_buffer peer_terms = io::generate(spec, dtype_of<peer>);
  std::vector<T> result(length);
  std::vector<peer> peer_result(length);
  const auto exact_run = [&] {
    mpi::exact_allreduce(std::span<const T>(terms.as<T>(), length), std::span(result),
                         MPI_COMM_WORLD);
  };
  const auto peer_run = [&] {
    MPI_Allreduce(peer_terms.data(), peer_result.data(), length,
                  sizeof(peer) == 8 ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  double exact = 1e9;
  double other = 1e9;
  for (int round = 0; round < std::clamp(20'000'000 / length, 15, 200); ++round) {
    exact = std::min(exact, slowest_seconds(exact_run));
    other = std::min(other, slowest_seconds(peer_run));
  }
  if (rank != 0) return;
  fmt::print("{:<5}{:<8}{:>10}{:>12.1f}{:>20.1f}{:>8.2f}\n", name_of(dtype_of<T>), family, length,
             exact * 1e6, other * 1e6, exact / other);
}

}  // namespace
}  // namespace sumscope

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) fmt::print("type data        length  exact (us)  MPI_Allreduce (us)   ratio\n");
  for (const int length : {1'000, 100'000, 10'000'000}) {
    sumscope::measure<sumscope::bf16>("normal", length, rank);
    sumscope::measure<float>("normal", length, rank);
    sumscope::measure<double>("normal", length, rank);
  }
  sumscope::measure<float>("wide", 100'000, rank);
  MPI_Finalize();
}
