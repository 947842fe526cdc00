#include "sum/elementary.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <vector>

#include "base/philox.hpp"

namespace sumscope {
namespace {

using wider = long double;

const std::map<std::string_view, wider (*)(wider)>& oracles() {
  static const std::map<std::string_view, wider (*)(wider)> all = {
      {"cos", cosl},
      {"erf", erfl},
      {"erfc", erfcl},
      {"exp", expl},
      {"expm1", expm1l},
      {"log", logl},
      {"log1p", log1pl},
      {"sin", sinl},
      {"sqrt", sqrtl},
      {"tanh", tanhl},
      {"rsqrt", [](wider x) { return 1 / sqrtl(x); }},
      {"sigmoid", [](wider x) { return 1 / (1 + expl(-x)); }}};
  return all;
}

std::vector<double> inputs() {
  using limits = std::numeric_limits<double>;
  std::vector<double> x = {
      0,     1,     limits::infinity(), limits::quiet_NaN(),  709.7,
      745.1, 26.54, limits::max(),      limits::denorm_min(), std::numbers::pi};
  philox_sequence random(1);
  const auto unit = [&] { return std::ldexp(static_cast<double>(random.below(1ULL << 53)), -53); };
  for (int i = 0; i < 500; ++i) {
    x.push_back(std::exp2(unit() * 100 - 55));
    x.push_back(unit() * 6);
    x.push_back(unit() * 40);
  }
  for (std::size_t i = x.size(); i-- > 0;) x.push_back(-x[i]);
  return x;
}

std::vector<double> applied(std::string_view name, std::span<const double> x, execution how = {}) {
  std::vector<double> out(x.size());
  apply_elementary(name, values::of(x), out.data(), how);
  return out;
}

TEST(elementary, each_is_within_a_few_ulps_of_the_c_librarys_long_double) {
  const std::vector<double> x = inputs();
  for (const auto& [name, truth] : oracles()) {
    const std::vector<double> found = applied(name, x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto expected = static_cast<double>(truth(x[i]));
      ASSERT_EQ(std::isnan(found[i]), std::isnan(expected)) << name << " " << x[i];
      if (std::isnan(expected)) continue;
      ASSERT_EQ(std::signbit(found[i]), std::signbit(expected)) << name << " " << x[i];
      const auto ulps =
          std::bit_cast<std::int64_t>(found[i]) - std::bit_cast<std::int64_t>(expected);
      ASSERT_LE(std::abs(ulps), 8) << name << " " << x[i];
    }
  }
}

TEST(elementary, no_width_or_place_changes_a_bit) {
  const std::vector<double> x = inputs();
  for (const elementary_function& f : elementary_functions()) {
    const std::vector<double> expected = applied(f.name, x);
    for (const unsigned width : simd_widths()) {
      const std::vector<double> found = applied(f.name, std::span(x).subspan(3), {.simd = width});
      for (std::size_t i = 0; i < found.size(); ++i) {
        ASSERT_EQ(std::bit_cast<std::uint64_t>(found[i]),
                  std::bit_cast<std::uint64_t>(expected[i + 3]))
            << f.name << " " << x[i + 3] << " at " << width;
      }
    }
  }
}

}  // namespace
}  // namespace sumscope
