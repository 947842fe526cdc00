#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "base/number_text.hpp"
#include "io/converter.hpp"
#include "study/compare/measure.hpp"

namespace sumscope::study {
namespace {

using io::element_type;
using io::stored_type;

/// Parts whose doubles, from both sides, stay in L1.
constexpr std::size_t block = 1024;

/// The stored bits of part `i`, or the low 64 of them.
template <unsigned Bits>
std::uint64_t code_at(const char* bytes, std::size_t i) {
  if constexpr (Bits == 4) return static_cast<unsigned char>(bytes[i / 2]) >> 4 * (i % 2) & 15;
  std::uint64_t code = 0;
  std::memcpy(&code, bytes + i * (Bits / 8), std::min(Bits / 8, 8U));
  return code;
}

/// Calls `f` with `bits` as a constant.
template <class F>
auto with_width(unsigned bits, const F& f) {
  switch (bits) {
    case 4: return f(std::integral_constant<unsigned, 4>());
    case 8: return f(std::integral_constant<unsigned, 8>());
    case 16: return f(std::integral_constant<unsigned, 16>());
    case 32: return f(std::integral_constant<unsigned, 32>());
    case 64: return f(std::integral_constant<unsigned, 64>());
    default: return f(std::integral_constant<unsigned, 128>());
  }
}

std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 32;
}

/// Turns stored parts into doubles, a block at a time.
class widener {
 public:
  explicit widener(const element_type& type) : type_(type), converter_(type, type.widened) {
    if (type.bits > 8) return;
    std::array<unsigned char, 256> codes{};
    for (unsigned i = 0; i < codes.size(); ++i) codes[i] = static_cast<unsigned char>(i);
    converter_.run(codes.data(), type.count_in(codes.size()), floats_.data());
  }

  const double* run(const char* bytes, std::size_t count) {
    switch (type_.id) {
      case stored_type::f16: return fill<f16>(bytes, count, [](f16 x) { return widen(x); });
      case stored_type::bf16: return fill<bf16>(bytes, count, [](bf16 x) { return widen(x); });
      case stored_type::f32: return fill<float>(bytes, count, std::identity());
      case stored_type::i16: return fill<std::int16_t>(bytes, count, std::identity());
      case stored_type::u16: return fill<std::uint16_t>(bytes, count, std::identity());
      case stored_type::i64: return fill<std::int64_t>(bytes, count, std::identity());
      case stored_type::u64: return fill<std::uint64_t>(bytes, count, std::identity());
      default: break;
    }
    if (type_.bits > 8) {
      converter_.run(bytes, count, out_.data());
    } else if (type_.bits == 8) {
      for (std::size_t i = 0; i < count; ++i) out_[i] = floats_[code_at<8>(bytes, i)];
    } else {
      for (std::size_t i = 0; i < count; ++i) out_[i] = floats_[2 * code_at<4>(bytes, i)];
    }
    return out_.data();
  }

 private:
  template <class T, class F>
  const double* fill(const char* bytes, std::size_t count, const F& value_of) {
    for (std::size_t i = 0; i < count; ++i) {
      T x;
      std::memcpy(&x, bytes + i * sizeof x, sizeof x);
      out_[i] = static_cast<double>(value_of(x));
    }
    return out_.data();
  }

  const element_type& type_;
  io::converter converter_;
  std::array<float, 512> floats_{};  // the values in each byte, for types of up to 8 bits
  std::array<double, block> out_;
};

/// The sums over pairs that are all finite. They are taken about the first pair, so that a large
/// mean does not cancel the variance away.
template <class Real>
moments moments_in(const double* a, const double* b, std::size_t count) {
  Real x = 0, y = 0, xx = 0, yy = 0, xy = 0, dd = 0;
  double largest = 0;
  double largest_gap = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Real u = Real{a[i]} - a[0];
    const Real v = Real{b[i]} - b[0];
    const Real d = Real{a[i]} - b[i];
    x += u, y += v, xx += u * u, yy += v * v, xy += u * v, dd += d * d;
    largest = std::max(largest, std::max(std::abs(a[i]), std::abs(b[i])));
    largest_gap = std::max(largest_gap, std::abs(a[i] - b[i]));
  }
  const auto n = static_cast<long double>(count);
  moments m{count};
  m.dd = dd;
  m.mean_a = a[0] + x / n;
  m.mean_b = b[0] + y / n;
  m.var_a = xx - x / n * x;
  m.var_b = yy - y / n * y;
  m.cov = xy - x / n * y;
  m.aa = m.var_a + n * m.mean_a * m.mean_a;
  m.bb = m.var_b + n * m.mean_b * m.mean_b;
  m.largest = largest;
  m.largest_gap = std::min(largest_gap, DBL_MAX);
  return m;
}

