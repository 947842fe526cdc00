#include "study/compare/sizing.hpp"

#include <algorithm>
#include <cmath>

#include "study/compare/printed_limit.hpp"

namespace sumscope::study {
namespace {

using io::stored_type;

/// Amplified rounding and other shuffle seeds left small networks correlated above 0.55, and other
/// initial seeds below 0.3.
constexpr double weak_correlation = 0.4;
constexpr std::uint64_t fewest_to_correlate = 16;

struct tolerance {
  double limit;  ///< on the relative distance of all tensors together
  double slack;  ///< how many times that one tensor, or its worst element, may reach
};

/// A changed order of additions moves f32 results by up to a few epsilons. Narrow types are rounded
/// from wider sums, so there it flips a few last bits, and a whole epsilon is what a seed does.
tolerance tolerance_of(const measured_tensor& t) {
  constexpr tolerance single = {f32_limit, limit_slack};
  switch (t.type->id) {
    case stored_type::f32: return single;
    case stored_type::f16: return {0x1p-12, 8};
    case stored_type::bf16: return {0x1p-9, 8};
    default: break;
  }
  if (t.type->bits <= 8) return {0x1p-9, 8};
  if (t.printed_limit) return {*t.printed_limit, limit_slack};
  return t.type->bits == 64 && t.fits_f32 ? single : tolerance{f64_limit, limit_slack};
}

bool differs(const measured_tensor& t) { return t.shown.status == tensor_status::differs; }

bool within_one_ulp(const measured_tensor& t) {
  // Below 16 bits, neighbouring values are too far apart for that to mean anything.
  return t.type->bits >= 16 && t.shown.apart.max_ulps.value_or(2) <= 1;
}

long double root_mean(long double squares, std::uint64_t count) {
  return std::sqrt(squares / static_cast<long double>(std::max<std::uint64_t>(count, 1)));
}

/// The upper quartile of the tensors' sizes: that of the weights, among an optimiser's moments. Its
/// step counters are no guide.
long double typical_magnitude(const measured_pair& pair) {
  std::vector<long double> sizes;
  for (const measured_tensor& t : pair.tensors) {
    if (t.floating && t.sums.count > 1 && t.sums.square() > 0)
      sizes.push_back(root_mean(t.sums.square(), t.sums.count));
  }
  std::ranges::sort(sizes);
  return sizes.empty() ? 0 : sizes[(sizes.size() - 1) * 3 / 4];
}

gap_size size_of(const measured_tensor& t, long double typical) {
  const gap& apart = t.shown.apart;
  if (!differs(t)) return gap_size::none;
  if (apart.non_finite != 0) return gap_size::larger;
  if (t.floating) {
    const auto [limit, slack] = tolerance_of(t);
    const bool close = *apart.relative <= slack * limit &&
                       t.sums.largest_gap <= 4 * slack * limit * t.sums.largest;
    if (close || within_one_ulp(t)) return gap_size::rounding;
    // A bias before a normalisation starts at zero and gathers nothing but rounding noise.
    if (t.sums.largest_gap <= std::min(limit, f32_limit) * typical) return gap_size::negligible;
  }
  const bool weak = t.shown.correlation && std::abs(*t.shown.correlation) < weak_correlation;
  return weak && apart.differing >= fewest_to_correlate && apart.share() > 0.25
             ? gap_size::unrelated
             : gap_size::larger;
}

/// Sums over the tensors that differ.
struct pool {
  long double square = 0, dd = 0, allowed = 0, excess = 0, var_a = 0, var_b = 0, cov = 0;
  std::uint64_t count = 0, unrelated = 0, imbalance = 0;
  bool any = false, all_small = true;

  void add(const measured_tensor& t, gap_size size, double limit) {
    any = true;
    imbalance += t.imbalance;
    square += t.sums.square();
    dd += t.sums.dd;
    allowed += limit * limit * t.sums.square();
    if (size == gap_size::negligible) return;
    if (!t.floating || !within_one_ulp(t)) excess += t.sums.dd;
    var_a += t.sums.var_a, var_b += t.sums.var_b, cov += t.sums.cov;
    count += t.shown.apart.count;
    unrelated += size == gap_size::unrelated ? t.shown.apart.count : 0;
    all_small &= size == gap_size::rounding;
  }

