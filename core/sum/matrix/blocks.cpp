// A product is cut into blocks of entries, which threads take in any order. A block takes its terms
// in steps along k, and each step starts from the sums that the last one left. So no cut reaches an
// entry's bits.
#include <atomic>
#include <optional>

#include "number/pieces.hpp"
#include "sum/environment.hpp"
#include "sum/matrix/exact_strips.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// A panel of so many rows leaves half of a 512 KiB L2. On Zen 3, 144 rows with steps twice as long
// made `exact` 7% slower.
constexpr std::size_t block_rows = 264;
constexpr std::size_t block_columns = 1024;
// With one row there is no panel of `b`, so its lines are read in longer runs.
constexpr std::size_t one_row_columns = 4096;
constexpr std::size_t one_row_depth = 4096;

template <class A>
class block_worker {
 public:
  block_worker(const product_kernels<A>& kernels, unsigned simd, bool exact)
      : kernels_(kernels), proofs_(matrix_kernels_for(simd).proofs), panels_(kernels) {
    if (exact) exact_.emplace(simd);
  }

  void run(const matrix_product& block) {
    if constexpr (std::is_same_v<A, double>) {
      if (exact_ && (block.a.type == dtype::f64 || block.out.type == dtype::f64) &&
          block.depth != 0)
        return by_splitting(block);
    }
    const bool in_place = block.rows == 1 && (block.b.row_step == 1 || block.b.column_step == 1) &&
                          (exact_ || default_accumulator(block.b.type) == dtype_of<A>);
    const std::size_t direct = in_place ? block.columns - block.columns % strip_width : 0;
    if (direct != 0) by_one_row(block.part(0, 0, 1, direct));
    if (direct != block.columns)
      by_panels(block.part(0, direct, block.rows, block.columns - direct));
  }

 private:
  void start(const matrix_product& p, A* sums) const {
    const bool has_bias = p.bias.data != nullptr;
    const std::size_t width = std::max(p.columns, strip_width);
    // The empty sum is +0.
    const A nothing = p.depth == 0 ? A{0} : -A{0};
    for (std::size_t i = 0; i < p.rows && (!has_bias || p.columns < width); ++i)
      std::fill_n(sums + i * strip_pitch<A>, width, nothing);
    if (has_bias) kernels_.pack(p.bias, p.rows, p.columns, sums, strip_pitch<A>);
  }

  void finish(const matrix_product& strip, A* sums, [[maybe_unused]] std::size_t height,
              [[maybe_unused]] std::size_t column) {
    if constexpr (std::is_same_v<A, double>) {
      if (exact_ && strip.depth != 0) {
        exact_->settle_plain(column, sums, height, row_squares_.data(), &column_squares_[column]);
      } else if (size_of(strip.out.type) == 2) {
        for (A* row = sums; row != sums + strip.rows * strip_pitch<A>; row += strip_pitch<A>) {
          for (A& sum : std::span(row, strip.columns)) sum = round_to(sum, strip.out.type);
        }
      }
    }
    kernels_.unpack(sums, strip_pitch<A>, strip.rows, strip.columns, strip.out);
  }

  void start_proofs(const matrix_product& block) {
    if (!exact_) return;
    exact_->start_block(block);
    row_squares_.assign(block.rows, 0);
    column_squares_.assign(block.columns + strip_width, 0);
  }

  void by_panels(const matrix_product& block) {
    const std::size_t step = step_length(block.depth, panel_depth<A>);
    const std::size_t steps = std::max<std::size_t>(divide_up(block.depth, step), 1);
    // After a single step, a strip is done with its sums.
    const std::size_t apart = steps == 1 ? 0 : block.rows * strip_pitch<A>;
    A* const all =
        sums_.reserve((block.columns - 1) / strip_width * apart + block.rows * strip_pitch<A>);
    start_proofs(block);
    for (std::size_t k = 0; k < steps * step; k += step) {
      const std::size_t depth = std::min(step, block.depth - k);
      const A* const a = panels_.pack_rows(block, k, depth);
      if constexpr (std::is_same_v<A, double>) {
        if (exact_) proofs_.row_squares(a, block.rows, depth, row_squares_.data());
      }
      for (std::size_t column = 0; column < block.columns; column += strip_width) {
        const matrix_product strip = block.strip(column);
        A* const sums = all + column / strip_width * apart;
        if (k == 0) start(strip, sums);
        multiply({a, panels_.pack_strip(strip, k, depth), strip.rows, strip.columns, depth}, sums,
                 column);
        if (k + depth == block.depth) finish(strip, sums, step + steps, column);
      }
    }
  }

  void multiply(const panels<A>& of, A* sums, [[maybe_unused]] std::size_t column) {
    if constexpr (std::is_same_v<A, double>) {
      if (exact_) {
        proofs_.column_squares(of.b, of.columns, of.depth, &column_squares_[column]);
        return proofs_.add(of, sums);
      }
    }
    kernels_.chain(of, sums);
  }