std::string value_text(const element_type& type, const char* bytes, std::size_t i, double value) {
  if (type.id == stored_type::i64) return std::to_string(std::int64_t(code_at<64>(bytes, i)));
  if (type.id == stored_type::u64) return std::to_string(code_at<64>(bytes, i));
  return type.is_integer() ? fmt::format("{:.0f}", value) : shortest_text(value, type.widened);
}

class comparer {
 public:
  comparer(const stored_tensor& a, const stored_tensor& b, measured_tensor& out)
      : type_a_(*a.plain.type),
        type_b_(*b.plain.type),
        widen_a_(type_a_),
        widen_b_(type_b_),
        parts_(a.parts),
        numeric_(a.numeric),
        retyped_(a.form.type != b.form.type),
        has_ulps_(!retyped_ && out.floating && type_a_.bits <= 64),
        out_(out),
        apart_(out.shown.apart) {}

  void add(const char* a, const char* b, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; i += block) {
      add_block(a + type_a_.bytes_of(i), b + type_b_.bytes_of(i), std::min(block, count - i));
    }
  }

  void finish() {
    if (has_ulps_) {
      apart_.max_ulps = max_ulps_;
      apart_.ulp_histogram.assign(histogram_.begin(), histogram_.end());
      while (!apart_.ulp_histogram.empty() && apart_.ulp_histogram.back() == 0) {
        apart_.ulp_histogram.pop_back();
      }
    }
    if (!numeric_) return;
    const moments& m = out_.sums;
    apart_.relative = m.dd == 0 ? 0 : static_cast<double>(std::sqrt(m.dd / m.square()));
    out_.shown.max_absolute = m.largest_gap;
    if (apart_.differing != 0 && m.var_a > 0 && m.var_b > 0) {
      const auto r = static_cast<double>(m.cov / std::sqrt(m.var_a * m.var_b));
      out_.shown.correlation = std::clamp(r, -1.0, 1.0);
    }
  }

 private:
  void add_block(const char* a, const char* b, std::size_t count) {
    const bool same = !retyped_ && std::memcmp(a, b, type_a_.bytes_of(count)) == 0;
    if (numeric_ || !same) {
      const double* x = widen_a_.run(a, count);
      const double* y = same ? x : widen_b_.run(b, count);
      if (numeric_) add_moments(x, y, count);
      if (retyped_) {
        find_other_values(a, b, x, y, count);
      } else if (!same) {
        with_width(type_a_.bits, [&](auto bits) { find_other_bits<bits()>(a, b, x, y, count); });
      }
    }
    done_ += count;
  }

  void add_moments(const double* x, const double* y, std::size_t count) {
    moments m = moments_in<double>(x, y, count);
    constexpr double safe = 1e100;  // for squaring in a double
    const auto is_safe = [](double size) { return size == 0 || (size > 1 / safe && size < safe); };
    if (std::isfinite(m.dd) && is_safe(m.largest) && is_safe(m.largest_gap)) {
      return out_.sums.merge(m);
    }
    std::array<double, block> a;
    std::array<double, block> b;
    std::size_t finite = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isfinite(x[i]) && std::isfinite(y[i])) {
        a[finite] = x[i];
        b[finite++] = y[i];
      } else if (std::isnan(x[i]) && std::isnan(y[i])) {
        ++apart_.nans;
      } else if (x[i] != y[i]) {
        ++apart_.non_finite;
      }
    }
    if (finite != 0) out_.sums.merge(moments_in<long double>(a.data(), b.data(), finite));
  }

  void find_other_values(const char* a, const char* b, const double* x, const double* y,
                         std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i]))) count_part(a, b, x, y, i);
    }
  }

  template <unsigned Bits>
  void find_other_bits(const char* a, const char* b, const double* x, const double* y,
                       std::size_t count) {
    // Floats of one sign are ordered as their bits are. e8m0 alone has no sign bit.
    const std::uint64_t sign =
        type_a_.id == stored_type::f8e8m0 ? 0 : std::uint64_t{1} << (std::min(Bits, 64U) - 1);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t p = code_at<Bits>(a, i);
      const std::uint64_t q = code_at<Bits>(b, i);
      if (Bits == 128 ? std::memcmp(a + 16 * i, b + 16 * i, 16) == 0 : p == q) continue;
      count_part(a, b, x, y, i);
      out_.imbalance += scrambled(bits_of(x[i]) + p) - scrambled(bits_of(y[i]) + q);
      if (!std::isfinite(x[i]) || !std::isfinite(y[i])) {
        apart_.nan_payloads += std::isnan(x[i]) && std::isnan(y[i]) ? 1 : 0;
        continue;
      }
      if constexpr (Bits == 64) {
        constexpr std::uint64_t beyond_f32 = (std::uint64_t{1} << 29) - 1;
        out_.fits_f32 &= ((p | q) & beyond_f32) == 0;
      }
      const std::uint64_t m = p & ~sign;
      const std::uint64_t n = q & ~sign;
      const std::uint64_t ulps = ((p ^ q) & sign) != 0 ? m + n : std::max(m, n) - std::min(m, n);
      max_ulps_ = std::max(max_ulps_, ulps);
      ++histogram_[std::bit_width(ulps)];
    }
  }

  void count_part(const char* a, const char* b, const double* x, const double* y, std::size_t i) {
    const std::uint64_t element = parts_ == 1 ? done_ + i : (done_ + i) / parts_;
    if (apart_.differing == 0) {
      out_.shown.first = {element, numeric_ ? value_text(type_a_, a, i, x[i]) : "",
                          numeric_ ? value_text(type_b_, b, i, y[i]) : ""};
    }
    apart_.differing += element != latest_ ? 1 : 0;
    latest_ = element;
  }

  const element_type& type_a_;
  const element_type& type_b_;
  widener widen_a_;
  widener widen_b_;
  std::uint64_t parts_;
  bool numeric_;
  bool retyped_;
  bool has_ulps_;
  measured_tensor& out_;
  gap& apart_;
  std::uint64_t done_ = 0;             // parts
  std::uint64_t latest_ = UINT64_MAX;  // the element last found to differ
  std::uint64_t max_ulps_ = 0;
  std::array<std::uint64_t, 65> histogram_{};
};

}  // namespace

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

