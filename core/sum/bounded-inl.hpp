// Sums that carry a bound on their error, and the test that proves their rounding. Compiled once
// for each target. Whatever overflows or is not finite ends as a NaN, and so in doubt.
#if defined(SUMSCOPE_SUM_BOUNDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_BOUNDED_INL
#undef SUMSCOPE_SUM_BOUNDED_INL
#else
#define SUMSCOPE_SUM_BOUNDED_INL
#endif

#include "sum/bounded_kernel.hpp"
#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

template <class V>
HWY_INLINE V all(V /*like*/, double value) {
  return hn::Set(hn::DFromV<V>(), value);
}

template <class V>
HWY_INLINE V zero_if_zero(V test, V otherwise) {
  return hn::IfThenZeroElse(hn::Eq(test, all(test, 0)), otherwise);
}

template <class V>
struct two_parts {
  V high;
  V low;
};

/// a + b on the multiply-add ports, which on Zen are apart from the adders'.
template <class V>
HWY_INLINE V plus(V a, V b) {
  return hn::MulAdd(a, all(a, 1), b);
}

/// Knuth's exact sum.
template <class V>
HWY_INLINE two_parts<V> split_sum(V a, V b) {
  const V sum = a + b;
  const V from_b = sum - a;
  return {sum, plus(a - (sum - from_b), hn::NegMulAdd(from_b, all(a, 1), b))};
}

/// Exact unless it underflows. Without a fused multiply-add, by Dekker's method.
template <class V>
HWY_INLINE two_parts<V> split_product(V a, V b) {
  const V product = a * b;
#if HWY_NATIVE_FMA
  return {product, hn::MulSub(a, b, product)};
#else
  const V a_scaled = a * all(a, 0x1p27 + 1);
  const V b_scaled = b * all(b, 0x1p27 + 1);
  const V a_high = a_scaled - (a_scaled - a);
  const V b_high = b_scaled - (b_scaled - b);
  const V a_low = a - a_high;
  const V b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
#endif
}

/// x − quotient·n, for a quotient within a few ulps. It is exact for a whole n below 2^50.
template <class V>
HWY_INLINE V remainder_of(V x, V quotient, V n) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(quotient, n, x);
#else
  const auto [high, low] = split_product(quotient, n);
  return x - high - low;
#endif
}

/// A number within `error` of high + low. The error has itself been rounded, by far less than half.
template <class V>
struct bounded {
  V high;
  V low;
  V error;
};

/// An error that is not zero must not underflow to it.
template <class V>
HWY_INLINE V scaled_error(V error, V factor) {
  return zero_if_zero(error, hn::MulAdd(error, factor, all(error, least_square)));
}

/// Over a whole n. The second part is a true quotient, so that a mean that is a tie has no error.
template <class V>
HWY_INLINE bounded<V> divided(const bounded<V>& x, V n) {
  const V inverse = all(n, 1) / n;
  const V first = x.high * inverse;
  const auto [rest, lost] = split_sum(remainder_of(x.high, first, n), x.low);
  const V second = rest / n;
  const V error = x.error + hn::Abs(lost) + hn::Abs(remainder_of(rest, second, n));
  return {first, second, scaled_error(error, inverse)};
}

/// For a number whose low part is a few ulps at most, and whose error is zero only if it is zero
/// itself. One of Newton's steps from the rounded root leaves out less than 2^-100 of it, and
/// |√(x + e) − √x| ≤ |e| / √x.
template <class V>
HWY_INLINE bounded<V> root_of(const bounded<V>& x) {
  const V root = hn::Sqrt(x.high);
  const V inverse = all(root, 1) / root;
  const V step = (remainder_of(x.high, root, root) + x.low) * (inverse * all(root, 0.5));
  return {root, zero_if_zero(x.error, step),
          zero_if_zero(x.error, hn::MulAdd(x.error, inverse, root * all(root, 0x1p-100)))};
}