  void by_one_row(const matrix_product& block) {
    A* const sums = sums_.reserve(block.columns + strip_pitch<A>);
    start(block, sums);
    start_proofs(block);
    std::size_t height = 0;
    for (std::size_t k = 0; k < block.depth; k += one_row_depth) {
      const std::size_t depth = std::min(one_row_depth, block.depth - k);
      const row_product<A> of{panels_.pack_rows(block, k, depth), block.b.from(k, 0), block.columns,
                              depth, sums};
      if constexpr (std::is_same_v<A, double>) {
        if (exact_) {
          proofs_.row_squares(of.a, 1, depth, row_squares_.data());
          height += proofs_.add_row(of, column_squares_.data());
          continue;
        }
      }
      kernels_.chain_row(of);
    }
    for (std::size_t column = 0; column < block.columns; column += strip_width)
      finish(block.strip(column), sums + column, height, column);
  }

  void by_splitting(const matrix_product& block) {
    exact_->start_block(block);
    A* const sums = sums_.reserve(block.rows * strip_pitch<A>);
    for (std::size_t column = 0; column < block.columns; column += strip_width) {
      const matrix_product strip = block.strip(column);
      exact_->compute(column, sums);
      kernels_.unpack(sums, strip_pitch<A>, strip.rows, strip.columns, strip.out);
    }
  }

  const product_kernels<A>& kernels_;
  const proof_kernels& proofs_;
  panel_pair<A> panels_;
  scratch<A> sums_;
  std::optional<exact_strips> exact_;
  std::vector<double> row_squares_;
  std::vector<double> column_squares_;
};

// Lanes run along a row of the result, so that should be long, and packed.
bool is_better_transposed(const matrix_product& p) {
  constexpr std::size_t few = 8;
  if (std::min(p.rows, p.columns) < few) return p.columns < p.rows;
  return p.out.column_step != 1 && p.out.row_step == 1;
}

template <class A>
void run_blocks(product_batch& batch, const product_kernels<A>& kernels, bool exact,
                execution how) {
  if (batch.count() == 0) return;
  batch.join_rows();
  const bool transposed = is_better_transposed(batch[0]);
  const auto product = [&](std::size_t i) { return transposed ? batch[i].transposed() : batch[i]; };
  const matrix_product first = product(0);
  if (first.rows == 0 || first.columns == 0) return;

  // In the bytes that a sum reads in that time: a multiplication is a quarter for each of A's four.
  const double terms = static_cast<double>(batch.count()) * static_cast<double>(first.columns) *
                       static_cast<double>(first.depth + 16) * static_cast<double>(first.rows + 8);
  const unsigned threads = useful_threads(
      how.threads, static_cast<std::uint64_t>(std::min(terms * sizeof(A) / 16, 0x1p60)));
  // Whole tiles and strips, in blocks that go evenly round the threads.
  constexpr std::size_t tile = 12;
  const std::size_t tiles = divide_up(first.rows, tile);
  const std::size_t strips = divide_up(first.columns, strip_width);
  std::size_t down = divide_up(first.rows, block_rows);
  std::size_t across = divide_up(first.columns, first.rows == 1 ? one_row_columns : block_columns);
  const auto count = [&] { return batch.count() * down * across; };
  while (count() % threads != 0 && count() < 8 * std::size_t{threads} &&
         (down < tiles || across < strips)) {
    const bool is_tall = first.rows * across > first.columns * down;
    ++(across == strips || (is_tall && down < tiles) ? down : across);
  }

  std::atomic<std::size_t> next = 0;
  const auto work = [&](unsigned /*thread*/) {
    block_worker<A> worker(kernels, how.simd, exact);
    for (std::size_t i = next++; i < count(); i = next++) {
      const auto row = [&](std::size_t n) {
        return std::min(piece_start(tiles, down, i % down + n) * tile, first.rows);
      };
      const auto column = [&](std::size_t n) {
        return std::min(piece_start(strips, across, i / down % across + n) * strip_width,
                        first.columns);
      };
      worker.run(product(i / down / across)
                     .part(row(0), column(0), row(1) - row(0), column(1) - column(0)));
    }
  };
  if (threads > 1 && count() > 1)
    return run_on_threads(static_cast<unsigned>(std::min<std::size_t>(threads, count())), work);
  const default_environment environment;
  work(0);
}

}  // namespace

void exact_products(product_batch batch, execution how) {
  run_blocks(batch, matrix_kernels_for(how.simd).doubles, true, how);
}

void fused_products(product_batch batch, dtype accumulator, execution how) {
  const matrix_kernels& kernels = matrix_kernels_for(how.simd);
  accumulator == dtype::f64 ? run_blocks(batch, kernels.doubles, false, how)
                            : run_blocks(batch, kernels.floats, false, how);
}

double fused_dot_product(values x, values y, dtype accumulator, unsigned simd) {
  if (x.count == 0) return 0;
  const default_environment environment;
  const matrix_kernels& kernels = matrix_kernels_for(simd);
  return accumulator == dtype::f64 ? kernels.doubles.chain_one(x, y)
                                   : kernels.floats.chain_one(x, y);
}

}  // namespace sumscope
