#include <algorithm>
#include <cmath>

#include "study/advise/steps.hpp"

namespace sumscope::study {
namespace {

// Samples taken in one process can agree closely and still miss what differs between processes,
// such as where the memory lies. Over six processes on a million values, whose samples had a noise
// of about 5%, `fixed` took from 0.87 to 1.16 times as long as `simd`, and `exact` from 1.01
// to 1.45.
constexpr double min_cpu_gap = 0.25;
constexpr double min_gpu_gap = 0.05;
// A disturbance only ever adds time. On a busy machine it spread one kernel's samples by ±128%,
// which must not make that a match for one twelve times as fast.
constexpr double max_noise = 0.2;

// The lesser is the stronger.
auto strength(const candidate& c) {
  const condition_set depends = c.what().how.info().depends_on;
  return std::tuple(depends.contains(condition::run), depends.members().size(), !c.never_rounds(),
                    -static_cast<int>(c.basis), !c.calls_library,
                    !c.what().how.info().obeys.contains(condition::threads), c.worst.size);
}

std::optional<speed> ranking_time(const candidate& c, target where) {
  if (where != target::both || !c.cpu || !c.gpu)
    return where == target::gpu || !c.cpu ? c.gpu : c.cpu;
  // The geometric mean, so that a ratio counts the same on either device.
  const double ns = std::sqrt(c.cpu->ns * c.gpu->ns);
  return speed{ns, ns * (c.cpu->noise / c.cpu->ns + c.gpu->noise / c.gpu->ns) / 2};
}

// Whether their times, which both must have, differ by less than their noise.
bool is_tie(const candidate& one, const candidate& other, target where) {
  const speed a = *ranking_time(one, where);
  const speed b = *ranking_time(other, where);
  const double min_gap = where != target::gpu && one.cpu ? min_cpu_gap : min_gpu_gap;
  const double noise = std::min(a.noise, max_noise * a.ns) + std::min(b.noise, max_noise * b.ns);
  return std::abs(a.ns - b.ns) <= std::max(noise, min_gap * std::min(a.ns, b.ns));
}

// As in the ranking, a tie is with the fastest, which the best need not be.
std::optional<double> slowdown_of(const candidate& c, const advice& a, target where) {
  if (!a.by_speed || !c.qualifies || !c.is_timed() || &c == a.best()) return std::nullopt;
  const double ns = ranking_time(c, where)->ns;
  const double best = ranking_time(*a.best(), where)->ns;
  const auto ties_with = [&](const candidate& other) {
    return !other.qualifies || !other.is_timed() || ranking_time(other, where)->ns > ns ||
           is_tie(other, c, where);
  };
  if (ns < best || std::ranges::all_of(a.candidates, ties_with)) return std::nullopt;
  return ns / best;
}

}  // namespace

void rank_candidates(advice& into, bool informative, target where) {
  std::vector<candidate>& all = into.candidates;
  const auto ns_of = [&](const candidate& c) {
    const std::optional<speed> time = ranking_time(c, where);
    return time ? time->ns : std::numeric_limits<double>::infinity();
  };
  std::ranges::stable_sort(all, {},
                           [&](const candidate& c) { return std::pair(!c.qualifies, ns_of(c)); });
  const auto end = std::ranges::find(all, false, &candidate::qualifies);
  into.by_speed = informative && end != all.begin() && ranking_time(all[0], where);

  // Each place goes to the strongest of those that tie with the fastest one left. Those with no
  // time come last, and all tie.
  for (auto place = all.begin(); place != end; ++place) {
    const std::optional<speed> fastest = into.by_speed ? ranking_time(*place, where) : std::nullopt;
    auto winner = place;
    for (auto other = place + 1; other != end; ++other) {
      const bool ties = !fastest || (ranking_time(*other, where) && is_tie(*place, *other, where));
      if (ties && strength(*other) < strength(*winner)) winner = other;
    }
    std::rotate(place, winner, winner + 1);
  }
  for (candidate& c : all) {
    c.rival = !into.by_speed || !ranking_time(c, where) || ns_of(c) < ns_of(all[0]);
    c.slowdown = slowdown_of(c, into, where);
  }
}

}  // namespace sumscope::study