  std::optional<double> correlation() const {
    const bool both_vary = var_a > 0 && var_b > 0;
    if (!both_vary) return std::nullopt;
    return static_cast<double>(cov / std::sqrt(var_a * var_b));
  }

  /// An optimiser's moments lose their correlation long before the weights do, so a majority of the
  /// elements is not enough: the large values must be among them.
  bool uncorrelated() const {
    const bool weak = std::abs(correlation().value_or(1)) < weak_correlation;
    return unrelated != 0 && (weak ? 4 * unrelated >= count : 10 * unrelated >= 9 * count);
  }
};

void weigh_history(const history& past, sizing& out) {
  if (past.moved_a == 0 || past.moved_b == 0) return;
  out.gap_over_step = static_cast<double>(past.distance / std::max(past.moved_a, past.moved_b));
  out.step_cosine = past.cosine;
}

/// Over a short stretch rounding has no time to grow, and a changed learning rate keeps the
/// direction. Steps of like length in different directions come from different data or noise.
bool took_other_step(const history* past, const sizing& s) {
  if (!s.step_cosine || !past->consecutive) return false;
  const auto [shorter, longer] = std::minmax(past->moved_a, past->moved_b);
  return *s.step_cosine < 0.9 && longer <= 2 * shorter && longer <= past->norm / 10;
}

}  // namespace

sizing size_up(const measured_pair& pair, const history* past) {
  sizing out;
  const long double typical = typical_magnitude(pair);
  pool floats;
  pool others;
  bool structural = false;
  for (const measured_tensor& t : pair.tensors) {
    out.sizes.push_back(size_of(t, typical));
    structural |= t.shown.status != tensor_status::identical && !differs(t);
    if (!differs(t)) continue;
    (t.floating ? floats : others).add(t, out.sizes.back(), t.floating ? tolerance_of(t).limit : 0);
    if (t.floating && (out.coarsest == nullptr || t.type->bits < out.coarsest->bits)) {
      out.coarsest = t.type;
    }
  }
  if (floats.square > 0) {
    out.relative = static_cast<double>(std::sqrt(floats.dd / floats.square));
    out.limit = static_cast<double>(std::sqrt(floats.allowed / floats.square));
  }
  out.correlation = (floats.any ? floats : others).correlation();
  if (past != nullptr) weigh_history(*past, out);

  const gap all = pair.total();
  const bool small = floats.all_small && floats.excess <= floats.allowed;
  out.why = [&] {
    if (structural) return reason::structure;
    if (all.differing == 0 && !pair.values.empty()) return reason::other_values;
    if (all.differing == 0) return pair.unread.empty() ? reason::same_bits : reason::unreadable;
    if (all.non_finite != 0) return reason::non_finite;
    if (!floats.any) return others.uncorrelated() ? reason::uncorrelated : reason::not_floats;
    if (small && others.any) return reason::not_floats;
    if (small && pair.far_line) return reason::far_line;
    if (floats.dd == 0 && all.max_ulps == 0U) return reason::equal_numbers;
    if (small) return out.gap_over_step > 0.2 ? reason::small_step : reason::rounding;
    if (floats.imbalance == 0) return reason::rearranged;
    if (floats.uncorrelated()) return reason::uncorrelated;
    return took_other_step(past, out) ? reason::other_step : reason::between;
  }();
  return out;
}

verdict verdict_for(reason why) {
  switch (why) {
    case reason::same_bits: return verdict::identical;
    case reason::structure: return verdict::structural;
    case reason::equal_numbers:
    case reason::rounding: return verdict::rounding_sized;
    case reason::uncorrelated:
    case reason::other_step: return verdict::unrelated;
    default: return verdict::inconclusive;
  }
}

}  // namespace sumscope::study
