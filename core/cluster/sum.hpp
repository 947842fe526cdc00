// The exact sum of an input that the ranks of an MPI job read between them.
#pragma once

#include "mpi/group.hpp"
#include "os/output_file.hpp"
#include "study/results.hpp"

namespace sumscope::cluster {

using namespace study;

struct cluster_question {
  choices chosen;  ///< only `op` and `round_to`
  /// Whether to sum in floating point too: `fixed` on each rank, and then MPI_Allreduce.
  bool compare = false;
};

/// Wall-clock seconds for all the arrays, on the slowest rank.
struct cluster_time {
  double local = 0;      ///< summing values that have been read; one run
  double allreduce = 0;  ///< the median of several runs
};

struct cluster_array {
  std::optional<std::uint64_t> sole_reader;  ///< the rank, unless each read a piece

  struct outcome {
    double value;
    deviation error;
  };
  std::optional<outcome> floating_point;
};

struct cluster_report {
  int ranks = 1;
  data_report exact;                  ///< one result for each input
  std::vector<cluster_array> arrays;  ///< indexed as `exact.inputs`

  struct prices {
    cluster_time exact;
    cluster_time floating_point;
  };
  std::optional<prices> price;
};

/// Every rank calls this, and rank 0 gets the arrays. Bad input on any rank is a `common_error`.
cluster_report sum_on_cluster(const io::request& wanted, const cluster_question& asked,
                              const mpi::group& ranks, progress& monitor);

void write_cluster_json(const cluster_report& done, const byte_sink& sink);

}  // namespace sumscope::cluster
