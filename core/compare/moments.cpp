#include "compare/moments.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace sumscope::compare {
namespace {

/// Two lanes on every machine, so that a report's last bits do not depend on the SIMD width.
using two_doubles [[gnu::vector_size(16)]] = double;

/// Sums about the first pair, so that a large mean does not cancel the variance away.
template <class Real>
struct shifted_sums {
  Real x{}, y{}, xx{}, yy{}, xy{}, dd{}, largest{}, largest_gap{};

  static Real greater(Real p, Real q) { return p > q ? p : q; }

  void add_equal(Real a, Real a0) {
    const Real u = a - a0;
    x += u, xx += u * u;
    largest = greater(largest, greater(a, -a));
  }

  void add(Real a, Real b, Real a0, Real b0) {
    const Real u = a - a0;
    const Real v = b - b0;
    const Real d = a - b;
    x += u, y += v, xx += u * u, yy += v * v, xy += u * v, dd += d * d;
    largest = greater(largest, greater(greater(a, -a), greater(b, -b)));
    largest_gap = greater(largest_gap, greater(d, -d));
  }
};

moments moments_of(const shifted_sums<long double>& s, std::size_t count, double a0, double b0) {
  const auto n = static_cast<long double>(count);
  moments m{count};
  m.dd = s.dd;
  m.mean_a = a0 + s.x / n;
  m.mean_b = b0 + s.y / n;
  m.var_a = s.xx - s.x / n * s.x;
  m.var_b = s.yy - s.y / n * s.y;
  m.cov = s.xy - s.x / n * s.y;
  m.aa = m.var_a + n * m.mean_a * m.mean_a;
  m.bb = m.var_b + n * m.mean_b * m.mean_b;
  m.largest = static_cast<double>(s.largest);
  m.largest_gap = static_cast<double>(std::min<long double>(s.largest_gap, DBL_MAX));
  return m;
}

}  // namespace

std::optional<moments> quick_moments(std::span<const double> a, std::span<const double> b) {
  const auto at = [](std::span<const double> x, std::size_t i) {
    return two_doubles{x[i], x[i + 1]};
  };
  const two_doubles a0 = {a[0], a[0]};
  const two_doubles b0 = {b[0], b[0]};
  shifted_sums<two_doubles> s;
  if (a.data() == b.data()) {
    for (std::size_t i = 0; i + 1 < a.size(); i += 2) s.add_equal(at(a, i), a0);
    s.y = s.x;
    s.yy = s.xy = s.xx;
  } else {
    for (std::size_t i = 0; i + 1 < a.size(); i += 2) s.add(at(a, i), at(b, i), a0, b0);
  }
  const auto sum = [](two_doubles lanes) { return lanes[0] + lanes[1]; };
  const auto most = [](two_doubles lanes) { return std::max(lanes[0], lanes[1]); };
  shifted_sums<long double> all{sum(s.x),  sum(s.y),  sum(s.xx),       sum(s.yy),
                                sum(s.xy), sum(s.dd), most(s.largest), most(s.largest_gap)};
  if (a.size() % 2 != 0) all.add(a.back(), b.back(), a[0], b[0]);
  const auto is_safe = [](long double size) {
    return size == 0 || (size > 1e-100 && size < 1e100);
  };
  if (!std::isfinite(all.xx + all.yy) || !is_safe(all.largest) || !is_safe(all.largest_gap))
    return {};
  return moments_of(all, a.size(), a[0], b[0]);
}

moments careful_moments(std::span<const double> a, std::span<const double> b) {
  shifted_sums<long double> all;
  for (std::size_t i = 0; i < a.size(); ++i) all.add(a[i], b[i], a[0], b[0]);
  return moments_of(all, a.size(), a[0], b[0]);
}

// Chan, Golub and LeVeque's rule for joining two sets' sums about their means.
void moments::merge(const moments& more) {
  const long double share = static_cast<long double>(more.count) / (count + more.count);
  const long double weight = share * count;
  const long double shift_a = more.mean_a - mean_a;
  const long double shift_b = more.mean_b - mean_b;
  var_a += more.var_a + weight * shift_a * shift_a;
  var_b += more.var_b + weight * shift_b * shift_b;
  cov += more.cov + weight * shift_a * shift_b;
  mean_a += share * shift_a;
  mean_b += share * shift_b;
  count += more.count;
  aa += more.aa;
  bb += more.bb;
  dd += more.dd;
  largest = std::max(largest, more.largest);
  largest_gap = std::max(largest_gap, more.largest_gap);
}

}  // namespace sumscope::compare
