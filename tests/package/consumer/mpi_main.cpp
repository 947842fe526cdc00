// The example of docs/mpi.md, for three ranks.
#include <sumscope/mpi.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const float terms[] = {1e30F, 1.0F, -1e30F};
  std::vector<float> gradient(1000, terms[rank % 3]);

  const float total = sumscope::mpi::exact_sum(gradient, MPI_COMM_WORLD);
  sumscope::mpi::exact_allreduce(gradient, gradient, MPI_COMM_WORLD);

  sumscope::exact_accumulator losses;
  losses.add(0.5 * rank);
  const double mean = sumscope::mpi::exact_allreduce(losses, MPI_COMM_WORLD).mean<double>();

  MPI_Finalize();
  return total == 1000 && gradient == std::vector<float>(1000, 1) && mean == 0.5 ? 0 : 1;
}
