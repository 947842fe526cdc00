#include "sum/fixed.hpp"

#include <algorithm>
#include <bit>

#include "number/pieces.hpp"
#include "sum/environment.hpp"
#include "sum/fixed_kernel.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Columns summed together. Their 128 lanes take 512 KiB, and each matrix row is read a page at a
// time.
constexpr std::uint64_t column_block_bytes = 4096;

// The addition of the accumulator type, on values that travel as doubles.
struct add_in {
  dtype type;

  double operator()(double a, double b) const {
    return type == dtype::f64 ? a + b : static_cast<float>(a) + static_cast<float>(b);
  }
};

// The work is a list of units: for each chunk of the summed axis, for each outer index, one row or
// one block of columns. A chunk is a subtree of tiles, so any thread may take any unit.
class work_list {
 public:
  work_list(const slices& x, dtype accumulator, unsigned simd, unsigned threads)
      : x_(x),
        kernels_(fixed_kernels_for(x.all.type, accumulator, simd)),
        block_(column_block_bytes / size_of(accumulator)),
        blocks_(divide_up(x.inner, block_)),
        chunk_(x.length) {
    const std::uint64_t wanted = std::uint64_t{threads} * 16;
    if (threads > 1 && x.outer * blocks_ < wanted) {
      const std::uint64_t even_share = x.length / divide_up(wanted, x.outer * blocks_);
      chunk_ = std::max<std::uint64_t>(std::bit_floor(even_share), fixed_tile_size(accumulator));
    }
  }

  std::uint64_t chunks() const { return divide_up(x_.length, chunk_); }
  std::uint64_t units() const { return chunks() * x_.outer * blocks_; }

  /// `sums` has a row of slices for each chunk.
  void run(std::uint64_t first, std::uint64_t last, double* sums) const {
    const std::uint64_t per_chunk = x_.outer * blocks_;
    std::uint64_t chunk = first / per_chunk;
    std::uint64_t outer = first % per_chunk / blocks_;
    std::uint64_t column = first % blocks_ * block_;
    for (std::uint64_t unit = first; unit < last; ++unit) {
      const std::uint64_t start = chunk * chunk_;
      const std::uint64_t length = std::min(chunk_, x_.length - start);
      const void* data = x_.all.part((outer * x_.length + start) * x_.inner + column, 0).data;
      double* out = sums + (chunk * x_.outer + outer) * x_.inner + column;
      if (x_.inner == 1) {
        *out = kernels_.row(data, length);
      } else {
        kernels_.columns(data, length, x_.inner, std::min(block_, x_.inner - column), out);
      }
      column += block_;
      if (column >= x_.inner) {
        column = 0;
        outer = outer + 1 == x_.outer ? 0 : outer + 1;
        chunk += outer == 0 ? 1 : 0;
      }
    }
  }

 private:
  slices x_;
  fixed_kernels kernels_;
  std::uint64_t block_;
  std::uint64_t blocks_;
  std::uint64_t chunk_;
};

}  // namespace

void fixed_sums(const slices& x, dtype accumulator, execution how, double* sums) {
  if (x.all.count == 0) {
    std::fill_n(sums, x.count(), -0.0);
    return;
  }
  const default_environment environment;
  const unsigned threads = useful_threads(how.threads, x.all.bytes());
  if (threads == 1 && x.count() == 1) {
    *sums = fixed_kernels_for(x.all.type, accumulator, how.simd).row(x.all.data, x.length);
    return;
  }
  const work_list work(x, accumulator, how.simd, threads);
  const std::uint64_t chunks = work.chunks();
  std::vector<double> partial(chunks == 1 ? 0 : chunks * x.count());
  run_on_threads(threads, [&](unsigned t) {
    work.run(piece_start(work.units(), threads, t), piece_start(work.units(), threads, t + 1),
             chunks == 1 ? sums : partial.data());
  });
  if (chunks == 1) return;
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    neighbour_tree<double> tree;
    for (std::uint64_t chunk = 0; chunk < chunks; ++chunk) {
      tree.push(partial[chunk * x.count() + slice], add_in{accumulator});
    }
    sums[slice] = tree.total(add_in{accumulator});
  }
}

fixed_stream::fixed_stream(dtype storage, dtype accumulator, execution how)
    : storage_(storage), accumulator_(accumulator), how_(how) {}

void fixed_stream::add(values piece) {
  const default_environment environment;
  const std::uint64_t tile = fixed_tile_size(accumulator_);
  const auto push = [&](values whole_tiles) {
    tiles_.push(sum_of(whole_tiles), add_in{accumulator_}, whole_tiles.count / tile);
  };
  while (piece.count != 0) {
    std::uint64_t taken = 0;
    if (pending_.empty() && piece.count >= tile) {
      // The largest subtree that starts here and lies within the piece.
      const std::uint64_t fitting = std::bit_floor(piece.count / tile);
      taken = tile << std::countr_zero(fitting | tiles_.count());
      push(piece.part(0, taken));
    } else {
      taken = std::min(piece.count, tile - pending().count);
      const auto* bytes = static_cast<const std::byte*>(piece.data);
      pending_.insert(pending_.end(), bytes, bytes + taken * size_of(storage_));
      if (pending().count == tile) {
        push(pending());
        pending_.clear();
      }
    }
    piece = piece.part(taken, piece.count - taken);
  }
}

double fixed_stream::sum() const {
  const default_environment environment;
  neighbour_tree<double> all = tiles_;
  all.push(sum_of(pending()), add_in{accumulator_});
  // Volatile, so that the additions stay inside the environment's lifetime.
  const volatile double total = all.total(add_in{accumulator_});
  return total;
}

double fixed_stream::sum_of(values x) const {
  double sum = 0;
  fixed_sums(slices::whole(x), accumulator_, how_, &sum);
  return sum;
}

values fixed_stream::pending() const {
  return {pending_.data(), storage_, pending_.size() / size_of(storage_)};
}

}  // namespace sumscope
