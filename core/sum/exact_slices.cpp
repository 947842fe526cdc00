// Exact sums along an axis.
#include <bit>
#include <cmath>
#include <mutex>
#include <vector>

#include "number/pieces.hpp"
#include "sum/bounded_kernel.hpp"
#include "sum/exact.hpp"
#include "sum/exact_kernel.hpp"
#include "sum/gather.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Long columns are gathered this many rows at a time, so that the copies stay in the cache.
constexpr std::uint64_t band_rows = 2 * exact_block_size;
constexpr std::uint64_t columns_at_once = 1024;

// The totals of some neighbouring columns of one matrix. Threads share its bands of rows.
std::vector<long_accumulator> column_totals(const slices& matrix, std::uint64_t first,
                                            std::uint64_t last, execution how) {
  std::vector<long_accumulator> totals(last - first);
  std::mutex merging;
  const std::uint64_t bands = divide_up(matrix.length, band_rows);
  const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(
      useful_threads(how.threads, matrix.length * totals.size() * size_of(matrix.all.type)),
      bands));
  run_on_threads(threads, [&](unsigned t) {
    std::vector<long_accumulator> mine(totals.size());
    for (std::uint64_t band = piece_start(bands, threads, t);
         band < piece_start(bands, threads, t + 1); ++band) {
      const std::uint64_t rows = std::min(band_rows, matrix.length - band * band_rows);
      const values part = matrix.all.part(band * band_rows * matrix.inner, rows * matrix.inner);
      for_each_slice({part, 1, rows, matrix.inner}, first, last,
                     [&](std::uint64_t column, values terms) {
                       exact_add(mine[column - first], terms, {how.simd});
                     });
    }
    const std::lock_guard lock(merging);
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i].merge(mine[i]);
  });
  return totals;
}

// The rows that are taken as one, so that a few columns fill the lanes. Joining them again has
// a fixed cost, so a small matrix is left as it is.
std::uint64_t rows_as_one(const slices& x) {
  constexpr std::uint64_t enough = 64;
  return x.length * x.inner < 256 * enough ? 1 : std::bit_ceil(divide_up(enough, x.inner));
}

/// Adds neighbouring columns where they lie, a lane for each, in sums that carry a bound.
class column_adder {
 public:
  column_adder(const slices& x, dtype type, ending end, unsigned simd)
      : x_(x),
        end_(end),
        simd_(simd),
        rule_{end == ending::mean ? statistic::mean : statistic::sum, 0, type},
        kernels_(bounded_kernels_for(rule_, simd)),
        folded_(rows_as_one(x)),
        pitch_(divide_up(std::min(x.inner * folded_, columns_at_once), 2 * tile_lanes) * 2 *
               tile_lanes),
        size_(bounded_form::of(rule_).parts * pitch_),
        counts_(pitch_, static_cast<double>(x.length)),
        found_(pitch_) {}

  /// Takes the columns of one matrix from `first` on, as many as go at once.
  void run(std::uint64_t outer, std::uint64_t first, unsigned threads, double* results) {
    const std::uint64_t width = std::min(columns_at_once, x_.inner - first);
    const std::uint64_t start = outer * x_.length * x_.inner;
    threads = useful_threads(threads, x_.length * width * size_of(x_.all.type));
    // Tables of different threads share no cache line.
    const std::size_t apart = size_ + tile_lanes;
    cells_.assign(threads * apart, 0);
    const std::uint64_t rows = x_.length / folded_;
    const auto from_row = [&](std::uint64_t row) {
      const std::uint64_t from = start + row * x_.inner + first;
      return x_.all.part(from, x_.all.count - from);
    };
    const auto add_share = [&](unsigned t) {
      const std::uint64_t row = piece_start(rows, threads, t);
      std::fill_n(&cells_[t * apart], pitch_, -0.0);
      kernels_.add_rows({&cells_[t * apart], 0, pitch_}, from_row(row * folded_),
                        piece_start(rows, threads, t + 1) - row, width * folded_,
                        x_.inner * folded_);
    };
    threads == 1 ? add_share(0) : run_on_threads(threads, add_share);
    const keyed_table table{cells_.data(), 0, pitch_};
    for (unsigned t = 1; t < threads; ++t) kernels_.join(table, &cells_[t * apart], 1);
    if (folded_ > 1) {
      unfold(table);
      kernels_.add_rows(table, from_row(rows * folded_), x_.length % folded_, width, x_.inner);
    }
    kernels_.finish(table, 1, counts_.data(), rule_, found_.data());
    settle_doubts({x_.all.part(start, x_.length * x_.inner), 1, x_.length, x_.inner}, first, width,
                  threads);
    std::copy_n(found_.begin(), width, results + outer * x_.inner + first);
  }

