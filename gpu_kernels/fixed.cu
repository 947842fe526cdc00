// The `fixed` order on a GPU: which kernel sums the tiles of each shape, and with what launch. No
// choice made here reaches the result.
#include <bit>

#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/fixed_columns.cuh"
#include "gpu_kernels/fixed_rows.cuh"
#include "number/kernel_types.hpp"

namespace sumscope::gpu {
namespace {

constexpr unsigned default_block = 256;
constexpr unsigned joined_by_a_block = joined_by_a_thread * max_block;

// The threads, a power of two, that take `count` items `each` at a time.
unsigned team_for(std::uint64_t count, unsigned each, unsigned max_count) {
  return std::bit_ceil(
      static_cast<unsigned>(divide_up(std::min<std::uint64_t>(count, max_count), each)));
}

unsigned bits_of_team(unsigned team) { return static_cast<unsigned>(std::countr_zero(team)); }

// Code for an older card has no instruction to wait with, even where a newer one runs it.
template <class Kernel>
bool waits_by_itself(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)) == cudaSuccess &&
         attributes.ptxVersion >= 90;
}

template <class... Parameters>
cudaError_t launch_with(void (*kernel)(Parameters...), launch_shape shape, std::size_t shared_bytes,
                        bool early, cudaStream_t stream,
                        std::type_identity_t<Parameters>... arguments) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(shape.grid), dim3(shape.block), shared_bytes,
                                  stream,           &attribute,        early ? 1U : 0U};
  void* pointers[] = {static_cast<void*>(&arguments)...};
  return cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), pointers);
}

template <class T, class Accumulator>
class fixed_call {
 public:
  static constexpr unsigned lanes = fixed_lanes(dtype_of<Accumulator>);
  static constexpr unsigned tile = fixed_tile_size(dtype_of<Accumulator>);

  /// Each level of sums but the last lies in scratch memory, after the one before it.
  static std::uint64_t scratch_bytes(const row_sums& work) {
    std::uint64_t kept = 0;
    for (std::uint64_t n = divide_up(work.columns, tile); n > 1;
         n = divide_up(n, joined_by_a_block)) {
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

  cudaError_t run() const {
    constexpr bool is_usual = std::is_same_v<Accumulator, accumulator_of<T>>;
    const unsigned block = work_.shape.block;
    if (work_.inner == 1) {
      if (block != 0) return block < warp_size ? by_thread() : long_rows_by<8, max_block>(block, 1);
      if constexpr (is_usual) {
        if (work_.columns <= 4 * lanes) return short_rows_by<4, 2>(default_block);
      }
      return long_rows_by<8, max_block>(default_block, 32);
    }
    if (block != 0) {
      return block < lanes ? by_thread() : columns_by<1, 1, 32, max_block>(1, block);
    }
    if constexpr (is_usual) {
      if (work_.inner % packet<T>::size == 0 && is_aligned(input_)) {
        return work_.columns <= 4 * lanes ? columns_by<packet<T>::size, 4, 2, 256>(8, 256)
                                          : columns_by<packet<T>::size, 1, 8, max_block>(4, 256);
      }
      if (work_.columns <= 4 * lanes) return columns_by<1, 16, 1, 256>(32, 256);
    }
    return columns_by<1, 1, 32, max_block>(8, 256);
  }

  template <unsigned Across, unsigned Down>
  cudaError_t short_rows_by(unsigned block) const {
    const unsigned team = team_for(work_.columns, Across * packet<T>::size, lanes);
    return launch(fixed_short_rows<T, Accumulator, Across, Down>,
                  shape_for(work_.rows, block / team, block), work_.stream,
                  {input_, work_.rows, static_cast<unsigned>(work_.columns), bits_of_team(team)},
                  output_);
  }

  template <unsigned Down, unsigned MaxBlock>
  cudaError_t long_rows_by(unsigned block, unsigned max_run) const {
    constexpr unsigned team = tile_team<T, Accumulator>;
    unsigned run = std::min(block / team, max_run);
    if (max_run > 1 && tiles_ <= max_run && tiles_ * team <= MaxBlock) {
      run = static_cast<unsigned>(tiles_);
      block = static_cast<unsigned>(
          divide_up(std::max(block / (run * team), 1U) * run * team, warp_size) * warp_size);
    }
    const std::uint64_t runs = divide_up(tiles_, run);
    const unsigned teams = block / warp_size * (warp_size / team);
    return join(launch(fixed_long_rows<T, Accumulator, Down, MaxBlock>,
                       shape_for(work_.rows * runs, teams / run, block), work_.stream,
                       {input_, work_.rows, work_.columns, runs, run}, place_for(runs)),
                runs);
  }

  template <unsigned Width, unsigned Lanes, unsigned Down, unsigned MaxBlock>
  cudaError_t columns_by(unsigned strips_in_block, unsigned block) const {
    const unsigned team = team_for(work_.columns, Lanes, lanes);
    const std::uint64_t across = work_.inner / Width;
    if (work_.shape.block == 0) {
      if (across < strips_in_block) {
        strips_in_block = static_cast<unsigned>(across);
      }
      strips_in_block *= std::max(block / (strips_in_block * team), 1U);
      block = strips_in_block * team;
    } else {
      strips_in_block = block / team;
    }
    const std::uint64_t strips = work_.rows * tiles_ * across;
    return join(
        launch_with(fixed_columns<T, Accumulator, Width, Lanes, Down, MaxBlock>,
                    shape_for(strips, strips_in_block, block),
                    std::size_t{block} * Width * sizeof(Accumulator), false, work_.stream,
                    {input_, work_.columns, work_.inner, tiles_, strips, strips_in_block, team},
                    place_for(tiles_)),
        tiles_);
  }

  cudaError_t by_thread() const {
    const unsigned block = work_.shape.block;
    return join(
        launch(fixed_by_thread<T, Accumulator>, shape_for(sums_ * tiles_, block, block),
               work_.stream, {input_, work_.columns, work_.inner, tiles_, sums_ * tiles_, block, 1},
               place_for(tiles_)),
        tiles_);
  }

 private:
  static bool is_aligned(const T* x) { return reinterpret_cast<std::uintptr_t>(x) % 16 == 0; }

  launch_shape shape_for(std::uint64_t units, unsigned in_block, unsigned block) const {
    return {work_.shape.grid != 0 ? work_.shape.grid : grid_for(divide_up(units, in_block)), block};
  }

  Accumulator* place_for(std::uint64_t parts) const { return parts == 1 ? output_ : scratch_; }

  // After a kernel that left `parts` partial sums for each result.
  cudaError_t join(cudaError_t status, std::uint64_t parts) const {
    for (Accumulator* from = scratch_; parts > 1 && status == cudaSuccess;) {
      const unsigned team = team_for(parts, joined_by_a_thread, joined_by_a_block);
      const unsigned block = std::max(team, 128U);
      const std::uint64_t runs = divide_up(parts, joined_by_a_block);
      Accumulator* const to = runs == 1 ? output_ : from + sums_ * parts;
      status = launch_with(fixed_join<Accumulator>,
                           {grid_for(divide_up(sums_ * runs, block / team)), block}, 0,
                           waits_by_itself(fixed_join<Accumulator>), work_.stream,
                           {from, sums_, parts, runs, bits_of_team(team)}, to);
      from = to;
      parts = runs;
    }
    return status;
  }

  const row_sums& work_;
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
