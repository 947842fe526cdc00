// The `fixed` order on a GPU: which kernel sums the tiles of each shape, and with what launch. No
// choice made here reaches the result. The thresholds come from counting the bytes in flight, not
// from timings.
#include <bit>

#include "gpu_kernels/fixed/columns.cuh"
#include "gpu_kernels/fixed/join.cuh"
#include "gpu_kernels/fixed/rows.cuh"
#include "number/kernel_types.hpp"

namespace sumscope::gpu {
namespace {

constexpr unsigned default_block = 256;

// The threads, a power of two, that take `count` items `each` at a time, or `max_count` of them.
unsigned team_for(std::uint64_t count, unsigned each, std::uint64_t max_count) {
  return std::bit_ceil(static_cast<unsigned>(divide_up(std::min(count, max_count), each)));
}

unsigned bits_of_team(unsigned team) { return static_cast<unsigned>(std::countr_zero(team)); }

template <class T, class Accumulator>
class fixed_call {
 public:
  /// Each level of sums but the last lies in scratch memory, after the one before it. This is for
  /// the launch that keeps the most.
  static std::uint64_t scratch_bytes(const row_sums& work) {
    std::uint64_t kept = 0;
    for (std::uint64_t n = divide_up(work.columns, tile); n > 1;
         n = divide_up(n, std::uint64_t{joined_by_a_thread} * warp_size)) {
      kept += n;
    }
    return kept * work.rows * work.inner * sizeof(Accumulator);
  }

  fixed_call(const row_sums& work, void* scratch)
      : work_(work),
        input_(static_cast<const T*>(work.input)),
        output_(static_cast<Accumulator*>(work.output)),
        scratch_(static_cast<Accumulator*>(aligned_scratch(scratch))),
        sums_(work.rows * work.inner),
        tiles_(divide_up(work.columns, tile)) {}

  cudaError_t run() const { return work_.inner == 1 ? sum_rows() : sum_columns(); }

 private:
  static constexpr std::uint64_t lanes = fixed_lanes(dtype_of<Accumulator>);
  static constexpr std::uint64_t tile = fixed_tile_size(dtype_of<Accumulator>);
  // An accumulator wider than usual gets only the general kernels, to keep the build short.
  static constexpr bool has_all_kernels = std::is_same_v<Accumulator, accumulator_of<T>>;

  // The shorter the row, the more of it a thread takes, so that it has several loads in flight.
  cudaError_t sum_rows() const {
    using general = tile_share<1, 8>;
    if (const unsigned block = work_.shape.block; block != 0) {
      return block < warp_size ? by_thread() : long_rows_in<general, max_block>(block, 1);
    }
    if constexpr (has_all_kernels) {
      if (work_.columns <= lanes) return short_rows_in<tile_share<4, 1, 1>>();
      if (work_.columns <= 4 * lanes) return short_rows_in<tile_share<2, 4, 4>>();
      // Too few tiles to fill a card: their time is latency, so each is loaded all at once.
      if (work_.columns > 8 * lanes && sums_ * tiles_ <= 1024) {
        return long_rows_in<tile_share<1, 32>, 256>(64, warp_size);
      }
    }
    return long_rows_in<general, max_block>(default_block, warp_size);
  }

  cudaError_t sum_columns() const {
    using general = tile_share<1, 32>;
    if (const unsigned block = work_.shape.block; block != 0) {
      return block < lanes ? by_thread() : columns_in<1, general, max_block>(1, block);
    }
    if constexpr (has_all_kernels) {
      constexpr unsigned width = packet<T>::size;
      if (work_.inner % width == 0 && reinterpret_cast<std::uintptr_t>(input_) % 16 == 0) {
        if (work_.columns <= lanes) return columns_in<width, tile_share<8, 1, 1>, 256>(8, 128);
        if (work_.columns <= 4 * lanes) return columns_in<width, tile_share<2, 4, 4>, 256>(4, 256);
        return columns_in<width, tile_share<1, 8>, 512>(4, default_block);
      }
      // A warp reads 32 adjacent columns if there are enough to fill a card with such small teams.
      if (work_.columns <= 4 * lanes || (work_.inner >= warp_size && sums_ * tiles_ >= 8192)) {
        return columns_in<1, tile_share<8, 2>, 512>(warp_size, default_block);
      }
    }
    return columns_in<1, general, max_block>(8, default_block);
  }

  template <class Share>
  cudaError_t short_rows_in() const {
    const unsigned team = team_for(work_.columns, Share::across * packet<T>::size, lanes);
    return sum_and_join(
        fixed_short_rows<T, Accumulator, Share>, divide_up(sums_, short_row_block / team),
        short_row_block,
        {input_, work_.rows, static_cast<unsigned>(work_.columns), bits_of_team(team)}, 1);
  }

