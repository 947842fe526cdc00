// Data with a chosen condition number Σ|x|/|Σx|, of which any element can be made alone.
//
// Most values belong to triples (c, -a, -b) with a + b = c exactly. Their exponents are spread over
// log2(cond) binades, so that compensation too runs out of digits. The other values are positive
// and make up the whole sum. A keyed permutation scatters all of them. Pairs (c, -c) would be
// simpler, but sorting by magnitude would undo them.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/number_text.hpp"
#include "base/philox.hpp"
#include "io/generators/elementary.hpp"
#include "io/generators/families.hpp"

namespace sumscope::io {
namespace {

enum stream : std::uint64_t { triple_stream, rest_stream, key_stream };

/// Totals add up this many draws and take the rest at their mean, which is then within 1%.
constexpr std::uint64_t draws_counted = 4096;

using draw = std::array<std::uint64_t, 2>;
using slot_block = std::array<std::uint64_t, block_length>;

/// A permutation of [0, count): a bijection of the next power of two, repeated until it lands
/// inside.
class scatter {
 public:
  scatter(std::uint64_t count, std::uint64_t seed)
      : count_(count),
        mask_(std::bit_ceil(count) - 1),
        shift_(std::max((std::popcount(mask_) + 1) / 2, 1)) {
    for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i] = philox(seed, i, key_stream)[0];
  }

  /// Working through a list of those still outside avoids a mispredicted branch for each.
  void map(std::uint64_t first, std::size_t length, slot_block& slots) const {
    std::array<std::size_t, block_length> outside;
    for (std::size_t i = 0; i < length; ++i) {
      slots[i] = first + i;
      outside[i] = i;
    }
    while (length != 0) {
      std::size_t left = 0;
      for (std::size_t j = 0; j < length; ++j) {
        const std::size_t i = outside[j];
        slots[i] = mix(slots[i]);
        outside[left] = i;
        left += slots[i] >= count_ ? 1 : 0;
      }
      length = left;
    }
  }

 private:
  std::uint64_t mix(std::uint64_t x) const {
    for (const std::uint64_t key : keys_) {
      x = (x + key) * 0x9e3779b97f4a7c15 & mask_;
      x ^= x >> shift_;
    }
    return x;
  }

  std::uint64_t count_;
  std::uint64_t mask_;
  int shift_;
  std::array<std::uint64_t, 3> keys_{};
};

class ill_conditioned {
 public:
  ill_conditioned(const parameters& given, double cond)
      : count_(given.count()),
        seed_(given.seed()),
        fraction_bits_(format_of(given.type()).fraction_bits()),
        order_(count_, seed_) {
    const bool zero_sum = std::isinf(cond);
    if (count_ < 4 && cond != 1) given.fail("cond can only be 1 unless n is at least 4");
    // About n / cond values make the sum, so that none need be larger than those that cancel.
    const double cancelling = static_cast<double>(count_) * (1 - 1 / cond);
    triples_ = std::min(static_cast<std::uint64_t>(std::round(cancelling / 3)),
                        (zero_sum ? count_ : count_ - 1) / 3);
    if (triples_ == 0) return;

    // Every value is normal, and no order overflows the default accumulator.
    const int limit = format_of(given.type()).max_exponent();
    const int headroom = format_of(default_accumulator(given.type())).max_exponent() -
                         static_cast<int>(std::bit_width(count_));
    const int highest = std::min(limit, headroom) - 1;
    const int lowest = 1 - limit;
    const int wanted = zero_sum ? 2 * (fraction_bits_ + 1) : std::ilogb(cond);
    const int span = std::min(wanted, highest - lowest);
    level_step_ = (static_cast<uint128>(span + 1) << 64) / triples_;
    top_ = std::clamp((span + 1) / 2, lowest + span, highest);
    if (zero_sum) {
      rest_scale_ = 0;
      return;
    }

    const double ratio = cancelling_total(span) / rest_total();
    const auto scale_at = [&](int top) { return ratio * power_of_two(top) / (cond - 1); };
    while (top_ < highest && scale_at(top_) < power_of_two(lowest)) ++top_;
    rest_scale_ = scale_at(top_);
    if (rest_scale_ < power_of_two(lowest)) {
      // The margin keeps the printed limit reachable once it is rounded to two digits.
      given.fail(fmt::format(
          "{} values of {} reach cond from 1 to {:.1e}, and inf; raise n or choose a wider --dtype",
          count_, name_of(given.type()), 0.95 * (cond - 1) * (rest_scale_ / power_of_two(lowest))));
    }
  }

