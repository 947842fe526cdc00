#include "sum/term_totals.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "sum/bounded_kernel.hpp"
#include "sum/exact_products.hpp"
#include "sum/exact_squares.hpp"

namespace sumscope {
namespace {

// Fewer than this are added faster one by one than by the kernels.
constexpr std::uint64_t min_for_a_kernel = 24;

bool is_minus_zero(double term) { return bits_of(term) == bits_of(-0.0); }

// The nearest double, then that to what it leaves, and so on.
void write_doubles(long_accumulator total, std::size_t count, double* parts, std::size_t stride) {
  for (std::size_t i = 0; i < count; ++i) {
    total.add(-(parts[i * stride] = from_bits<double>(total.round(dtype::f64))));
  }
}

void add_multiple(long_accumulator& total, const long_accumulator& of, double factor) {
  const scaled by = decode(bits_of(factor), format_of(dtype::f64));
  const auto [negative, digits] = of.finite_total();
  for (int i = 0; i < long_accumulator::limb_count; ++i) {
    if (digits[i] == 0) continue;
    total.add_product(negative != by.negative, digits[i], by.significand,
                      long_accumulator::base_exponent + i * digit_bits + by.exponent);
  }
}

}  // namespace

void term_totals::change(double term, std::span<const double> rest, bool removing) {
  if (rule_.skip(term)) return;
  const double sign = removing ? -1 : 1;
  if (!removing) minus_zeros_ = is_minus_zero(term) ? minus_zeros_ + 1 : 0;
  if (std::isfinite(term)) {
    for (const double part : rest) sum_.add_part(sign * part);
    if (rule_.needs_squares()) {
      squares_.add_product(sign * term, term);
      for (const double part : rest) {
        for (int twice = 0; twice < 2; ++twice) squares_.add_product(sign * term, part);
        for (const double other : rest) squares_.add_product(sign * part, other);
      }
    }
  }
  removing ? sum_.take_back(term) : sum_.add(term);
}

void term_totals::change(values x, unsigned simd, bool removing) {
  removable_sum part;
  part.add(x, {simd});
  if (rule_.needs_squares()) {
    if (part.non_finite() != 0) {
      for (std::uint64_t i = 0; i < x.count; ++i) change(x[i], {}, removing);
      return;
    }
    long_accumulator squares;
    exact_add_products(squares, x, x, {simd});
    removing ? squares_.subtract(squares) : squares_.merge(squares);
  }
  if (removing) return sum_.remove(part);
  sum_.merge(part);
  std::uint64_t zeros = 0;
  while (zeros < x.count && is_minus_zero(x[x.count - 1 - zeros])) ++zeros;
  minus_zeros_ = zeros + (zeros == x.count ? minus_zeros_ : 0);
}

void term_totals::change(const strided& x, std::uint64_t first, std::uint64_t last, unsigned simd,
                         bool removing) {
  if (last - first < min_for_a_kernel) {
    for (; first < last; ++first) change(x[first], {}, removing);
  } else if (x.step == 1 && !rule_.skip.any()) {
    change(x.all.part(x.start + first, last - first), simd, removing);
  } else {
    std::array<double, 1024> present;
    while (first < last) {
      std::size_t count = 0;
      for (const std::uint64_t end = std::min(first + present.size(), last); first < end; ++first) {
        present[count] = x[first];
        count += rule_.skip(present[count]) ? 0 : 1;
      }
      change({present.data(), dtype::f64, count}, simd, removing);
    }
  }
}

void term_totals::merge(const term_totals& other) {
  sum_.merge(other.sum_);
  squares_.merge(other.squares_);
  minus_zeros_ = other.only_minus_zeros() ? minus_zeros_ + other.count() : other.minus_zeros_;
}

void term_totals::clear() {
  sum_.clear();
  squares_.clear();
  minus_zeros_ = 0;
}

long_accumulator term_totals::sum() const {
  if (!only_minus_zeros()) return sum_.total();
  long_accumulator zeros;
  zeros.note(0, count());
  return zeros;
}

double term_totals::round() const {
  if (rule_.lacks_terms(count()) || spoils_all()) return std::numeric_limits<double>::quiet_NaN();
  if (rule_.needs_squares()) {
    return exact_squares(sum_.finite(), squares_, rule_.ddof)
        .round(rule_.type, rule_.what == statistic::std);
  }
  if (only_minus_zeros()) return count() == 0 ? 0.0 : -0.0;
  const ending end = rule_.what == statistic::mean ? ending::mean : ending::sum;
  return to_double(sum_.round(rule_.type, end), rule_.type);
}

bool term_totals::spoils_all() const {
  const std::uint32_t flags = sum_.non_finite();
  return flags != 0 &&
         (rule_.needs_squares() || (flags != seen::plus_infinity && flags != seen::minus_infinity));
}

void term_totals::write_parts(double* parts, std::size_t stride) const {
  const bounded_form form = bounded_form::of(rule_);
  for (std::size_t i = 0; i < form.parts; ++i) parts[i * stride] = i == 0 ? form.no_term : 0;
  if (sum_.non_finite() != 0) {
    parts[stride] = std::numeric_limits<double>::quiet_NaN();
  } else if (rule_.needs_squares()) {
    if (count() != 0) write_moments(parts, stride);
  } else if (!only_minus_zeros()) {
    write_doubles(sum_.finite(), form.parts, parts, stride);
    double& error = parts[(form.parts - 1) * stride];
    error = std::abs(error);
  }
}

// Σ(x − p) = Σx − n·p, and Σ(x − p)² = Σx² − p·Σx − p·Σ(x − p).
void term_totals::write_moments(double* parts, std::size_t stride) const {
  const double pivot = parts[0] = from_bits<double>(sum_.round(dtype::f64, ending::mean));
  long_accumulator first = sum_.finite();
  first.add_product(-pivot, static_cast<double>(count()));
  long_accumulator second = squares_;
  add_multiple(second, sum_.finite(), -pivot);
  add_multiple(second, first, -pivot);
  write_doubles(first, 2, parts + stride, stride);
  if (second.is_zero()) return;
  write_doubles(second, 2, parts + 3 * stride, stride);
  parts[3 * stride] = std::max(parts[3 * stride], least_square);
}

const term_totals& range_totals::over(std::uint64_t first, std::uint64_t last) {
  // Starting again is cheaper than removing over half of the terms.
  if (!is_set_ || first < first_ || last < last_ || first - first_ > (last_ - first_) / 2) {
    totals_.clear();
    if (before_ != nullptr) totals_.merge(*before_);
    first_ = last_ = first;
    is_set_ = true;
  }
  totals_.remove(x_, std::exchange(first_, first), first, simd_);
  totals_.add(x_, std::exchange(last_, last), last, simd_);
  return totals_;
}

}  // namespace sumscope
