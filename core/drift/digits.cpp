// Generated digits. Only IEEE operations are used, since libm's last bits differ between machines.
#include <algorithm>
#include <cmath>

#include "base/philox.hpp"
#include "base/text.hpp"
#include "drift/images.hpp"
#include "io/generators/elementary.hpp"

namespace sumscope::drift {
namespace {

constexpr std::size_t digit_side = 8;
constexpr std::uint64_t training_count = 2000;
constexpr std::uint64_t held_out_count = 500;
constexpr std::uint64_t digit_stream = 0xd161'7500'0000'0000;

// Each stroke is a list of points, x and then y, on a grid from 0 to 8 with y downwards.
constexpr std::string_view shapes[] = {"401104174877847140", "224048",      "123060731888",
                                       "1140723475673817",   "500585 6268", "70101353765817",
                                       "6023163868765415",   "008038",      "441240724416487644",
                                       "73441240717458"};

struct point {
  double x;
  double y;
};

double squared_distance(point p, point from, point to) {
  const point along{to.x - from.x, to.y - from.y};
  const point to_p{p.x - from.x, p.y - from.y};
  const double share = std::clamp(
      (to_p.x * along.x + to_p.y * along.y) / (along.x * along.x + along.y * along.y + 1e-9), 0.0,
      1.0);
  const point gap{to_p.x - share * along.x, to_p.y - share * along.y};
  return gap.x * gap.x + gap.y * gap.y;
}

void add_digit(image_set& into, std::uint64_t index) {
  philox_sequence random(index, digit_stream);
  const auto between = [&](double low, double high) {
    return low + (high - low) * io::unit_fraction(random.next());
  };
  const auto digit = static_cast<std::uint32_t>(index % std::size(shapes));
  const double width = between(0.4, 0.7);
  const double height = between(0.68, 0.85);
  const double slant = between(-0.2, 0.2);
  const double tilt = between(-0.12, 0.12);
  const point centre{between(2.9, 4.1), between(3.2, 3.8)};
  const double pen = between(0.85, 1.2);

  std::vector<std::pair<point, point>> lines;
  for (const std::string_view stroke : split(shapes[digit], ' ')) {
    point last{};
    for (std::size_t i = 0; i + 1 < stroke.size(); i += 2) {
      const double x = stroke[i] - '4' + between(-0.9, 0.9);
      const double y = stroke[i + 1] - '4' + between(-0.9, 0.9);
      const point next{centre.x + width * x + slant * y, centre.y + height * y + tilt * x};
      if (i != 0) lines.emplace_back(last, next);
      last = next;
    }
  }
  for (std::size_t row = 0; row < digit_side; ++row) {
    for (std::size_t column = 0; column < digit_side; ++column) {
      const point pixel{static_cast<double>(column), static_cast<double>(row)};
      double nearest = digit_side * digit_side;
      for (const auto& [from, to] : lines) {
        nearest = std::min(nearest, squared_distance(pixel, from, to));
      }
      const double ink = std::clamp(1.5 * (pen - std::sqrt(nearest)), 0.0, 1.0);
      into.pixels.push_back(static_cast<float>(std::floor(16 * ink + 0.5) / 16));
    }
  }
  into.classes.push_back(digit);
  into.indices.push_back(index);
}

}  // namespace

labelled_images generate_digits() {
  labelled_images made{
      "generated digits", digit_side, digit_side, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {}, {}, {}};
  for (std::uint64_t i = 0; i < training_count + held_out_count; ++i) {
    add_digit(i < training_count ? made.training : made.held_out, i);
  }
  return made;
}

}  // namespace sumscope::drift
