#include "cluster/together.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/failure.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"

namespace sumscope::cluster {
namespace {

using mpi::check;

/// The lowest rank for which `holds`, or the number of ranks.
int lowest_where(const mpi::group& ranks, bool holds) {
  int lowest = holds ? ranks.rank : ranks.size;
  check(MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, ranks.comm));
  return lowest;
}

int count_where(const mpi::group& ranks, bool holds) {
  int count = holds ? 1 : 0;
  check(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, ranks.comm));
  return count;
}

std::optional<std::string> failure_of(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    return message_for(failure);
  }
}

}  // namespace

std::string broadcast(const mpi::group& ranks, std::string text, int from) {
  std::uint64_t size = text.size();
  check(MPI_Bcast(&size, 1, MPI_UINT64_T, from, ranks.comm));
  text.resize(size);
  constexpr std::uint64_t most = 1 << 30;
  for (std::uint64_t sent = 0; sent < size; sent += most) {
    check(MPI_Bcast(text.data() + sent, static_cast<int>(std::min(most, size - sent)), MPI_BYTE,
                    from, ranks.comm));
  }
  return text;
}

void on_every_rank(const mpi::group& ranks, const std::function<void()>& step) {
  const std::optional<std::string> failure = failure_of(step);
  const int first = lowest_where(ranks, failure.has_value());
  if (first == ranks.size) return;
  const std::string message = broadcast(ranks, failure.value_or(""), first);
  if (count_where(ranks, failure == message) == ranks.size) throw common_error(message);
  const int failed = count_where(ranks, failure.has_value());
  throw common_error(
      fmt::format("rank {}: {} ({} of {} ranks failed)", first, message, failed, ranks.size));
}

void require_alike(const mpi::group& ranks, const std::string& text, const std::string& fault) {
  const int first = lowest_where(ranks, broadcast(ranks, text) != text);
  if (first != ranks.size) throw common_error(fmt::format("rank {} {}", first, fault));
}

std::vector<std::string> collect_notes(const mpi::group& ranks,
                                       const std::vector<std::string>& mine) {
  constexpr int max_ranks_shown = 4;
  std::vector<std::string> notes;
  bool waiting = !mine.empty();
  for (int shown = 0; shown < max_ranks_shown; ++shown) {
    const int next = lowest_where(ranks, waiting);
    if (next == ranks.size) return notes;
    const std::string lines = broadcast(ranks, fmt::format("{}", fmt::join(mine, "\n")), next);
    for (const std::string_view line : split(lines, '\n')) {
      notes.push_back(fmt::format("in the share of rank {}: {}", next, line));
    }
    waiting = waiting && next != ranks.rank;
  }
  if (const int others = count_where(ranks, waiting); others != 0) {
    notes.push_back(fmt::format("{} more of the ranks had notes on their shares", others));
  }
  return notes;
}

}  // namespace sumscope::cluster