/// The error, and room for the roundings in adding it to `beside`. None for an exact number, which
/// is what settles ties.
template <class V>
HWY_INLINE V margin_of(V error, V beside) {
  return zero_if_zero(error,
                      hn::MulAdd(error, all(error, 2), hn::Abs(beside) * all(error, 0x1p-51)));
}

/// A rule's constants in vectors, and its roundings. Each gives NaN for a doubt.
template <class V>
class rounder {
 public:
  HWY_INLINE explicit rounder(const output_rule& rule)
      : what(rule.what),
        narrow(rule.type != dtype::f64),
        ddof(hn::Set(tag(), static_cast<double>(rule.ddof))) {
    const format f = format_of(rule.type);
    largest_ = hn::Set(tag(), to_double(f.infinity() - 1, rule.type));
    least_normal_ = hn::Set(tag(), to_double(f.implicit_bit(), rule.type));
    shift_ = hn::Set(tag(), 1.5 * static_cast<double>(std::uint64_t{1} << (53 - f.precision)));
  }

  HWY_INLINE V to_f64(const bounded<V>& x) const {
    const V margin = margin_of(x.error, x.low);
    const V below = x.high - (margin - x.low);
    const V above = plus(plus(margin, x.low), x.high);
    return or_doubt(hn::And(hn::Eq(below, above), hn::Le(hn::Abs(below), largest_)), below);
  }

  HWY_INLINE V to_narrow(V value, V error) const {
    const V size = hn::Abs(value);
    const V margin = margin_of(error, size);
    const V below = narrowed(size - margin);
    const auto has_sign = hn::Le(margin, size * all(size, 0.5));
    return or_doubt(hn::And(hn::Eq(below, narrowed(size + margin)), has_sign),
                    hn::CopySignToAbs(below, value));
  }

  statistic what;
  bool narrow;
  V ddof;

 private:
  using tag = hn::DFromV<V>;

  template <class Mask>
  static HWY_INLINE V or_doubt(Mask sure, V value) {
    return hn::IfThenElse(sure, value, all(value, std::numeric_limits<double>::quiet_NaN()));
  }

  // Adding a number whose ulp is that of the narrow type rounds to nearest even.
  HWY_INLINE V narrowed(V size) const {
    const V inf = all(size, infinity);
    const V binade = hn::Max(hn::And(size, inf), least_normal_);
    const V rounded = hn::NegMulAdd(binade, shift_, hn::MulAdd(binade, shift_, size));
    return hn::IfThenElse(hn::Gt(rounded, largest_), inf, rounded);
  }

  V largest_;
  V least_normal_;
  V shift_;
};

// The accumulators of `bounded_form`. A sum adds up the very errors that it drops, so its bound is
// zero as long as it is exact.

template <class V>
struct narrow_sum {
  static constexpr std::size_t parts = 2;
  V at[parts];

  HWY_INLINE void add(V term) {
    const auto [high, lost] = split_sum(at[0], term);
    at[0] = high;
    at[1] = plus(hn::Abs(lost), at[1]);
  }
  HWY_INLINE void join(const narrow_sum& other) {
    add(other.at[0]);
    at[1] = plus(other.at[1], at[1]);
  }
  HWY_INLINE narrow_sum emptied() const { return {{all(at[0], -0.0), all(at[0], 0)}}; }

  HWY_INLINE V output(V n, const rounder<V>& to) const {
    if (to.what == statistic::sum) {
      return hn::IfThenElseZero(hn::Gt(n, all(n, 0)), to.to_narrow(at[0], at[1]));
    }
    const V inverse = all(n, 1) / n;
    const V mean = at[0] / n;
    return to.to_narrow(mean, scaled_error(at[1] + hn::Abs(remainder_of(at[0], mean, n)), inverse));
  }
};

template <class V>
struct wide_sum {
  static constexpr std::size_t parts = 3;
  V at[parts];

