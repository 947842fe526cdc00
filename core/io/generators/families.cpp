#include "io/generators/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/philox.hpp"
#include "io/generators/elementary.hpp"

namespace sumscope::io {
namespace {

using word_block = std::array<std::uint64_t, block_length>;

/// Element i gets word i mod 2 of draw i / 2.
word_block random_words(std::uint64_t seed, std::uint64_t first, std::uint64_t stream = 0) {
  word_block words;
  for (std::size_t i = 0; i < block_length; i += 2) {
    const auto draw = philox(seed, (first + i) / 2, stream);
    words[i] = draw[0];
    words[i + 1] = draw[1];
  }
  return words;
}

double negated_if(std::uint64_t low_bit, double x) {
  return from_bits<double>(bits_of(x) ^ low_bit << 63);
}

// Box and Muller's transform: each pair of normal values is a point at a random radius and angle.

double random_radius(std::uint64_t word) {
  return std::sqrt(-2 * natural_log(1 - unit_fraction(word)));
}

/// The angle is in the first eighth of the circle, and three more bits reflect it into any.
void place_on_circle(double radius, std::uint64_t word, double* pair) {
  constexpr double quarter_pi = 0x1.921fb54442d18p-1;
  const auto [sine, cosine] = sine_and_cosine(unit_fraction(word) * quarter_pi);
  const std::size_t swap = word >> 2 & 1;
  pair[swap] = negated_if(word, radius * cosine);
  pair[1 - swap] = negated_if(word >> 1, radius * sine);
}

void require_finite(const parameters& given, double value, std::string_view what) {
  if (std::isfinite(round_to(value, given.type()))) return;
  const bool wider_helps = std::isfinite(value);
  given.fail(fmt::format("{} must be finite in {}{}", what, name_of(given.type()),
                         wider_helps ? "; choose a wider --dtype" : ""));
}

block_maker uniform_between(const parameters& given, double low, double high) {
  require_finite(given, low, "low");
  require_finite(given, high, "high");
  if (low > high) given.fail(fmt::format("low ({}) is above high ({})", low, high));
  return [seed = given.seed(), low, high](std::uint64_t first, value_block& out) {
    const word_block words = random_words(seed, first);
    for (std::size_t i = 0; i < block_length; ++i) {
      // high - low could overflow.
      const double u = unit_fraction(words[i]);
      out[i] = std::clamp(low * (1 - u) + high * u, low, high);
    }
  };
}

}  // namespace

block_maker make_uniform(parameters& given) {
  const double low = given.real("low", "0");
  return uniform_between(given, low, given.real("high", "1"));
}

block_maker make_normal(parameters& given) {
  const double mean = given.real("mean", "0");
  const double sigma = given.real("sigma", "1");
  if (sigma < 0) given.fail("sigma must not be negative");
  // The radius is at most sqrt(2·53·ln 2) = 8.57.
  require_finite(given, std::abs(mean) + 8.6 * sigma, "the largest value, |mean| + 8.6 sigma,");
  return [seed = given.seed(), mean, sigma](std::uint64_t first, value_block& out) {
    const word_block words = random_words(seed, first);
    for (std::size_t i = 0; i < block_length; i += 2) out[i] = random_radius(words[i]);
    for (std::size_t i = 0; i < block_length; i += 2)
      place_on_circle(out[i], words[i + 1], &out[i]);
    for (double& x : out) x = mean + sigma * x;
  };
}

block_maker make_constant(parameters& given) {
  const double value = given.real("value", "0.1", given.type());
  return [value](std::uint64_t /*first*/, value_block& out) { out.fill(value); };
}

block_maker make_wide(parameters& given) {
  const auto widest = static_cast<std::uint64_t>(format_of(given.type()).max_exponent() - 1);
  const std::uint64_t usual = given.type() == dtype::f64 ? 300 : 100;
  const std::uint64_t range = given.whole("range", std::min(usual, widest));
  if (range < 1 || range > widest) {
    given.fail(fmt::format("range must be from 1 to {} for {}", widest, name_of(given.type())));
  }
  return [seed = given.seed(), range](std::uint64_t first, value_block& out) {
    const word_block words = random_words(seed, first);
    for (std::size_t i = 0; i < block_length; ++i) {
      const uint128 place = uint128{words[i]} * 2 * range;
      const int exponent = static_cast<int>(place >> 64) - static_cast<int>(range);
      const double fraction = unit_fraction(static_cast<std::uint64_t>(place));
      out[i] = negated_if(words[i], two_to_the(fraction) * power_of_two(exponent));
    }
  };
}

block_maker make_sparse(parameters& given) {
  const double density = given.real("density", "0.01");
  if (std::isnan(density) || density < 0 || density > 1) given.fail("density must be from 0 to 1");
  return [seed = given.seed(), density](std::uint64_t first, value_block& out) {
    const word_block chances = random_words(seed, first, 1);
    out.fill(0);
    for (std::size_t i = 0; i < block_length; i += 2) {
      const bool keep_first = unit_fraction(chances[i]) < density;
      const bool keep_second = unit_fraction(chances[i + 1]) < density;
      if (!keep_first && !keep_second) continue;
      const auto [radius, angle] = philox(seed, (first + i) / 2);
      place_on_circle(random_radius(radius), angle, &out[i]);
      if (!keep_first) out[i] = 0;
      if (!keep_second) out[i + 1] = 0;
    }
  };
}

block_maker make_alternating(parameters& given) {
  const double low = given.real("low", "1");
  if (low < 0) given.fail("low and high are magnitudes and must not be negative");
  return [magnitudes = uniform_between(given, low, given.real("high", "2"))](std::uint64_t first,
                                                                             value_block& out) {
    magnitudes(first, out);
    for (std::size_t i = 1; i < block_length; i += 2) out[i] = -out[i];
  };
}

block_maker make_ramp(parameters& given) {
  const double start = given.real("start", "0");
  const double step = given.real("step", "1");
  const auto at = [start, step](std::uint64_t i) { return start + static_cast<double>(i) * step; };
  require_finite(given, start, "start");
  require_finite(given, at(std::max<std::uint64_t>(given.count(), 1) - 1), "the last value");
  return [at](std::uint64_t first, value_block& out) {
    for (std::size_t i = 0; i < block_length; ++i) out[i] = at(first + i);
  };
}

}  // namespace sumscope::io
