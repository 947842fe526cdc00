#include "io/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "base/number_text.hpp"
#include "base/philox.hpp"
#include "io/generators/sequence.hpp"
#include "io/reading.hpp"

namespace sumscope::test {
namespace {

std::vector<double> made(const std::string& spec, dtype type = dtype::f64) {
  const array_buffer buffer = io::generate(spec, type);
  std::vector<double> x(buffer.view().count);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = buffer.view()[i];
  return x;
}

/// FNV-1a over a family's bytes in all four types.
std::uint64_t digest(const std::string& spec) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const dtype type : all_dtypes) {
    const array_buffer buffer = io::generate(spec, type);
    const values x = buffer.view();
    for (const auto byte : std::span(static_cast<const unsigned char*>(x.data), x.bytes())) {
      hash = (hash ^ byte) * 0x100000001b3;
    }
  }
  return hash;
}

/// Whether Kolmogorov and Smirnov's test accepts the distribution at the 0.1% level.
bool follows(std::vector<double> x, double (*cumulative)(double)) {
  std::sort(x.begin(), x.end());
  const auto n = static_cast<double>(x.size());
  double gap = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    gap = std::max(gap, std::abs(cumulative(x[i]) - (static_cast<double>(i) + 0.5) / n));
  }
  return gap * std::sqrt(n) < 1.95;
}

double standard_normal(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

rational exact_sum_of(const std::vector<double>& x) {
  std::map<int, int128> bins;
  for (const double value : x) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    bins[exponent - 53] += static_cast<std::int64_t>(std::ldexp(fraction, 53));
  }
  rational total;
  for (const auto& [exponent, bin] : bins) total = total + rational::of_integer(bin, exponent);
  return total;
}

double condition_of(const std::vector<double>& x) {
  double magnitudes = 0;
  for (const double value : x) magnitudes += std::abs(value);
  return (rational::of(magnitudes) / exact_sum_of(x).abs()).round_to(dtype::f64);
}

// These bits are a promise: a failure here is a bug, never a reason to update the table.
TEST(generators, bits_are_frozen_in_every_rounding_mode) {
  const std::pair<const char*, std::uint64_t> golden[] = {
      {"uniform,n=5000", 0xa007938c2a2742c6},
      {"uniform,n=5000,seed=18446744073709551615,low=-0.3,high=1e3", 0xcdc994b841bb507a},
      {"normal,n=5000", 0xc5beff4024b65875},
      {"normal,n=5000,seed=7,mean=0.1,sigma=1e-3", 0xd740427e1568b821},
      {"constant,n=5000", 0x31057fb7512a2755},
      {"wide,n=5000", 0xc6aafff8d4cd6e27},
      {"sparse,n=5000", 0xa6658bdd45f9ea18},
      {"alternating,n=5000", 0x3cd2334b0dffc22b},
      {"ill,n=100", 0x7e2707b9c5f6986f},
      {"ill,n=20000", 0x795057b61d473f6b},
      {"ill,n=20000,cond=3", 0x65ed5de41f460f05},
      {"ill,n=1001,cond=inf", 0x22fd96c64b36e6b9},
  };
  for (const auto& [spec, expected] : golden) {
    for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
      std::fesetround(mode);
      const std::uint64_t actual = digest(spec);
      EXPECT_EQ(std::fegetround(), mode);
      std::fesetround(FE_TONEAREST);
      EXPECT_EQ(actual, expected) << fmt::format("{{\"{}\", {:#018x}}},", spec, actual);
    }
  }
}

TEST(generators, threads_and_chunks_do_not_change_the_bits) {
  for (const io::generator_info& family : io::generators()) {
    const std::string spec = fmt::format("gen:{},n=300001", family.name);
    const io::sequence source(spec, dtype::f64);
    std::vector<double> pieces(source.count());
    for (std::size_t first = 0; first < pieces.size(); first += 1001) {
      source.fill(first, std::min<std::size_t>(1001, pieces.size() - first), &pieces[first]);
    }
    EXPECT_TRUE(same_values(made(spec), pieces)) << spec;
  }
  EXPECT_EQ(read_both_ways(asking("gen:uniform,n=4200000")).arrays.at(0).data.size(), 4200000U);
}