  void operator()(std::uint64_t first, value_block& out) const {
    const std::size_t length = std::min<std::uint64_t>(block_length, count_ - first);
    slot_block slots;
    order_.map(first, length, slots);
    // In a loop of their own, the draws overlap in the processor.
    std::array<draw, block_length> draws;
    for (std::size_t i = 0; i < length; ++i) draws[i] = draw_for(slots[i]);
    for (std::size_t i = 0; i < length; ++i) {
      const std::uint64_t slot = slots[i];
      if (slot < 3 * triples_) {
        const auto units = static_cast<double>(triple(draws[i])[slot % 3]);
        out[i] = units * power_of_two(-fraction_bits_) * power_of_two(top_ - level(slot / 3));
      } else {
        out[i] = rest_weight(draws[i]) * rest_scale_;
      }
    }
  }

 private:
  /// The first slots are the triples, whose members share a draw.
  draw draw_for(std::uint64_t slot) const {
    const bool cancels = slot < 3 * triples_;
    return philox(seed_, cancels ? slot / 3 : slot - 3 * triples_,
                  cancels ? triple_stream : rest_stream);
  }

  /// In units of the first member's last place. The other two are a quarter to three quarters of
  /// it.
  std::array<std::int64_t, 3> triple(const draw& random) const {
    const auto [size, cut] = random;
    const std::uint64_t whole = (size | std::uint64_t{1} << 63) >> (63 - fraction_bits_);
    const auto c = static_cast<std::int64_t>(whole);
    const auto a = c / 4 + static_cast<std::int64_t>(uint128{cut} * whole >> 65);
    const std::int64_t sign = 1 - 2 * static_cast<std::int64_t>(size & 1);
    return {sign * c, -sign * a, sign * (a - c)};
  }

  /// How many binades triple k lies below the largest.
  int level(std::uint64_t k) const { return static_cast<int>(level_step_ * k >> 64); }

  /// In [1, 2).
  static double rest_weight(const draw& random) {
    return from_bits<double>(bits_of(1.0) | random[0] >> 12);
  }

  /// Σ|x| over the triples, in units of 2^top.
  double cancelling_total(int span) const {
    // Deeper levels add nothing that a double would keep.
    const int deepest = std::min(span, 64);
    double total = 0;
    std::uint64_t k = 0;
    for (; k < std::min(triples_, draws_counted) && level(k) <= deepest; ++k) {
      total += std::abs(static_cast<double>(triple(draw_for(3 * k))[0])) *
               power_of_two(1 - fraction_bits_ - level(k));
    }
    while (k < triples_ && level(k) <= deepest) {
      const uint128 next_level = static_cast<uint128>(level(k) + 1) << 64;
      const std::uint64_t end =
          std::min(triples_, static_cast<std::uint64_t>((next_level - 1) / level_step_) + 1);
      total += static_cast<double>(end - k) * 3 * power_of_two(-level(k));
      k = end;
    }
    return total;
  }

  double rest_total() const {
    const std::uint64_t rest = count_ - 3 * triples_;
    const std::uint64_t counted = std::min(rest, draws_counted);
    double total = 1.5 * static_cast<double>(rest - counted);
    for (std::uint64_t k = 0; k < counted; ++k) total += rest_weight(draw_for(3 * triples_ + k));
    return total;
  }

  std::uint64_t count_;
  std::uint64_t seed_;
  int fraction_bits_;
  scatter order_;
  std::uint64_t triples_ = 0;
  uint128 level_step_ = 0;  ///< levels a triple, with 64 fraction bits
  int top_ = 0;             ///< the exponent of the largest triples
  double rest_scale_ = 1;
};

}  // namespace

block_maker make_ill_conditioned(parameters& given) {
  const double cond = given.real("cond", "1e8");
  if (!(cond >= 1)) given.fail("cond must be at least 1");
  if (given.count() == 0) return {};
  return ill_conditioned(given, cond);
}

}  // namespace sumscope::io
