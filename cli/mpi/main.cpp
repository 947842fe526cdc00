#include "base/failure.hpp"
#include "cluster/together.hpp"
#include "cluster_command.hpp"
#include "console.hpp"

namespace sumscope::cli {
namespace {

constexpr program sumscope_mpi{
    "sumscope-mpi", "Exact sums over MPI, whose bits do not depend on the number of ranks",
    R"(Examples:
  mpirun -n 4 sumscope-mpi sum weights.npy
  sumscope-mpi sum --help

Exit status: 0 done, 2 bad usage or input on any rank.)"};

exit_status run(int argc, const char* const* argv) {
  console terminal;
  try {
    const mpi::group ranks(MPI_COMM_WORLD);
    try {
      const command commands[] = {cluster_sum_command(ranks, terminal)};
      invocation asked;
      cluster::on_every_rank(ranks, [&] { asked = parse(commands, argc, argv, sumscope_mpi); });
      cluster::require_alike(ranks, asked.reply, "was given another command than rank 0");
      if (asked.chosen != nullptr) return asked.chosen->run(terminal);
      cluster::on_every_rank(ranks, [&] {
        if (ranks.rank == 0) terminal.print(asked.reply);
      });
      return exit_status::done;
    } catch (const cluster::common_error& failure) {
      if (ranks.rank == 0) terminal.complain(failure.what());
    }
  } catch (const cancelled&) {
    return exit_status::interrupted;
  } catch (const std::exception& failure) {
    // The other ranks know nothing of this failure, and would wait for ever.
    terminal.complain(message_for(failure));
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(exit_status::bad_input));
  }
  return exit_status::bad_input;
}

}  // namespace
}  // namespace sumscope::cli

int main(int argc, char** argv) {
  // The console has a thread of its own, which never calls MPI. After a signal it ends the process
  // when it is destroyed, so an interrupted rank does not wait for the others in MPI_Finalize.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const auto status = sumscope::cli::run(argc, argv);
  MPI_Finalize();
  return static_cast<int>(status);
}
