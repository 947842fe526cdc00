#include "study/closeness.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "model/bounds.hpp"
#include "number/pieces.hpp"
#include "number/values.hpp"
#include "study/tolerance.hpp"
#include "sum/gather.hpp"

namespace sumscope::study {
namespace {

// It is the width of a range of sums, compensated ones among them, so it also reaches the truth.
double empirical_tolerance(const slices& x, dtype accumulator, bool shallow, progress& monitor) {
  const tolerances all = find_tolerances(x, {accumulator, accumulator, ending::sum}, monitor);
  for (const tolerance& t : all.found) {
    if (!t.rigorous && t.shallow == shallow) return t.of_adding;
  }
  return infinity;
}

// A mean may be rounded as a sum first, and then multiplied by a rounded reciprocal.
double ending_error(double truth, const arithmetic& types) {
  const double once = half_spacing(truth, types.round_to);
  if (types.end == ending::sum) return once;
  return 6 * std::max(once, half_spacing(truth, types.accumulate));
}

// PyTorch gives each thread a piece of a long sum, and rounds the piece's total to the 16 bits of
// the data. This is the most that those roundings lose on any count of threads, where a piece's
// total is within `bound` of the truth.
double lost_between_threads(values x, double bound) {
  constexpr std::uint64_t grain = 32768;
  const std::uint64_t max_threads = std::min<std::uint64_t>(divide_up(x.count, grain), 256);
  std::map<std::uint64_t, double> total_before{{x.count, 0}};
  for (std::uint64_t threads = 2; threads <= max_threads; ++threads) {
    const std::uint64_t piece = divide_up(x.count, threads);
    for (std::uint64_t first = 0; first < x.count; first += piece) total_before[first] = 0;
  }
  std::uint64_t next = 0;
  double running = 0;
  for (auto& [index, total] : total_before) {
    while (next < index) running += x[next++];
    total = running;
  }
  double most = 0;
  for (std::uint64_t threads = 2; threads <= max_threads; ++threads) {
    const std::uint64_t piece = divide_up(x.count, threads);
    double lost = 0;
    for (std::uint64_t first = 0; first < x.count; first += piece) {
      const double total = total_before[std::min(first + piece, x.count)] - total_before[first];
      lost += half_spacing(std::abs(total) + bound, x.type);
    }
    most = std::max(most, lost);
  }
  return most;
}

}  // namespace

closeness judge_closeness(const slices& x, std::span<const double> found, const arithmetic& types,
                          allowance allowed, progress& monitor) {
  const std::uint64_t height = allowed.shallow ? shallow_height(x.length) : x.length;
  const double divisor = types.end == ending::mean ? static_cast<double>(x.length) : 1;
  // PyTorch splits no slice of several, and casts the data to f32 for a mean.
  const bool narrow_pieces = x.count() == 1 && types.end == ending::sum &&
                             size_of(x.all.type) == 2 && types.round_to == x.all.type;
  // Slow to find, and of no use while the results are correctly rounded.
  std::optional<double> empirical;
  closeness done;
  double worst_excess = 0;
  for_each_slice(x, 0, x.count(), [&](std::uint64_t slice, values terms) {
    monitor.report("comparing", static_cast<double>(slice) / static_cast<double>(x.count()));
    const exact_number truth = true_result(terms, types.end);
    const deviation off = deviation_of(found[slice], truth, types.round_to);
    if (off.correctly_rounded) return;

    double limit = 0;
    double excess = infinity;
    if (off.absolute.finite) {
      double bound = tree_bound(terms, types.accumulate, height);
      if (!allowed.rigorous) {
        if (!empirical) {
          empirical = empirical_tolerance(x, types.accumulate, allowed.shallow, monitor);
        }
        bound = std::min(bound, *empirical);
      }
      if (narrow_pieces) bound += lost_between_threads(terms, bound);
      bound = inflate(bound / divisor, 2);
      const double size =
          std::min(truth.finite->abs().round_up() + bound, std::numeric_limits<double>::max());
      limit = add_up(bound, ending_error(size, types));
      const double gap = off.absolute.finite->abs().round_up();
      if (gap <= limit) return;
      excess = gap / limit;
    }
    const std::uint64_t failing = done.failing + 1;
    if (failing == 1 || excess > worst_excess) {
      done = {0, slice, truth, off.absolute, limit};
      worst_excess = excess;
    }
    done.failing = failing;
  });
  return done;
}

}  // namespace sumscope::study
