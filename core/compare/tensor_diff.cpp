#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/number_text.hpp"
#include "compare/measure.hpp"
#include "compare/printed_limit.hpp"
#include "io/converter.hpp"

namespace sumscope::compare {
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
  const uint128 product = uint128{x ^ 0xbf58476d1ce4e5b9} * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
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
        has_rows_(out.floating && type_a_.bits >= 32 && (out.printed_limit || a.is_column)),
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
    // A short column may list unlike things, such as a total and an accuracy. In a long one, a sum
    // whose terms nearly cancel errs as much as the usual one does.
    const bool is_short = apart_.count <= 32 || sized_rows_ == 0;
    out_.far_number = least_fitting_size_ >
                      (is_short ? 0 : std::exp2(exponents_ / static_cast<double>(sized_rows_) + 1));
    const moments& m = out_.sums;
    apart_.relative = m.dd == 0 ? 0 : static_cast<double>(std::sqrt(m.dd / m.square()));
    out_.shown.max_absolute = m.largest_gap;
    if (apart_.differing != 0 && m.var_a > 0 && m.var_b > 0) {
      const auto r = static_cast<double>(m.cov / std::sqrt(m.var_a * m.var_b));
      out_.shown.correlation = std::clamp(r, -1.0, 1.0);
    }
  }

 private:
  /// Each row is a result of its own, which a far larger one must not excuse.
  void weigh_rows(const double* x, const double* y, std::size_t count) {
    const auto is_single = [](double value) { return static_cast<float>(value) == value; };
    for (std::size_t i = 0; i < count; ++i) {
      const double size = std::max(std::abs(x[i]), std::abs(y[i]));
      if (size == 0 || !std::isfinite(x[i]) || !std::isfinite(y[i])) continue;
      exponents_ += std::ilogb(size);
      ++sized_rows_;
      if (x[i] == y[i]) continue;
      const double limit = out_.printed_limit                   ? printed_limit(x[i], y[i])
                           : is_single(x[i]) && is_single(y[i]) ? f32_limit
                                                                : f64_limit;
      const double fitting = std::abs(x[i] - y[i]) / (limit_slack * limit);
      if (fitting > size) least_fitting_size_ = std::max(least_fitting_size_, fitting);
    }
  }

  void add_block(const char* a, const char* b, std::size_t count) {
    const bool same = !retyped_ && std::memcmp(a, b, type_a_.bytes_of(count)) == 0;
    if (numeric_ || !same) {
      const double* x = widen_a_.run(a, count);
      const double* y = same ? x : widen_b_.run(b, count);
      const bool finite = numeric_ && add_moments(x, y, count);
      for (std::size_t i = 0; out_.printed_limit > f64_limit && !same && i < count; ++i) {
        if (x[i] != y[i])
          out_.printed_limit = std::min(*out_.printed_limit, printed_limit(x[i], y[i]));
      }
      if (has_rows_ && !same) weigh_rows(x, y, count);
      const bool lone_double = apart_.count == 1 && type_a_.id == stored_type::f64;
      for (std::size_t i = 0; (out_.printed_limit || lone_double) && !same && i < count; ++i) {
        out_.clock_or_count |= may_be_clock_or_count(x[i], y[i]);
      }
      if (retyped_) {
        find_other_values(a, b, x, y, count);
      } else if (!same) {
        with_width(type_a_.bits,
                   [&](auto bits) { find_other_bits<bits()>(a, b, x, y, count, finite); });
      }
    }
    done_ += count;
  }

  /// Returns whether every value is finite.
  bool add_moments(const double* x, const double* y, std::size_t count) {
    if (const std::optional<moments> sums = quick_moments({x, count}, {y, count})) {
      out_.sums.merge(*sums);
      return true;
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
    if (finite != 0) out_.sums.merge(careful_moments({a.data(), finite}, {b.data(), finite}));
    return finite == count;
  }

  void find_other_values(const char* a, const char* b, const double* x, const double* y,
                         std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i]))) count_part(a, b, x, y, i);
    }
  }

  template <unsigned Bits>
  void find_other_bits(const char* a, const char* b, const double* x, const double* y,
                       std::size_t count, bool finite) {
    const bool one_by_one = Bits == 128 || parts_ != 1 || apart_.differing == 0;
    for (std::size_t i = 0; one_by_one && i < count; ++i) {
      const bool same = Bits == 128 ? std::memcmp(a + 16 * i, b + 16 * i, 16) == 0
                                    : code_at<Bits>(a, i) == code_at<Bits>(b, i);
      if (!same) count_part(a, b, x, y, i);
    }
    // Floats of one sign are ordered as their bits are. e8m0 alone has no sign bit.
    const std::uint64_t sign =
        type_a_.id == stored_type::f8e8m0 ? 0 : std::uint64_t{1} << (std::min(Bits, 64U) - 1);
    const auto rank = [sign](std::uint64_t code) {
      const auto flip = -static_cast<std::int64_t>((code & sign) != 0);
      return (static_cast<std::int64_t>(code & ~sign) ^ flip) - flip;
    };
    // Which pairs differ is as good as random, so nothing here branches on it.
    std::uint64_t differing = 0, imbalance = 0, changed_bits = 0, most = max_ulps_;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t p = code_at<Bits>(a, i);
      const std::uint64_t q = code_at<Bits>(b, i);
      const std::uint64_t differs = p != q;
      differing += differs;
      imbalance += Bits == 128 ? scrambled(p + bits_of(x[i])) - scrambled(q + bits_of(y[i]))
                               : scrambled(p) - scrambled(q);
      if (!finite && !(std::isfinite(x[i]) && std::isfinite(y[i]))) {
        apart_.nan_payloads += std::isnan(x[i]) && std::isnan(y[i]) ? differs : 0;
        continue;
      }
      if constexpr (Bits == 64) changed_bits |= (p | q) & -differs;
      const std::int64_t m = rank(p);
      const std::int64_t n = rank(q);
      const std::uint64_t flip = -static_cast<std::uint64_t>(m < n);
      const std::uint64_t ulps = ((static_cast<std::uint64_t>(m) - n) ^ flip) - flip;
      most = std::max(most, ulps);
      histogram_[std::bit_width(ulps | 1) - (ulps == 0 ? 1 : 0)] += differs;
    }
    constexpr std::uint64_t beyond_f32 = (std::uint64_t{1} << 29) - 1;
    out_.fits_f32 &= (changed_bits & beyond_f32) == 0;
    out_.imbalance += imbalance;
    max_ulps_ = most;
    if (!one_by_one) apart_.differing += differing;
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
  bool has_rows_;
  double exponents_ = 0;  // the sum of those of `sized_rows_`
  std::uint64_t sized_rows_ = 0;
  double least_fitting_size_ = 0;  // that would excuse the gap of each row beyond its own limit
  measured_tensor& out_;
  gap& apart_;
  std::uint64_t done_ = 0;             // parts
  std::uint64_t latest_ = UINT64_MAX;  // the element last found to differ
  std::uint64_t max_ulps_ = 0;
  std::array<std::uint64_t, 65> histogram_{};
};

}  // namespace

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
  out.floating = a->numeric && !out.type->is_integer() && !(a->whole && b->whole);
  if (out.floating && (a->printed || b->printed)) out.printed_limit = f32_limit;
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

}  // namespace sumscope::compare
