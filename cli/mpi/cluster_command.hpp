#pragma once

#include "console.hpp"
#include "mpi/group.hpp"
#include "parser.hpp"

namespace sumscope::cli {

/// Every rank runs it, and rank 0 prints. The arguments must outlive it.
command cluster_sum_command(const mpi::group& ranks, console& terminal);

}  // namespace sumscope::cli