 private:
  // Joins the upper half of the lanes to the lower, until each column has one.
  void unfold(const keyed_table& table) const {
    std::vector<double> upper(size_);
    for (std::size_t half = folded_ / 2 * x_.inner; half >= x_.inner; half /= 2) {
      for (std::size_t part = 0; part < size_; part += pitch_)
        std::copy_n(table.cells + part + half, half, &upper[part]);
      kernels_.join(table, upper.data(), 1);
    }
  }

  // Columns that share cache lines are gathered together.
  void settle_doubts(const slices& matrix, std::uint64_t first, std::uint64_t width,
                     unsigned threads) {
    constexpr std::uint64_t near = 8;
    for (std::uint64_t i = 0; i < width; ++i) {
      if (!std::isnan(found_[i])) continue;
      std::uint64_t last = i;
      for (std::uint64_t j = i; j < std::min(last + near, width); ++j) {
        if (std::isnan(found_[j])) last = j;
      }
      for (const long_accumulator& total :
           column_totals(matrix, first + i, first + last + 1, {simd_, threads})) {
        found_[i++] = to_double(total.round(rule_.type, end_), rule_.type);
      }
      i = last;
    }
  }

  const slices& x_;
  ending end_;
  unsigned simd_;
  output_rule rule_;
  const bounded_kernels& kernels_;
  std::uint64_t folded_;
  std::size_t pitch_;
  std::size_t size_;
  std::vector<double> counts_;
  std::vector<double> found_;
  std::vector<double> cells_;
};

// Threads share the groups of columns if there are enough to go round, and otherwise each one's
// rows.
void sum_columns_in_place(const slices& x, dtype type, ending end, execution how, double* results) {
  const std::uint64_t across = divide_up(x.inner, columns_at_once);
  const std::uint64_t groups = x.outer * across;
  const unsigned threads = useful_threads(how.threads, x.all.bytes());
  const unsigned sharing = groups >= 4 * std::uint64_t{threads} ? threads : 1;
  run_on_threads(sharing, [&](unsigned t) {
    column_adder adder(x, type, end, how.simd);
    for (std::uint64_t i = piece_start(groups, sharing, t); i < piece_start(groups, sharing, t + 1);
         ++i)
      adder.run(i / across, i % across * columns_at_once, threads / sharing, results);
  });
}

}  // namespace

void exact_results(const slices& x, dtype type, ending end, execution how, double* results) {
  // Fewer columns would leave most lanes idle.
  if (x.inner > 1 && x.length != 0 && x.inner * rows_as_one(x) >= 4)
    return sum_columns_in_place(x, type, end, how, results);
  // Threads share the slices if there are enough to go round, and otherwise each slice.
  const unsigned threads = useful_threads(how.threads, x.all.bytes());
  const unsigned sharing = x.count() >= 4 * std::uint64_t{threads} ? threads : 1;
  const execution each{how.simd, threads / sharing};
  run_on_threads(sharing, [&](unsigned t) {
    for_each_slice(x, piece_start(x.count(), sharing, t), piece_start(x.count(), sharing, t + 1),
                   [&](std::uint64_t slice, values terms) {
                     results[slice] = to_double(exact_bits(terms, type, end, each), type);
                   });
  });
}

}  // namespace sumscope
