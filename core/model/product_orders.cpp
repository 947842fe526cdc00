#include "model/product_orders.hpp"

#include <numeric>

#include "model/permutation.hpp"
#include "model/trees.hpp"

namespace sumscope {
namespace {

// For factors that `type` holds. A double holds the product of two 16-bit numbers, and a sum that
// is rounded to odd can be rounded again with no harm.
double multiply_add(double a, double b, double c, dtype type) {
  if (type == dtype::f64) return std::fma(a, b, c);
  if (type == dtype::f32)
    return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
  double sum = a * b + c;
  const double from_c = sum - a * b;
  const double lost = (a * b - (sum - from_c)) + (c - from_c);
  if (std::isfinite(sum) && lost != 0 && bits_of(sum) % 2 == 0)
    sum = std::nextafter(sum, lost * infinity);
  return round_to(sum, type);
}

class product_run {
 public:
  product_run(const product_order& order, values x, values y)
      : order_(order),
        left_{x, order.types.accumulate},
        right_{y, order.types.accumulate},
        first_(order.joins_onto_bias && x.count != 0 ? 1 : 0),
        depth_(x.count - first_),
        length_(std::max<std::uint64_t>(
            order.part_length != 0 ? order.part_length : divide_up(depth_, order.parts), 1)) {}

  std::uint64_t part_count() const { return divide_up(depth_, length_); }
  std::uint64_t longest_part() const { return std::min(length_, depth_); }

  double total() const {
    const rounding_adder joining{{}, order_.join};
    const rounding_adder storing{{}, order_.store};
    double sum = first_ == 0 ? -0.0 : joining.narrow(left_.leaf(0) * right_.leaf(0));
    for_each_part([&](std::uint64_t begin, std::uint64_t end) {
      sum = joining.add(sum, joining.narrow(storing.narrow(part(begin, end))));
    });
    return sum;
  }

  traced trace(trace_sink& sink) const {
    const dtype type = order_.types.accumulate;
    tracing_adder steps(left_.x, type, sink);
    const auto product = [&](std::uint64_t i) {
      const auto [a, b] = factors(i);
      return traced{static_cast<std::int64_t>(i), i, a * b,
                    std::isfinite(a * b) ? std::fma(a, b, -(a * b)) : 0};
    };
    const auto rounded = [&](const traced& term) {
      return steps.step(term, {}, left_.narrow(term.sum));
    };
    traced sum = first_ == 0 ? traced() : rounded(product(0));
    for_each_part([&](std::uint64_t begin, std::uint64_t end) {
      std::vector<traced> lanes(std::min(order_.lanes, end - begin));
      for (std::uint64_t i = begin; i < end; ++i) {
        traced& lane = lanes[(i - begin) & (order_.lanes - 1)];
        const auto [a, b] = factors(i);
        lane = order_.fuses ? steps.step(lane, product(i), multiply_add(a, b, lane.sum, type))
                            : steps.add(lane, rounded(product(i)));
      }
      sum = steps.add(sum, fold(steps, std::span(lanes), order_.lanes));
    });
    return sum;
  }

  double factor(const rounding_adder& of, std::uint64_t i) const {
    return order_.tf32 && i >= first_ ? to_tf32(of.leaf(i), *order_.tf32) : of.leaf(i);
  }
  std::pair<double, double> factors(std::uint64_t i) const {
    return {factor(left_, i), factor(right_, i)};
  }

 private:
  /// In the order in which they are joined.
  template <class Use>
  void for_each_part(Use use) const {
    const std::vector<std::uint32_t> arrivals =
        order_.run ? arrival_order(static_cast<std::uint32_t>(part_count()), *order_.run)
                   : std::vector<std::uint32_t>();
    for (std::uint64_t i = 0; i < part_count(); ++i) {
      const std::uint64_t begin = first_ + (order_.run ? arrivals[i] : i) * length_;
      use(begin, std::min(begin + length_, first_ + depth_));
    }
  }