TEST(generators, the_name_spells_out_the_listed_defaults) {
  for (const io::generator_info& family : io::generators()) {
    EXPECT_EQ(io::sequence(family.name, dtype::f32).name(),
              fmt::format("gen:{},n=1000000,seed=1,{}", family.name, family.parameters));
    EXPECT_TRUE(made(fmt::format("{},n=0", family.name)).empty());
  }
  const read_array x = load(asking("gen:ill-conditioned,cond=1e3,shape=2^4x5")).arrays.at(0);
  EXPECT_EQ(x.info.name, "gen:ill,shape=16x5,seed=1,cond=1e3");
  EXPECT_EQ(x.info.shape, (std::vector<std::uint64_t>{16, 5}));
  EXPECT_TRUE(same_values(x.data, made("ill,n=80,cond=1000", dtype::f32)));
}

TEST(generators, agree_with_their_definitions_through_libm) {
  const std::vector<double> uniform = made("uniform,n=20000,seed=5");
  const std::vector<double> normal = made("normal,n=20000,seed=5");
  const std::vector<double> wide = made("wide,n=20000,seed=5,range=1");
  for (std::size_t i = 0; i < uniform.size(); ++i) {
    const auto words = philox(5, i / 2);
    const auto fraction = [&](std::size_t k) {
      return static_cast<double>(words[k] >> 11) * 0x1p-53;
    };
    ASSERT_EQ(uniform[i], fraction(i % 2));
    const double angle = fraction(1) * std::numbers::pi / 4;
    const double side = (words[1] >> 2 & 1) == i % 2 ? std::cos(angle) : std::sin(angle);
    const double expected = std::sqrt(-2 * std::log1p(-fraction(0))) * side;
    ASSERT_NEAR(std::abs(normal[i]) / expected, 1, 1e-15);
    ASSERT_NEAR(std::abs(wide[i]) / std::exp2(2 * uniform[i] - 1), 1, 1e-15);
  }
}

TEST(generators, follow_their_distributions) {
  EXPECT_TRUE(follows(made("uniform,n=1e5,low=-1e308,high=1e308"),
                      [](double x) { return x / 1e308 / 2 + 0.5; }));
  EXPECT_TRUE(follows(made("normal,n=1e5,mean=3,sigma=2"),
                      [](double x) { return standard_normal((x - 3) / 2); }));
  EXPECT_TRUE(follows(made("wide,n=1e5"), [](double x) {
    return 0.5 + std::copysign((std::log2(std::abs(x)) + 300) / 1200, x);
  }));

  // The two values of one draw are independent, so their scaled sum is normal too.
  std::vector<double> x = made("normal,n=1e5");
  for (std::size_t i = 0; i < x.size() / 2; ++i) {
    x[i] = (x[2 * i] + x[2 * i + 1]) / std::numbers::sqrt2;
  }
  x.resize(x.size() / 2);
  EXPECT_TRUE(follows(x, standard_normal));

  x = made("sparse,n=1e5,density=0.1");
  std::erase_if(x, [](double value) { return bits_of(value) == 0; });
  EXPECT_NEAR(x.size(), 10000, 400);
  EXPECT_TRUE(follows(x, standard_normal));

  x = made("alternating,n=1e5");
  for (std::size_t i = 1; i < x.size(); i += 2) x[i] = -x[i];
  EXPECT_TRUE(follows(x, [](double value) { return value - 1; }));
}

TEST(generators, a_ramp_is_its_formula) {
  const std::vector<double> x = made("ramp,n=1000,start=-499.5,step=0.25");
  ASSERT_EQ(x.size(), 1000);
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(bits_of(x[i]), bits_of((i - 1998) / 4.0));
  EXPECT_TRUE(throws([] { made("ramp,n=1e5", dtype::f16); }, "the last value"));
}

TEST(generators, a_constant_is_rounded_once) {
  const std::tuple<const char*, dtype, double> cases[] = {
      {"1.00000005960464478", dtype::f32, 1 + 0x1p-23},
      {"1.0039062500000000000000001", dtype::bf16, 1 + 0x1p-7},
      {"0x1.8p-3", dtype::f64, 0.1875},
      {"-2^-24", dtype::f16, -0x1p-24},
      {"+.1E+1", dtype::f64, 1},
      {"5e-324", dtype::f64, 0x1p-1074},
      {"-0", dtype::f32, -0.0},
      {"-inf", dtype::f16, -HUGE_VAL},
  };
  for (const auto& [text, type, expected] : cases) {
    EXPECT_TRUE(same_values(made(fmt::format("constant,n=1,value={}", text), type), {expected}));
  }
}