  HWY_INLINE void add(V term) {
    const auto [high, rest] = split_sum(at[0], term);
    at[0] = high;
    add_low(rest);
  }
  HWY_INLINE void add_low(V rest) {
    const auto [low, lost] = split_sum(at[1], rest);
    at[1] = low;
    at[2] = plus(hn::Abs(lost), at[2]);
  }
  HWY_INLINE void join(const wide_sum& other) {
    add(other.at[0]);
    add_low(other.at[1]);
    at[2] = plus(other.at[2], at[2]);
  }
  HWY_INLINE wide_sum emptied() const { return {{all(at[0], -0.0), all(at[0], 0), all(at[0], 0)}}; }

  HWY_INLINE V output(V n, const rounder<V>& to) const {
    const bounded<V> sum{at[0], at[1], at[2]};
    if (to.what != statistic::sum) return to.to_f64(divided(sum, n));
    return hn::IfThenElseZero(hn::Gt(n, all(n, 0)), to.to_f64(sum));
  }
};

/// With a pivot among the terms, n·Σd² is at most n + 1 times n·Σd² − (Σd)², whatever the mean. The
/// roundings of n steps, of that difference and of its division come to less than (15n + 90)·2^-106
/// of n·Σd².
template <class V>
struct moments {
  static constexpr std::size_t parts = 5;
  V at[parts];

  HWY_INLINE void add(V term) {
    at[0] = hn::IfThenElse(hn::Eq(at[0], at[0]), at[0], term);
    const auto present = hn::Eq(term, term);
    const auto [whole, rest] = split_sum(term, hn::Neg(at[0]));
    const V high = hn::IfThenElseZero(present, whole);
    const V low = hn::IfThenElseZero(present, rest);
    add_to(at[1], at[2], high, low);
    const auto [square, lost] = split_product(high, high);
    const V trace = hn::Min(hn::Abs(high), all(high, least_square));
    add_to(at[3], at[4], square, hn::MulAdd(high + high, low, lost) + trace);
  }
  HWY_INLINE void join(const moments& other) {
    add_to(at[1], at[2], other.at[1], other.at[2]);
    add_to(at[3], at[4], other.at[3], other.at[4]);
  }
  HWY_INLINE moments emptied() const {
    const V zero = all(at[0], 0);
    return {{at[0], zero, zero, zero, zero}};
  }

  HWY_INLINE V output(V n, const rounder<V>& to) const {
    const two_parts<V> squares = split_product(at[3], n);
    const two_parts<V> square = split_product(at[1], at[1]);
    const auto [most, lost] = split_sum(squares.high, hn::Neg(square.high));
    const V rest = hn::MulAdd(at[4], n, squares.low) - hn::MulAdd(at[1] + at[1], at[2], square.low);
    const auto [high, low] = split_sum(most, lost + rest);
    // The last term covers all that underflows, and the traces.
    const V error = hn::MulAdd(squares.high * all(n, 0x1p-100), n + all(n, 4), all(n, 0x1p-900));
    const two_parts<V> divisor = split_product(n, hn::Max(n - to.ddof, all(n, 0)));
    const V inverse = all(n, 1) / divisor.high;
    const V first = high * inverse;
    const V left = hn::NegMulAdd(first, divisor.low, remainder_of(high, first, divisor.high) + low);
    bounded<V> found{first, left * inverse, zero_if_zero(squares.high, error * inverse)};
    if (to.what == statistic::std) found = root_of(found);
    if (!to.narrow) return to.to_f64(found);
    return to.to_narrow(found.high, found.error + hn::Abs(found.low));
  }

 private:
  static HWY_INLINE void add_to(V& high, V& low, V other_high, V other_low) {
    const auto [sum, lost] = split_sum(high, other_high);
    const V rest = low + (lost + other_low);
    high = sum + rest;
    low = rest - (high - sum);
  }
};

template <template <class> class Sum, class D>
HWY_INLINE Sum<hn::Vec<D>> load_sum(D d, const double* parts, std::size_t stride) {
  Sum<hn::Vec<D>> sum{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sum.parts; ++i) sum.at[i] = hn::LoadU(d, parts + i * stride);
  return sum;
}

template <class Sum, class D>
HWY_INLINE void store_sum(const Sum& sum, D d, double* parts, std::size_t stride) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Sum::parts; ++i) hn::StoreU(sum.at[i], d, parts + i * stride);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