  double part(std::uint64_t begin, std::uint64_t end) const {
    const dtype type = order_.types.accumulate;
    if (order_.exact_parts) {
      long_accumulator exact;
      for (std::uint64_t i = begin; i < end; ++i) exact.add(factor(left_, i) * factor(right_, i));
      return to_double(exact.round(type), type);
    }
    std::vector<double> lanes(std::min(order_.lanes, end - begin), -0.0);
    for (std::uint64_t i = begin; i < end; ++i) {
      double& lane = lanes[(i - begin) & (order_.lanes - 1)];
      const auto [a, b] = factors(i);
      lane = order_.fuses ? multiply_add(a, b, lane, type) : left_.add(lane, left_.narrow(a * b));
    }
    return fold(left_, std::span(lanes), order_.lanes);
  }

  const product_order& order_;
  rounding_adder left_;
  rounding_adder right_;
  std::uint64_t first_;
  std::uint64_t depth_;
  std::uint64_t length_;
};

}  // namespace

double to_tf32(double factor, tf32_rounding how) {
  const auto narrow = static_cast<float>(factor);
  if (!std::isfinite(narrow)) return narrow;
  const std::uint32_t bits = bits_of(narrow);
  const std::uint32_t raises[] = {0x1000, 0xfff + (bits >> 13 & 1), 0};
  return from_bits<float>((bits + raises[static_cast<int>(how)]) & ~0x1fffU);
}

double product_order::result(values x, values y) const {
  if (x.count == 0) return 0;
  return round_to(product_run(*this, x, y).total(), types.round_to);
}

std::optional<traced> product_order::trace(values x, values y, trace_sink& sink) const {
  const dtype type = types.accumulate;
  if (tf32 || store != type || join != type || !holds(type, x.type)) return std::nullopt;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    const double size = std::abs(x[i] * y[i]);
    const bool is_special = x[i] == 0 || y[i] == 0 || !std::isfinite(x[i]) || !std::isfinite(y[i]);
    if (!is_special && (size < 0x1p-968 || std::isinf(size))) return std::nullopt;
  }
  return product_run(*this, x, y).trace(sink);
}

// Each term passes through so many roundings, each of which errs by a share of its result or, where
// that underflows, by half of the least subnormal.
std::optional<double> product_order::bound(values x, values y, double value) const {
  if (!std::isfinite(value) || !holds(types.accumulate, x.type)) return std::nullopt;
  const product_run work(*this, x, y);
  double sizes = 0;
  double moved = 0;  // by the rounding of the factors
  for (std::uint64_t i = 0; i < x.count; ++i) {
    const auto [a, b] = work.factors(i);
    sizes += std::abs(a * b);
    moved += std::abs((a - x[i]) * b) + std::abs(x[i] * (b - y[i]));
  }
  const auto terms = static_cast<double>(x.count);
  const auto joins = static_cast<double>(work.part_count() + 1);
  const std::uint64_t in_part = exact_parts ? 1
                                            : divide_up(work.longest_part(), lanes) +
                                                  std::bit_width(lanes - 1) + (fuses ? 0 : 1);
  double shares = static_cast<double>(in_part) * unit_roundoff(types.accumulate);
  // Twice that of doubles covers the underflows in the loop above.
  double underflows =
      terms * (3 * half_spacing(0, types.accumulate) + 4 * half_spacing(0, dtype::f64));
  if (!holds(store, types.accumulate)) {
    shares += unit_roundoff(store);
    underflows += joins * half_spacing(0, store);
  }
  if (work.part_count() > 1 || joins_onto_bias || !holds(join, store)) {
    shares += joins * unit_roundoff(join);
    underflows += joins * half_spacing(0, join);
  }
  // The product of the factors 1 + u is below e^shares.
  const double growth = inflate(std::expm1(inflate(shares, 4)), 4);
  double total = inflate(growth * sizes + moved + (1 + growth) * underflows, x.count + 12);
  if (!holds(types.round_to, join)) total = add_up(total, half_spacing(value, types.round_to));
  return std::isfinite(total) ? std::optional(total) : std::nullopt;
}

}  // namespace sumscope
