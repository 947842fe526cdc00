#include <array>
#include <numbers>

#include "sum/elementary.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/elementary_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/matrix/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

using tag = hn::ScalableTag<double>;
using bits_tag = hn::RebindToUnsigned<tag>;
using real = hn::Vec<tag>;

// Without the instruction, each fused operation is several calls, which are not worth inlining.
#undef SUMSCOPE_STEP
#if HWY_NATIVE_FMA
#define SUMSCOPE_STEP HWY_INLINE
#else
#define SUMSCOPE_STEP HWY_NOINLINE
#endif

HWY_INLINE real number(double x) { return hn::Set(tag(), x); }
SUMSCOPE_STEP real fma(real a, real b, real c) { return fuse(tag(), a, b, c); }

// A NaN stays one, which the targets' own minima and maxima do not agree on.
HWY_INLINE real at_most(real x, double most) {
  return hn::IfThenElse(hn::Gt(x, number(most)), number(most), x);
}
HWY_INLINE real at_least(real x, double least) {
  return hn::IfThenElse(hn::Lt(x, number(least)), number(least), x);
}

/// Adding this rounds to a whole number, which is then the low bits of the sum.
constexpr double whole_shift = 0x1.8p52;
constexpr double ln2_high = 0x1.62e42fefa39efp-1;
constexpr double ln2_low = 0x1.abc9e3b39803fp-56;

template <std::size_t Count>
constexpr std::array<double, Count> series(auto term) {
  std::array<double, Count> all{};
  for (std::size_t i = 0; i < Count; ++i) all[i] = term(static_cast<int>(i));
  return all;
}

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double alternating(int n) { return n % 2 == 0 ? 1 : -1; }

// The even and the odd terms are two chains, which halves the latency.
template <std::size_t Count>
HWY_INLINE real polynomial(const std::array<double, Count>& terms, real x) {
  static_assert(Count % 2 == 0);
  const real square = x * x;
  real even = number(terms[Count - 2]);
  real odd = number(terms[Count - 1]);
#pragma GCC unroll 12
  for (std::size_t i = Count - 2; i != 0; i -= 2) {
    even = fma(even, square, number(terms[i - 2]));
    odd = fma(odd, square, number(terms[i - 1]));
  }
  return fma(odd, x, even);
}

HWY_INLINE real power_of_two(real whole) {
  const auto field = hn::BitCast(bits_tag(), whole + number(whole_shift + 1023));
  return hn::BitCast(tag(), hn::ShiftLeft<52>(field));
}

/// e^x = 2^doublings · (1 + rest)
struct exponential {
  real doublings;
  real rest;
};

HWY_INLINE exponential split_exponential(real x) {
  constexpr auto terms = series<12>([](int i) { return 1 / factorial(i + 2); });
  const real k = fma(x, number(std::numbers::log2e), number(whole_shift)) - number(whole_shift);
  const real r = fma(k, number(-ln2_low), fma(k, number(-ln2_high), x));
  return {k, fma(r * r, polynomial(terms, r), r)};
}

// Scaling in two steps reaches the subnormals and the largest numbers.
SUMSCOPE_STEP real exp(real x) {
  const auto [k, rest] = split_exponential(at_least(at_most(x, 710), -746));
  const real half = (k * number(0.5) + number(whole_shift)) - number(whole_shift);
  const real scale = power_of_two(half);
  return fma(scale, rest, scale) * power_of_two(k - half);
}

HWY_INLINE real expm1_below_50(real x) {
  const auto [k, rest] = split_exponential(at_least(at_most(x, 50), -50));
  return hn::CopySign(fma(power_of_two(k), rest, power_of_two(k) - number(1)), x);
}

HWY_INLINE real expm1(real x) {
  return hn::IfThenElse(hn::Gt(x, number(50)), exp(x), expm1_below_50(x));
}

HWY_INLINE real tanh(real x) {
  const real grown = expm1_below_50(hn::Abs(x + x));
  return hn::CopySign(grown / (grown + number(2)), x);
}

HWY_INLINE real sigmoid(real x) {
  const real small = exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(hn::Lt(x, number(0)), small, number(1)) / (number(1) + small);
}

