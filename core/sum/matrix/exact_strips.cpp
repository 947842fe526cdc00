#include "sum/matrix/exact_strips.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "number/pieces.hpp"
#include "sum/exact_products.hpp"

namespace sumscope {
namespace {

constexpr std::size_t sums_pitch = strip_pitch<double>;
constexpr double roundoff = 0x1p-53;

double floor_to_power(double x) {
  return from_bits<double>(bits_of(x) & format_of(dtype::f64).infinity());
}

// At least the true norm of `count` terms, with room for a few more roundings of its own.
double norm_above(double squares, std::size_t count) {
  return std::sqrt(squares) * (1 + static_cast<double>(count + 16) * 0x1p-49);
}

// The same for doubles, whose squares can underflow. Within these limits nothing overflows later,
// and what underflows is far below the bound.
double limited_norm(double squares, std::size_t count) {
  return squares > 0x1p800 ? infinity : norm_above(std::max(squares, 0x1p-800), count);
}

double lowest_bit(double x) {
  const double size = std::abs(x);
  const std::uint64_t bits = bits_of(size);
  return x == 0 ? infinity : floor_to_power(size - from_bits<double>(bits & (bits - 1)));
}

struct sum_and_error {
  double sum;
  double error;
};

// Knuth's exact addition.
sum_and_error add_exactly(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// a + b, rounded once. A double that was rounded to odd can be rounded again with no harm.
double round_sum(double a, double b, dtype type) {
  if (b == 0) return round_to(a, type);
  if (type == dtype::f64) return a + b;
  const auto [sum, error] = add_exactly(a, b);
  std::uint64_t bits = bits_of(sum);
  if (error != 0) bits = (bits - ((error < 0) != (sum < 0) ? 1 : 0)) | 1;
  return round_to(from_bits<double>(bits), type);
}

// What all within `reach` of high + low + bias rounds to. Only `low` has the sign of a zero.
std::optional<double> round_interval(double high, double low, double bias, double reach,
                                     dtype type) {
  const sum_and_error products = add_exactly(high == 0 ? -0.0 : high, low);
  const sum_and_error all = add_exactly(products.sum, bias);
  const sum_and_error rest = add_exactly(products.error, all.error);
  reach += std::abs(rest.error);
  if (!std::isfinite(reach + all.sum)) return std::nullopt;
  if (reach == 0) return round_sum(all.sum, rest.sum, type);
  reach += (reach + std::abs(rest.sum)) * 0x1p-50;
  const double lower = round_sum(all.sum, rest.sum - reach, type);
  const double upper = round_sum(all.sum, rest.sum + reach, type);
  return bits_of(lower) == bits_of(upper) ? std::optional(lower) : std::nullopt;
}

double bias_at(const matrix_product& p, std::size_t row, std::size_t column) {
  if (p.bias.data == nullptr) return -0.0;
  const matrix at = p.bias.from(row, column);
  return with_type(at.type, [&]<class T>(T value) -> double {
    std::memcpy(&value, at.data, sizeof value);
    return widen(value);
  });
}

}  // namespace

exact_strips::exact_strips(unsigned simd)
    : kernels_(matrix_kernels_for(simd)), simd_(simd), panels_(kernels_.doubles) {}

template <class Decide>
void exact_strips::decide_open(Decide decide) {
  for (std::size_t row = 0; row < open_.size(); ++row) {
    for (std::uint64_t left = open_[row]; left != 0; left &= left - 1) {
      const int column = std::countr_zero(left);
      if (decide(row, static_cast<std::size_t>(column))) open_[row] ^= std::uint64_t{1} << column;
    }
  }
}

std::size_t exact_strips::count_open() const {
  std::size_t count = 0;
  for (const std::uint64_t row : open_) count += row != 0 ? std::popcount(row) : 0;
  return count;
}

void exact_strips::start_block(const matrix_product& block) {
  block_ = block;
  rows_.end = columns_.end = 0;
  spacing_ = 0;
}

// The lines are the columns of `lines.b`.
void exact_strips::measure(const matrix_product& lines, std::size_t first, std::size_t last,
                           line_measures& into) {
  into.squares.resize(first);
  into.squares.resize(last + strip_width, 0);
  into.quanta.resize(first);
  into.quanta.resize(last + strip_width, infinity);
  // Packed rows are read in few long runs.
  const std::size_t step = lines.b.column_step == 1 ? 16 : panel_depth<double>;
  for (std::size_t k = 0; k < lines.depth; k += step) {
    const std::size_t depth = std::min(step, lines.depth - k);
    for (std::size_t j = first; j < last; j += strip_width) {
      const matrix_product strip = lines.strip(j);
      const double* const panel = panels_.pack_strip(strip, k, depth);
      kernels_.proofs.column_squares(panel, strip.columns, depth, &into.squares[j]);
      kernels_.proofs.column_quanta(panel, strip.columns, depth, &into.quanta[j]);
    }
  }
  for (std::size_t j = first; j < last; ++j) into.quanta[j] = floor_to_power(into.quanta[j]);
  into.end = last;
}

void exact_strips::measure_rows() {
  if (rows_.end == 0) measure(block_.transposed(), 0, block_.rows, rows_);
}

void exact_strips::measure_lines() {
  measure_rows();
  if (column_ < columns_.end) return;
  // Where the strip before needed it too, those after are likely to.
  const bool again = column_ == columns_.end && column_ != 0 && block_.b.column_step == 1;
  measure(block_, column_, std::min(column_ + (again ? 32 : 1) * strip_width, block_.columns),
          columns_);
}

// An entry in the long accumulator costs about what measuring two lines does, and twenty if one of
// its own must be gathered. The rows are measured once for many strips.
bool exact_strips::is_worth_measuring() const {
  const bool packed = strip_.a.column_step == 1 && strip_.b.row_step == 1;
  return count_open() * (packed ? 2 : 20) > strip_width || strip_.depth < 256 ||
         column_ < columns_.end;
}

double exact_strips::quantum(std::size_t row, std::size_t column) const {
  return rows_.quanta[row] * columns_.quanta[column_ + column];
}

void exact_strips::settle_plain(std::size_t column, double* sums, std::size_t height,
                                const double* row_squares, const double* column_squares) {
  column_ = column;
  strip_ = block_.strip(column);
  const dtype type = strip_.out.type;
  std::array<double, strip_width> column_norms{};
  for (std::size_t j = 0; j < strip_.columns; ++j)
    column_norms[j] = norm_above(column_squares[j], strip_.depth);
  // A partial sum that holds the bias is at most |sum| + Σ|a·b|, to first order. Four more
  // roundings cover the test's own.
  const double steps = static_cast<double>(height + 4) * roundoff;
  const double slack = steps * (1 + 4 * steps);
  open_.resize(strip_.rows);
  for (std::size_t i = 0; i < strip_.rows; ++i) {
    open_[i] = kernels_.proofs.round_row(sums + i * sums_pitch, strip_.columns,
                                         norm_above(row_squares[i], strip_.depth),
                                         column_norms.data(), slack, type);
  }
  // Nothing here can overflow, so an infinity or a NaN is what any order gives.
  decide_open(
      [&](std::size_t i, std::size_t j) { return !std::isfinite(sums[i * sums_pitch + j]); });
  if (count_open() == 0) return;
  const auto keep_unrounded = [&](auto quantum_of) {
    decide_open([&](std::size_t i, std::size_t j) {
      const double bias = bias_at(strip_, i, j);
      const double most =
          norm_above(row_squares[i], strip_.depth) * column_norms[j] + std::abs(bias);
      if (!(most < 0x1p53 * std::min(quantum_of(i, j), lowest_bit(bias)))) return false;
      sums[i * sums_pitch + j] = round_to(sums[i * sums_pitch + j], type);
      return true;
    });
  };
  // For one row, measuring each column would take twice as long as the product did.
  if (block_.rows == 1 && block_.b.column_step == 1 && block_.columns % strip_width == 0 &&
      (spacing_ != 0 || is_worth_measuring())) {
    measure_rows();
    if (spacing_ == 0)
      spacing_ = kernels_.proofs.least_spacing(block_.b, block_.columns, block_.depth);
    keep_unrounded([&](std::size_t, std::size_t) { return rows_.quanta[0] * spacing_; });
    if (count_open() == 0) return;
  }
  if (!is_worth_measuring()) return settle_singly(sums);

  measure_lines();
  keep_unrounded([&](std::size_t i, std::size_t j) { return quantum(i, j); });
  // Splitting takes a sixth of the time for each entry, but takes them all.
  if (6 * count_open() > strip_.rows * strip_.columns) settle_split(sums);
  settle_singly(sums);
}

void exact_strips::compute(std::size_t column, double* sums) {
  column_ = column;
  strip_ = block_.strip(column);
  open_.assign(strip_.rows, ~std::uint64_t{0} >> (strip_width - strip_.columns));
  measure_lines();
  settle_split(sums);
  settle_singly(sums);
}

void exact_strips::settle_split(double* sums) {
  const std::size_t size = strip_.rows * sums_pitch;
  double* const high = parts_.reserve(2 * size);
  double* const low = high + size;
  std::vector<double> row_norms(strip_.rows);
  std::array<double, strip_width> column_norms{};
  for (std::size_t i = 0; i < strip_.rows; ++i)
    row_norms[i] = limited_norm(rows_.squares[i], strip_.depth);
  for (std::size_t j = 0; j < strip_.columns; ++j)
    column_norms[j] = limited_norm(columns_.squares[column_ + j], strip_.depth);
  // With Σ|a·b| below 2p, a sum that starts at 6p stays between 4p and 8p.
  const auto scale = [&](std::size_t i, std::size_t j) {
    return floor_to_power(row_norms[i] * column_norms[j]);
  };
  for (std::size_t i = 0; i < strip_.rows; ++i) {
    for (std::size_t j = 0; j < strip_width; ++j) high[i * sums_pitch + j] = 6 * scale(i, j);
  }
  std::fill_n(low, size, -0.0);
  const std::size_t step = step_length(strip_.depth, panel_depth<double>);
  for (std::size_t k = 0; k < strip_.depth; k += step) {
    const std::size_t depth = std::min(step, strip_.depth - k);
    kernels_.proofs.add_split(
        {panels_.pack_rows(strip_, k, depth), panels_.pack_strip(strip_, k, depth), strip_.rows,
         strip_.columns, depth},
        low, high);
  }

  // Each product left at most half of the high sum's spacing, p·2^-50. That was rounded once, and
  // then by the additions of its own step and those of the steps.
  const double left_over = static_cast<double>(strip_.depth) * 0x1p-51;
  const double steps = static_cast<double>(step + divide_up(strip_.depth, step) + 4) * roundoff;
  decide_open([&](std::size_t i, std::size_t j) {
    const std::size_t at = i * sums_pitch + j;
    const double bias = bias_at(strip_, i, j);
    const double p = scale(i, j);
    // Only a NaN in a line makes its norm one.
    const bool has_nan = std::isnan(row_norms[i] + column_norms[j]);
    if (has_nan || (std::isfinite(p) && !std::isfinite(bias))) {
      sums[at] = has_nan ? NAN : bias;
      return true;
    }
    const double most = p * left_over;
    const double reach = most < 0x1p53 * quantum(i, j) ? 0 : most * steps * (1 + 4 * steps);
    const std::optional<double> found =
        round_interval(high[at] - 6 * p, low[at], bias, reach, strip_.out.type);
    if (found) sums[at] = *found;
    return found.has_value();
  });
}

// Lines that are not packed are gathered a piece at a time, and once for all of a group's entries.
void exact_strips::settle_singly(double* sums) {
  constexpr std::size_t group_rows = 8;
  constexpr std::size_t piece = 1024;
  const dtype type = strip_.a.type;
  std::vector<long_accumulator> totals;
  for (std::size_t first = 0; first < strip_.rows; first += group_rows) {
    const std::size_t last = std::min(first + group_rows, strip_.rows);
    std::uint64_t columns = 0;
    std::size_t count = 0;
    for (std::size_t i = first; i < last; ++i) {
      columns |= open_[i];
      count += open_[i] != 0 ? std::popcount(open_[i]) : 0;
    }
    if (count == 0) continue;
    const auto for_each_entry = [&](auto use) {
      auto total = totals.begin();
      for (std::size_t i = first; i < last; ++i) {
        for (std::uint64_t left = open_[i]; left != 0; left &= left - 1)
          use(i, static_cast<std::size_t>(std::countr_zero(left)), *total++);
      }
    };
    totals.assign(count, {});
    const std::size_t length = std::min(piece, strip_.depth);
    double* const room = lines_.reserve((group_rows + std::popcount(columns)) * length);
    for (std::size_t k = 0; k < strip_.depth; k += length) {
      const std::size_t depth = std::min(length, strip_.depth - k);
      double* next = room;
      const auto gather = [&](const matrix& factors) -> const void* {
        if (factors.column_step == 1 &&
            reinterpret_cast<std::uintptr_t>(factors.data) % size_of(type) == 0)
          return factors.data;
        factors.copy_row(depth, next);
        return std::exchange(next, next + length);
      };
      const void* of_row[group_rows] = {};
      const void* of_column[strip_width] = {};
      for_each_entry([&](std::size_t i, std::size_t j, long_accumulator& total) {
        if (of_row[i - first] == nullptr) of_row[i - first] = gather(strip_.a.from(i, k));
        if (of_column[j] == nullptr) of_column[j] = gather(strip_.b.from(k, j).transposed());
        exact_add_products(total, {of_row[i - first], type, depth}, {of_column[j], type, depth},
                           {simd_});
      });
    }
    for_each_entry([&](std::size_t i, std::size_t j, long_accumulator& total) {
      total.add(bias_at(strip_, i, j));
      sums[i * sums_pitch + j] = to_double(total.round(strip_.out.type), strip_.out.type);
    });
  }
}

}  // namespace sumscope
