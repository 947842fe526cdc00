#include <algorithm>
#include <cmath>

#include "strategy/output_orders.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/timing.hpp"

namespace sumscope::study {
namespace {

// Timings this short differ by a fifth from run to run on a busy machine.
constexpr double clearly_faster = 1.3;

bool reproducible(const result& r) {
  condition_set depends = r.what.how.info().depends_on;
  depends.erase(condition::shuffle);
  return depends.empty();
}

bool parallel(const result& r) { return r.what.how.info().obeys.contains(condition::threads); }

// The fastest that passes, except that one which can also use threads wins a close race.
template <class Test>
const result* best_of(const std::vector<const result*>& rows, Test passes) {
  const auto cost = [](const result* r) {
    return r->ns_per_element.value_or(1e9) / (parallel(*r) ? clearly_faster : 1);
  };
  const result* best = nullptr;
  for (const result* r : rows) {
    if (passes(*r) && (best == nullptr || cost(r) < cost(best))) best = r;
  }
  return best;
}

}  // namespace

recommendation recommend(const input_report& input) {
  const diagnosis& d = *input.diagnosed;
  if (input.info.count == 0 || !std::isfinite(input.truth->round_to(d.round_to))) return {};
  std::vector<const result*> rows = input.comparable();
  // A library's order is no promise: it changes with the version.
  std::erase_if(rows, [](const result* r) { return r->what.how.info().library != nullptr; });
  // Nor can anyone call a product that is only simulated.
  std::erase_if(rows, [](const result* r) {
    return (r->what.op.is_matrix() || r->what.how.info().products != nullptr) &&
           !has_cpu_kernel(r->what.how, r->what.op);
  });
  // On a few values the oracle can win the timing, but it is not what anyone should ship.
  const result* exact = best_of(
      rows, [](const result& r) { return r.what.never_rounds() && !r.what.how.info().slow; });
  if (exact == nullptr)
    exact = best_of(rows, [](const result& r) { return r.what.never_rounds(); });
  // Good enough is at least half the bits of the result, with no risk that other data like this
  // overflows.
  const double tolerable = std::ldexp(1.0, format_of(d.round_to).precision / 2);
  const result* fast = best_of(rows, [&](const result& r) {
    // Among a product's entries some cancel by chance, and no other kernel has them right either.
    const slice_error& judged = input.entries ? r.typical.value_or(*r.worst) : *r.worst;
    return !r.what.never_rounds() && reproducible(r) && !judged.error.rank.exceeds(tolerable) &&
           r.worst->error.rank.kind != severity::grade::not_finite &&
           !(d.overflow && d.overflow->beyond_range);
  });

  recommendation found;
  found.none_fits = exact == nullptr && fast == nullptr;
  if (found.none_fits) return found;
  found.yardstick = rows.front() - input.results.data();
  if (exact != nullptr) found.exact = exact - input.results.data();
  if (fast == nullptr) return found;
  const bool saves_time = input.info.count >= min_count_to_compare && exact != nullptr &&
                          fast->ns_per_element && exact->ns_per_element &&
                          *fast->ns_per_element * clearly_faster < *exact->ns_per_element;
  if (saves_time || (exact == nullptr && rows.size() > 1)) found.fast = fast - input.results.data();
  return found;
}

}  // namespace sumscope::study
