#pragma once

#include <mpi.h>

#include <stdexcept>
#include <string>

namespace sumscope::mpi {

/// Throws `std::runtime_error` unless an MPI call succeeded.
inline void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw std::runtime_error("sumscope::mpi: " + std::string(text, length));
}

/// An intracommunicator, and this process's place in it.
struct group {
  explicit group(MPI_Comm ranks) : comm(ranks) {
    int joins_two = 0;
    check(MPI_Comm_test_inter(comm, &joins_two));
    if (joins_two != 0) throw std::invalid_argument("sumscope::mpi: needs an intracommunicator");
    check(MPI_Comm_rank(comm, &rank));
    check(MPI_Comm_size(comm, &size));
  }

  MPI_Comm comm;
  int rank = 0;
  int size = 0;
};

}  // namespace sumscope::mpi