measured_tensor measure(const stored_tensor* a, const stored_tensor* b, io::source_cache& cache_a,
                        io::source_cache& cache_b, byte_meter& meter) {
  measured_tensor out;
  tensor_diff& shown = out.shown;
  shown.name = a != nullptr && (b == nullptr || !a->name.empty()) ? a->name : b->name;
  if (a != nullptr) shown.a = a->form;
  if (b != nullptr) shown.b = b->form;
  shown.status = a == nullptr                     ? tensor_status::only_in_b
                 : b == nullptr                   ? tensor_status::only_in_a
                 : a->form.shape != b->form.shape ? tensor_status::reshaped
                 : a->form.type != b->form.type   ? tensor_status::retyped
                                                  : tensor_status::identical;
  const bool comparable =
      shown.status == tensor_status::identical ||
      (shown.status == tensor_status::retyped && a->numeric && b->numeric && a->parts == b->parts);
  if (!comparable) return out;

  out.type = a->plain.type;
  out.floating = a->numeric && !out.type->is_integer();
  shown.apart.count = a->form.count;
  const std::uint64_t length = tensor_reader::length_for(*a, *b);
  tensor_reader from_a(*a, cache_a, length);
  tensor_reader from_b(*b, cache_b, length);
  comparer pairs(*a, *b, out);
  for (bool more = true; more;) {
    const auto x = from_a.next();
    const auto y = from_b.next();
    pairs.add(x.bytes, y.bytes, x.count);
    meter.advance(out.type->bytes_of(x.count));
    more = x.count != 0;
  }
  pairs.finish();
  if (shown.status == tensor_status::identical && shown.apart.differing != 0) {
    shown.status = tensor_status::differs;
  }
  return out;
}

}  // namespace sumscope::study