// x = 2^k·(1 + f) with 1 + f within √2 of 1, and log(1 + f) = 2·atanh(s) for s = f / (2 + f).
SUMSCOPE_STEP real log(real x) {
  constexpr auto terms = series<10>([](int i) { return 2.0 / (2 * i + 3); });
  const bits_tag du;
  const auto tiny = hn::Lt(x, number(0x1p-1000));
  const auto bits = hn::BitCast(du, hn::IfThenElse(tiny, x * number(0x1p100), x));
  const auto one = hn::BitCast(du, number(1));
  const auto field =
      hn::ShiftRight<52>(bits + (one - hn::BitCast(du, number(std::numbers::sqrt2 / 2))));
  const real f = hn::BitCast(tag(), bits + one - hn::ShiftLeft<52>(field)) - number(1);
  const real k = hn::Or(hn::BitCast(tag(), field), number(0x1p52)) -
                 hn::IfThenElse(tiny, number(0x1p52 + 1123), number(0x1p52 + 1023));
  const real s = f / (number(2) + f);
  const real less = s * (f - s * s * polynomial(terms, s * s));
  const real found = fma(k, number(ln2_high), f + fma(k, number(ln2_low), hn::Neg(less)));
  const real edge = hn::IfThenElse(hn::Eq(x, number(0)), number(-infinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(hn::Gt(x, number(0)), hn::Lt(x, number(infinity))), found, edge);
}

HWY_INLINE real log1p(real x) {
  const real sum = number(1) + x;
  const real lost = (x - (sum - number(1))) / sum;
  return hn::CopySign(log(sum) + hn::IfThenElseZero(hn::Eq(lost, lost), lost), x);
}

// (1 + 2a)·exp(a²)·erfc(a) is smooth in t = (a − 4)/(a + 4) (Shepherd and Laframboise, Math. Comp.
// 1981). These are mpmath's `chebyfit` of it for a up to 28, and within 10^-17.
constexpr std::array<double, 24> scaled_erfc = {
    1.2329951186255526,      -0.13962111684056253,   0.015379652102619558,
    0.06809705425469323,     -0.10103906603629459,   0.09373283499833023,
    -0.0663303658124095,     0.03716751553777026,    -0.01619773405599449,
    0.005031969975753176,    -0.0007577732973669146, -0.00019925668432389153,
    0.00015062169704678355,  -2.439924428312988e-05, -1.1222046316669005e-05,
    5.709784760966506e-06,   2.9377854943443786e-07, -8.254699744871162e-07,
    7.471952780500971e-08,   1.1005996198640057e-07, -1.799947545903142e-08,
    -1.4091982822555755e-08, 1.868487385473519e-09,  1.263782858042137e-09};

SUMSCOPE_STEP real erfc(real x) {
  const real a = at_most(hn::Abs(x), 28);
  const real square = a * a;
  const real bell = exp(hn::Neg(square));
  const real scaled =
      polynomial(scaled_erfc, (a - number(4)) / (a + number(4))) / fma(a, number(2), number(1));
  const real tail = fma(bell, fma(hn::Neg(a), a, square), bell) * scaled;
  return hn::IfThenElse(hn::Lt(x, number(0)), number(2) - tail, tail);
}

HWY_INLINE real erf(real x) {
  constexpr auto terms = series<14>([](int i) {
    return 2 * std::numbers::inv_sqrtpi * alternating(i) / (factorial(i) * (2 * i + 1));
  });
  return hn::IfThenElse(hn::Lt(hn::Abs(x), number(0.625)), x * polynomial(terms, x * x),
                        hn::CopySign(number(1) - erfc(hn::Abs(x)), x));
}

HWY_INLINE real normal_cdf(real x) {
  return number(0.5) * erfc(x * number(-std::numbers::sqrt2 / 2));
}

HWY_INLINE real gelu(real x) { return x * normal_cdf(x); }

HWY_INLINE real gelu_slope(real x) {
  constexpr double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return fma(x * number(peak), exp(number(-0.5) * x * x), normal_cdf(x));
}

/// Three parts of π/2 reduce the arguments below this.
constexpr double max_reduced = 0x1p40;

// The sine of x plus `Quarters` right angles.
template <unsigned Quarters>
HWY_INLINE real shifted_sine(real x) {
  constexpr auto sines = series<8>([](int i) { return -alternating(i) / factorial(2 * i + 3); });
  constexpr auto cosines = series<8>([](int i) { return -alternating(i) / factorial(2 * i + 2); });
  const bits_tag du;
  const real shifted = fma(x, number(2 * std::numbers::inv_pi), number(whole_shift));
  real r = x;
  for (const double part : {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110})
    r = fma(number(whole_shift) - shifted, number(part), r);
  const real square = r * r;
  const auto quarter = hn::BitCast(du, shifted) + hn::Set(du, Quarters);
  const real turned = hn::IfThenElse(hn::RebindMask(tag(), hn::TestBit(quarter, hn::Set(du, 1))),
                                     fma(square, polynomial(cosines, square), number(1)),
                                     fma(r * square, polynomial(sines, square), r));
  const real found =
      hn::Xor(turned, hn::And(hn::BitCast(tag(), hn::ShiftLeft<62>(quarter)), hn::SignBit(tag())));
  if (hn::AllFalse(tag(), hn::Ge(hn::Abs(x), number(max_reduced)))) [[likely]] {
    return Quarters == 0 ? hn::IfThenElse(hn::Eq(x, number(0)), x, found) : found;
  }
  HWY_ALIGN double lanes[2][vector_lanes<double>];
  hn::Store(x, tag(), lanes[0]);
  hn::Store(found, tag(), lanes[1]);
  for (std::size_t i = 0; i < vector_lanes<double>; ++i) {
    if (lanes[0][i] != 0 && std::abs(lanes[0][i]) < max_reduced) continue;
    lanes[1][i] = Quarters == 0 ? std::sin(lanes[0][i]) : std::cos(lanes[0][i]);
  }
  return hn::Load(tag(), lanes[1]);
}

HWY_INLINE real sqrt(real x) { return hn::Sqrt(x); }
HWY_INLINE real rsqrt(real x) { return number(1) / hn::Sqrt(x); }

template <real (*Function)(real)>
void apply(double* x, std::size_t count) {
  for (std::size_t i = 0; i < count; i += vector_lanes<double>)
    hn::Store(Function(hn::Load(tag(), x + i)), tag(), x + i);
}

}  // namespace

std::span<const elementary_function> select_elementary_functions() {
  static constexpr elementary_function all[] = {{"cos", apply<shifted_sine<1>>},
                                                {"erf", apply<erf>},
                                                {"erfc", apply<erfc>},
                                                {"exp", apply<exp>},
                                                {"expm1", apply<expm1>},
                                                {"gelu", apply<gelu>},
                                                {"gelu_slope", apply<gelu_slope>},
                                                {"log", apply<log>},
                                                {"log1p", apply<log1p>},
                                                {"rsqrt", apply<rsqrt>},
                                                {"sigmoid", apply<sigmoid>},
                                                {"sin", apply<shifted_sine<0>>},
                                                {"sqrt", apply<sqrt>},
                                                {"tanh", apply<tanh>}};
  return all;
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

std::span<const elementary_function> elementary_functions(unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_elementary_functions)();
}

}  // namespace sumscope
#endif