TEST(generators, ill_reaches_its_condition_number_or_names_the_limit) {
  for (const dtype type : all_dtypes) {
    for (const int n : {4, 5, 6, 7, 10, 33, 1000, 30001}) {
      for (const double cond : {1.0, 1.1, 2.0, 10.0, 1e3, 1e8, 1e16, 1e40, 1e70, 1e300}) {
        const auto spec = [&](double c) {
          return fmt::format("ill,n={0},seed={0},cond={1}", n, c);
        };
        SCOPED_TRACE(fmt::format("{} {}", spec(cond), name_of(type)));
        double asked = cond;
        try {
          io::sequence(spec(cond), type);
        } catch (const std::runtime_error& refusal) {
          const std::string message = refusal.what();
          ASSERT_TRUE(contains(message, "from 1 to "));
          asked = std::stod(message.substr(message.find("from 1 to ") + 10));
          EXPECT_GT(asked, type == dtype::f16 ? 5e7 : 1e73);
          EXPECT_NE(type, dtype::f64);
        }
        EXPECT_NEAR(condition_of(made(spec(asked), type)) / asked, 1, asked < 2 ? 0.1 : 0.02);
      }
      const std::vector<double> x = made(fmt::format("ill,n={},cond=inf", n), type);
      EXPECT_EQ(exact_sum_of(x).sign(), 0);
      EXPECT_LE(std::count(x.begin(), x.end(), 0.0), 2);
    }
  }
}

TEST(generators, ill_is_hard_for_any_number_of_lanes) {
  for (const int n : {1000, 4096}) {
    for (const std::size_t lanes : {1, 2, 3, 8, 16, 64}) {
      int hard = 0;
      for (int seed = 1; seed <= 20; ++seed) {
        const std::vector<double> x = made(fmt::format("ill,n={},seed={},cond=1e14", n, seed));
        std::vector<double> sums(lanes);
        for (std::size_t i = 0; i < x.size(); ++i) sums[i % lanes] += x[i];
        const double truth = exact_sum_of(x).round_to(dtype::f64);
        const double relative = std::accumulate(sums.begin(), sums.end(), 0.0) / truth - 1;
        // The worst that one rounding of Σ|x| could do is 1e14·2^-53 = 0.011.
        hard += std::abs(relative) > 1e-4 ? 1 : 0;
      }
      EXPECT_GE(hard, 16) << n << " values in " << lanes << " lanes";
    }
  }
}

TEST(generators, bad_parameters) {
  const std::pair<const char*, const char*> cases[] = {
      {"gauss", "no generator 'gauss'; choose uniform, normal"},
      {"normal,std=2", "no parameter 'std'; it takes n, shape, seed, mean and sigma"},
      {"normal,dtype=f64", "--dtype"},
      {"normal,100", "expected key=value"},
      {"normal,n=1.5", "n must be a whole number"},
      {"normal,n=4,shape=2x2", "not both"},
      {"normal,shape=2x", "shape must look like"},
      {"normal,shape=2^40x2^40", "at most 2^60"},
      {"normal,shape=0x2^40x2^40", "at most 2^60"},
      {"normal,sigma=-1", "negative"},
      {"normal,sigma=1e4", "must be finite in f16; choose a wider --dtype"},
      {"normal,mean=nan", "must be finite"},
      {"uniform,low=2", "low (2) is above high (1)"},
      {"uniform,high=1x", "high must be a number"},
      {"constant,value=1e5", "outside the range of f16"},
      {"constant,value=1e-999999", "outside the range of f16"},
      {"wide,range=15", "from 1 to 14 for f16"},
      {"sparse,density=2", "from 0 to 1"},
      {"alternating,low=-1", "magnitudes"},
      {"ill,cond=0.5", "at least 1"},
      {"ill,n=3", "at least 4"},
  };
  for (const auto& c : cases) EXPECT_TRUE(throws([&] { made(c.first, dtype::f16); }, c.second));
  EXPECT_TRUE(refused(asking("gen:normal", "", {"x"}), "no array matches"));
}

}  // namespace
}  // namespace sumscope::test
