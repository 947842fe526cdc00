#include <array>
#include <bit>

#include "model/library_parts.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

// The sum is built for AVX2 at most, and its other builds use rows of the same size.
constexpr unsigned vector_bits = 256;
constexpr std::size_t streams = 4;
constexpr std::size_t max_torch_lanes = 8;
// No thread is started for fewer elements.
constexpr std::uint64_t grain = 32768;

template <class Adder>
using wide_row = std::array<value_of<Adder>, streams * max_torch_lanes>;

// Sums `count` rows of `width` lanes, where add_row(sums, i) adds row i. There are four levels of
// sums, and each but the top is passed up when it has had a group of additions.
template <class Adder, class AddRow>
wide_row<Adder> cascade(Adder& a, std::uint64_t count, std::size_t width, AddRow add_row) {
  const int log_count = count < 2 ? 0 : 64 - std::countl_zero(count - 1);
  const int log_group = std::max(4, log_count / 4);
  std::array<wide_row<Adder>, 4> levels{};
  for (wide_row<Adder>& level : levels) level.fill(a.nothing());
  for (std::uint64_t i = 0; i < count; ++i) {
    add_row(levels[0], i);
    const int full_levels = std::min(3, std::countr_zero(i + 1) / log_group);
    for (int k = 0; k < full_levels; ++k) {
      for (std::size_t l = 0; l < width; ++l) {
        levels[k + 1][l] = a.add(levels[k + 1][l], levels[k][l]);
        levels[k][l] = a.nothing();
      }
    }
  }
  for (std::size_t k = 1; k < levels.size(); ++k) {
    for (std::size_t l = 0; l < width; ++l) levels[0][l] = a.add(levels[0][l], levels[k][l]);
  }
  return levels[0];
}

// Deals rows round robin to four cascades and joins those. The first `lanes` hold the result.
template <class Adder, class Item>
wide_row<Adder> four_cascades(Adder& a, std::uint64_t rows, std::size_t lanes, Item item) {
  const auto add_row = [&](value_of<Adder>* sums, std::uint64_t row) {
    for (std::size_t l = 0; l < lanes; ++l) sums[l] = a.add(sums[l], item(row, l));
  };
  wide_row<Adder> sums =
      cascade(a, rows / streams, streams * lanes, [&](wide_row<Adder>& level, std::uint64_t i) {
        for (std::size_t s = 0; s < streams; ++s) add_row(&level[s * lanes], i * streams + s);
      });
  for (std::uint64_t row = rows / streams * streams; row < rows; ++row) add_row(sums.data(), row);
  for (std::size_t i = lanes; i < streams * lanes; ++i) {
    sums[i % lanes] = a.add(sums[i % lanes], sums[i]);
  }
  return sums;
}

struct shape_of_vectors {
  std::size_t loaded;  // elements
  std::size_t lanes;   // as many, or half as many for a 16-bit type
};

shape_of_vectors vectors_of(dtype loaded) {
  return {lanes_in(vector_bits, loaded), lanes_in(vector_bits, default_accumulator(loaded))};
}

// What one thread does with n consecutive terms.
template <class Adder, class Term>
value_of<Adder> serial(Adder& a, std::uint64_t n, shape_of_vectors whole, Term term) {
  const shape_of_vectors v = n < whole.loaded ? shape_of_vectors{1, 1} : whole;
  const std::uint64_t rows = n / v.loaded;
  const wide_row<Adder> sums = four_cascades(a, rows, v.lanes, [&](std::uint64_t r, std::size_t l) {
    const value_of<Adder> low = term(r * v.loaded + l);
    return v.loaded == v.lanes ? low : a.add(low, term(r * v.loaded + v.lanes + l));
  });
  value_of<Adder> total = a.zero();
  for (std::uint64_t i = rows * v.loaded; i < n; ++i) total = a.add(total, term(i));
  for (std::size_t l = 0; l < v.lanes; ++l) total = a.add(total, sums[l]);
  return total;
}

// Over a strided axis, columns that come four vectors at a time each get one cascade, and the rest
// get four. Where a thread has less than a vector of columns, they come four at a time.
bool has_one_cascade(const torch_setting& s, std::uint64_t n) {
  const auto [outer, inner, slice] = s.place;
  const shape_of_vectors v = vectors_of(s.loaded);
  std::uint64_t last_share = 0;
  if (s.threads > 1 && outer * n * inner >= grain && outer < s.threads && outer < inner) {
    const std::uint64_t share = divide_up(inner, s.threads);
    const std::uint64_t unit = 128 / size_of(s.loaded);
    last_share = (inner - 1) / share * share / unit * unit;
  }
  const std::uint64_t group = inner - last_share < v.loaded ? streams : streams * v.lanes;
  return slice % inner < inner / group * group;
}

template <class Adder>
value_of<Adder> torch_sum(Adder& a, std::uint64_t n, const torch_setting& s) {
  shape_of_vectors v = vectors_of(s.loaded);
  if (s.place.strided()) {
    if (has_one_cascade(s, n)) {
      const auto add_term = [&](auto& sums, std::uint64_t i) {
        sums[0] = a.add(sums[0], a.leaf(i));
      };
      return a.add(a.zero(), cascade(a, n, 1, add_term)[0]);
    }
    v = {1, 1};
  }
  const auto piece = [&](std::uint64_t first, std::uint64_t length) {
    return serial(a, length, v, [&](std::uint64_t i) { return a.leaf(first + i); });
  };
  if (s.threads == 1 || n < grain || !s.place.alone()) return piece(0, n);

  const std::uint64_t length =
      divide_up(n, std::min<std::uint64_t>(s.threads, divide_up(n, grain)));
  std::vector<value_of<Adder>> slots(s.threads, a.zero());
  for (std::uint64_t first = 0; first < n; first += length) {
    const value_of<Adder> total = piece(first, std::min(length, n - first));
    slots[first / length] = size_of(s.loaded) == 2 ? stored_as(a, total, s.loaded) : total;
  }
  return serial(a, slots.size(), v, [&](std::uint64_t i) { return slots[i]; });
}

}  // namespace

model_ptr torch_model(arithmetic types, torch_setting setting) {
  model_ptr sum = make_tree_model(
      bare(types), [=](auto& a, std::uint64_t n) { return torch_sum(a, n, setting); });
  const bool narrows = size_of(setting.loaded) == 2 && setting.threads > 1;
  return finished(std::move(sum), types, mean_rule::divided,
                  narrows ? bound_rule::stepwise : bound_rule::height);
}

}  // namespace sumscope
