// Steps that all ranks take together, so that one rank's failure leaves no other waiting.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "mpi/group.hpp"

namespace sumscope::cluster {

/// Thrown on every rank at once, with the same message, so MPI can still be shut down in order.
class common_error : public error {
 public:
  using error::error;
};

/// Runs `step`, which must not communicate. If it fails on any rank, throws `common_error` with
/// the message of the lowest such rank.
void on_every_rank(const mpi::group& ranks, const std::function<void()>& step);

/// Throws `common_error`, saying `fault` of the lowest rank whose `text` is not that of rank 0.
void require_alike(const mpi::group& ranks, const std::string& text, const std::string& fault);

/// The `text` of rank `from`.
std::string broadcast(const mpi::group& ranks, std::string text, int from = 0);

/// The notes of the lowest ranks that have any, each under its rank, and a count of the others.
std::vector<std::string> collect_notes(const mpi::group& ranks,
                                       const std::vector<std::string>& mine);

}  // namespace sumscope::cluster
