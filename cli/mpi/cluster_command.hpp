#pragma once

#include "command.hpp"
#include "mpi/group.hpp"

namespace sumscope::cli {

/// Every rank runs it, and rank 0 prints. `ranks` must outlive it.
command cluster_sum_command(const mpi::group& ranks);

}  // namespace sumscope::cli
