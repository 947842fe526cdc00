#include "sum/wide_adder.hpp"

#include <cmath>

#include "sum/prefetch.hpp"

namespace sumscope {
namespace {

constexpr format doubles = format_of(dtype::f64);

// A sample takes as long as a few dozen terms do singly.
constexpr std::size_t sample_size = 16;
constexpr std::size_t shortest_sampled = 256;
constexpr int blocks_between_samples = 16;
// The window has some 36 binades. Ordinary data reaches far below its median, and little above.
constexpr int binades_above_median = 10;
// On Zen 5 the bins draw level with the sieve where a third of the terms stray.
constexpr std::size_t terms_per_stray = 3;
// Fewer terms go straight into the limbs, so that rare outliers need no table.
constexpr std::size_t fewest_binned = 64;

// The exponent fields of the terms that `bulk` holds exactly.
int max_field(route bulk) { return bulk.top + doubles.max_exponent() - 1; }
int min_field(route bulk) {
  return bulk.quantum(dtype::f64, sieve_levels - 1) - doubles.quantum_exponent() + 1;
}

double min_with_field(int field) {
  return from_bits<double>(static_cast<std::uint64_t>(field) << doubles.fraction_bits());
}

}  // namespace

route route_for_bulk(const double* x, std::size_t count, const exact_kernels& kernels) {
  if (count < shortest_sampled) return {};
  // Odd, or the rows of a matrix would all show the same column.
  const std::size_t stride = (count / sample_size - 1) | 1;
  int fields[sample_size] = {doubles.max_exponent()};
  int* end = fields;
  for (std::size_t i = 0; i < sample_size; ++i) {
    const double term = std::abs(x[i * stride]);
    if (term != 0) *end++ = static_cast<int>(bits_of(term) >> doubles.fraction_bits());
  }
  int* const median = fields + (end - fields) / 2;
  std::nth_element(fields, median, end);

  const int level_bits = kernels.with_levels[sieve_levels].level_bits;
  // The first level must be able to reach the top of its binade.
  const int highest = doubles.max_exponent() - doubles.precision + level_bits - 1;
  const route bulk{sieve_levels, level_bits,
                   std::min(*median - doubles.max_exponent() + binades_above_median, highest)};
  const std::size_t strays = std::count_if(
      fields, end, [&](int field) { return field < min_field(bulk) || field > max_field(bulk); });
  return strays * terms_per_stray <= sample_size ? bulk : route{};
}

void wide_adder::add(const double* x, std::size_t count, bool from_memory, block_sum& block) {
  const bool may_sieve = kernels_.sieve_beats_bins || !may_allocate_;
  if (may_sieve && bulk_.levels == 0 && --blocks_until_sample_ < 0) {
    bulk_ = route_for_bulk(x, count, kernels_);
    blocks_until_sample_ = blocks_between_samples;
  }
  if (bulk_.levels == 0) return add_singly(x, count, from_memory, block);
  sieve(x, count, from_memory, block);
}

void wide_adder::sieve(const double* x, std::size_t count, bool from_memory, block_sum& block) {
  const int least = min_field(bulk_);
  const int greatest = max_field(bulk_);
  const sieve_window window{bulk_.top, min_with_field(least), min_with_field(greatest + 1)};
  alignas(cache_line) double strays[exact_block_size];
  const std::size_t left = kernels_.sieve(x, count, window, from_memory, block, strays);
  add_levels(total_, block, bulk_, dtype::f64);
  add_singly(strays, left, false, block);
  block.min_field = std::min(block.min_field, least);
  block.max_field = std::max(block.max_field, greatest);
  if (left * terms_per_stray > count) bulk_ = {};
}

void wide_adder::add_singly(const double* x, std::size_t count, bool from_memory,
                            block_sum& block) {
  if (count >= fewest_binned && may_allocate_ && bins_.open()) {
    return bins_.add(x, count, from_memory, block);
  }
  kernels_.with_levels[0].sum(x, count, 0, from_memory, block);
  if (!block_span::of(block, dtype::f64).finite) return;
  for (std::size_t i = 0; i < count; ++i) total_.add_part(decode(bits_of(x[i]), doubles));
}

}  // namespace sumscope
