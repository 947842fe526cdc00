#include <algorithm>
#include <cmath>
#include <map>

#include "report/rows.hpp"
#include "study/sweep/summary.hpp"

namespace sumscope::report {
namespace {

constexpr std::size_t max_lattice_points = 150;

// The next number of `type` above or below a finite value.
double neighbour(double value, dtype type, bool above) {
  const double size = std::abs(value);
  const bool outwards = value == 0 || (value > 0) == above;
  const double inside = outwards ? size : std::nextafter(size, 0);
  const int spacing =
      inside == 0 ? format_of(type).quantum_exponent() : spacing_exponent(std::ilogb(inside), type);
  return value + std::ldexp(above ? 1.0 : -1.0, spacing);
}

std::vector<double> lattice_between(double least, double greatest, dtype type) {
  for (int margin = 0; margin < 3; ++margin) {
    if (const double next = neighbour(least, type, false); std::isfinite(next)) least = next;
    if (const double next = neighbour(greatest, type, true); std::isfinite(next)) greatest = next;
  }
  std::vector<double> points{least};
  while (points.back() < greatest) {
    if (points.size() == max_lattice_points) return {};
    points.push_back(neighbour(points.back(), type, true));
  }
  return points;
}

strategy_summary tally(std::span<const recorded_row> rows) {
  std::map<std::uint64_t, std::uint64_t> runs;
  for (const recorded_row& row : rows) ++runs[bits_of(*row.number)];
  strategy_summary counted;
  for (const auto& [bits, count] : runs)
    counted.outcomes.push_back({from_bits<double>(bits), count});
  std::ranges::sort(counted.outcomes, {}, [](const outcome& o) {
    return std::pair(std::isnan(o.value), std::isnan(o.value) ? 0 : o.value);
  });
  return counted;
}

}  // namespace

lattice_histogram histogram_of(std::span<const recorded_row> rows, std::size_t max_bars) {
  lattice_histogram found;
  const strategy_summary counted = tally(rows);
  found.distinct = counted.outcomes.size();
  // A double cannot hold the truth, so distances are taken from a result whose error is known.
  const auto anchor = std::ranges::find_if(rows, [](const recorded_row& row) {
    return std::isfinite(*row.number) && row.error && std::isfinite(*row.error);
  });
  found.has_finite_truth = anchor != rows.end();
  found.in_ulps = found.has_finite_truth && anchor->ulp;
  const auto place = [&](double value) {
    if (!found.has_finite_truth) return value;
    return (value - *anchor->number + *anchor->error) / anchor->ulp.value_or(1);
  };

  std::vector<histogram_bin> finite = histogram(counted, max_bars);
  const std::vector<histogram_bin> bins = finite;
  std::erase_if(finite, [](const histogram_bin& bin) { return !std::isfinite(bin.least); });
  const dtype type = rows.empty() ? dtype::f64 : rows[0].round_to.value_or(dtype::f64);
  double pitch = 0;
  if (!finite.empty()) {
    const double least = finite[0].least;
    for (const double value : lattice_between(least, finite.back().greatest, type)) {
      found.lattice.push_back(place(value));
    }
    pitch =
        place(finite.size() > 1 ? finite[1].least : neighbour(least, type, true)) - place(least);
  }
  for (const histogram_bin& bin : bins) {
    if (bin.runs == 0) continue;
    const auto first = std::ranges::find_if(rows, [&](const recorded_row& row) {
      return same_number(*row.number, bin.least) ||
             (*row.number >= bin.least && *row.number <= bin.greatest);
    });
    const bool is_finite = std::isfinite(bin.least);
    const double middle = is_finite ? place(bin.least) / 2 + place(bin.greatest) / 2 : bin.least;
    const double half = is_finite && std::isfinite(pitch) ? 0.42 * pitch : 0;
    found.bars.push_back(
        {middle - half, middle + half, bin.least, bin.greatest, bin.runs,
         first == rows.end() ? 0 : static_cast<std::size_t>(first - rows.begin())});
  }
  return found;
}

}  // namespace sumscope::report