  // A block joins runs of up to `max_run` tiles. It is fitted to whole rows if they are that short,
  // which saves the second kernel.
  template <class Share, unsigned MaxBlock>
  cudaError_t long_rows_in(unsigned block, unsigned max_run) const {
    constexpr unsigned team = tile_team<T, Accumulator>;
    unsigned run = std::min(block / team, max_run);
    if (tiles_ > 1 && tiles_ <= std::min(max_run, MaxBlock / team)) {
      run = static_cast<unsigned>(tiles_);
      const unsigned rows = std::max(block / (run * team), 1U);
      block = static_cast<unsigned>(divide_up(rows * tiles_ * team, warp_size) * warp_size);
    }
    const std::uint64_t runs = divide_up(tiles_, run);
    const unsigned teams = block / warp_size * (warp_size / team);
    return sum_and_join(fixed_long_rows<T, Accumulator, Share, MaxBlock>,
                        divide_up(sums_ * runs, teams / run), block,
                        {input_, work_.rows, work_.columns, runs, run}, runs);
  }

  // A block takes `side_by_side` strips, or the whole width if that is less, and as many times that
  // as fit in `block` threads.
  template <unsigned Width, class Share, unsigned MaxBlock>
  cudaError_t columns_in(unsigned side_by_side, unsigned block) const {
    const unsigned team = team_for(work_.columns, Share::across, lanes);
    const std::uint64_t across = work_.inner / Width;
    auto in_block = static_cast<unsigned>(std::min<std::uint64_t>(side_by_side, across));
    in_block *= std::max(block / (in_block * team), 1U);
    const std::uint64_t strips = work_.rows * tiles_ * across;
    return sum_and_join(fixed_columns<T, Accumulator, Width, Share, MaxBlock>,
                        divide_up(strips, in_block),
                        work_.shape.block != 0 ? block : in_block * team,
                        {input_, work_.columns, work_.inner, team * work_.inner, tiles_, strips,
                         in_block, bits_of_team(team)},
                        tiles_);
  }

  cudaError_t by_thread() const {
    const unsigned block = work_.shape.block;
    return sum_and_join(
        fixed_by_thread<T, Accumulator>, divide_up(sums_ * tiles_, block), block,
        {input_, work_.columns, work_.inner, work_.inner, tiles_, sums_ * tiles_, block, 0},
        tiles_);
  }

  // `kernel` leaves `parts` partial sums for each result.
  template <class Input>
  cudaError_t sum_and_join(void (*kernel)(Input, Accumulator*), std::uint64_t blocks,
                           unsigned block, const std::type_identity_t<Input>& input,
                           std::uint64_t parts) const {
    const launch_shape shape{work_.shape.grid != 0 ? work_.shape.grid : grid_for(blocks), block};
    if (parts == 1) return launch(kernel, shape, work_.stream, input, output_);
    kernel_chain chain(work_.stream, kernel);
    chain.launch(kernel, shape, input, scratch_);

    const unsigned max_team = work_.shape.block == 0
                                  ? max_block
                                  : std::bit_floor(std::clamp(block, warp_size, max_block));
    for (Accumulator* from = scratch_; parts > 1;) {
      const unsigned team =
          team_for(parts, joined_by_a_thread, std::uint64_t{joined_by_a_thread} * max_team);
      const unsigned join_block = std::max(team, 128U);
      const std::uint64_t runs = divide_up(parts, std::uint64_t{joined_by_a_thread} * team);
      Accumulator* const to = runs == 1 ? output_ : from + sums_ * parts;
      chain.launch(fixed_join<Accumulator>,
                   {grid_for(divide_up(sums_ * runs, join_block / team)), join_block},
                   {from, sums_, parts, runs, bits_of_team(team)}, to);
      from = to;
      parts = runs;
    }
    return chain.status();
  }

  row_sums work_;
  const T* input_;
  Accumulator* output_;
  Accumulator* scratch_;
  std::uint64_t sums_;
  std::uint64_t tiles_;  // of each sum
};

}  // namespace

int launch_fixed(void* scratch, std::size_t& scratch_bytes, const row_sums& work) {
  if (size_of(work.result) == 2 || !holds(work.result, work.storage)) return cudaErrorInvalidValue;
  return with_kernel_types(
      work.storage, work.result, [&]<class T, class Accumulator>(T, Accumulator) {
        using call = fixed_call<T, Accumulator>;
        if (const auto answer =
                answer_at_once(scratch, scratch_bytes, call::scratch_bytes(work), work)) {
          return *answer;
        }
        if (work.columns == 0) {
          return cudaMemsetAsync(work.output, 0, work.rows * work.inner * sizeof(Accumulator),
                                 work.stream);
        }
        return call(work, scratch).run();
      });
}

}  // namespace sumscope::gpu
