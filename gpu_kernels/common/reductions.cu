#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/common/block_sum.cuh"
#include "gpu_kernels/common/launch.hpp"
#include "number/kernel_types.hpp"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

// An atomic addition of one 16-bit number compiles to a compare-and-swap loop, in which all the
// threads of the grid retry for each one that succeeds. That of a pair is one instruction, so this
// adds −0, which changes nothing, to the neighbour of the total.
template <class T>
__device__ void add_to_half(T* total, T term) {
  using pair = std::conditional_t<std::is_same_v<T, f16>, __half2, __nv_bfloat162>;
  const bool is_upper = reinterpret_cast<std::uintptr_t>(total) % sizeof(pair) != 0;
  const std::uint32_t bits = term.bits;
  const std::uint32_t both = is_upper ? bits << 16 | 0x8000U : 0x8000'0000U | bits;
  pair operand;
  memcpy(static_cast<void*>(&operand), &both, sizeof operand);
  atomicAdd(reinterpret_cast<pair*>(is_upper ? total - 1 : total), operand);
}

template <class Accumulator, class T>
__global__ void __launch_bounds__(max_block)
    atomic_sum(const T* __restrict__ x, std::uint64_t count, Accumulator* total) {
  for (std::uint64_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
    if constexpr (sizeof(Accumulator) == 2) {
      add_to_half(total, x[i]);
    } else {
      atomicAdd(total, static_cast<Accumulator>(widen_on_device(x[i])));
    }
  }
}

template <class Accumulator, class T>
__global__ void __launch_bounds__(max_block, min_resident)
    block_atomic_sum(const T* __restrict__ x, std::uint64_t count, Accumulator* total) {
  const auto mine = block_sum_of<plain_sum<Accumulator>>(x, count);
  if (threadIdx.x == 0) atomicAdd(total, mine.sum);
}

template <class Sum>
__global__ void __launch_bounds__(max_block, min_resident)
    second_pass(const Sum* __restrict__ partials, unsigned count, typename Sum::number* total) {
  const Sum all = block_sum(thread_sum<Sum>(threadIdx.x, blockDim.x, count,
                                            [=](std::uint64_t i) { return partials[i]; }));
  if (threadIdx.x == 0) *total = all.result();
}

// `finished` counts the blocks, and wraps to zero for the next launch.
template <class Accumulator, class T>
__global__ void __launch_bounds__(max_block, min_resident)
    single_pass_sum(const T* __restrict__ x, std::uint64_t count, unsigned* finished,
                    volatile Accumulator* partials, Accumulator* total) {
  using sum = plain_sum<Accumulator>;
  __shared__ bool is_last;
  const sum mine = block_sum_of<sum>(x, count);
  if (threadIdx.x == 0) {
    // One fence publishes this block's sum before its count; the other, in the last block, orders
    // the reads of all the sums after it.
    partials[blockIdx.x] = mine.sum;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  const sum all = block_sum(thread_sum<sum>(threadIdx.x, blockDim.x, gridDim.x,
                                            [=](std::uint64_t i) { return +partials[i]; }));
  if (threadIdx.x == 0) *total = all.sum;
}

// Blocks that would have no terms are not launched, which moves no term to another thread.
launch_shape busy_shape(const row_sums& work) {
  const std::uint64_t needed = divide_up(work.columns, work.shape.block);
  return {grid_for(std::min<std::uint64_t>(work.shape.grid, needed)), work.shape.block};
}

template <class Accumulator, class T>
cudaError_t race(void (*sum)(const T*, std::uint64_t, Accumulator*), const row_sums& work) {
  const cudaError_t cleared = cudaMemsetAsync(work.output, 0, sizeof(Accumulator), work.stream);
  if (cleared != cudaSuccess) return cleared;
  return launch(sum, busy_shape(work), work.stream, static_cast<const T*>(work.input), work.columns,
                static_cast<Accumulator*>(work.output));
}

template <class Sum, class T>
cudaError_t two_passes(void* scratch, const row_sums& work) {
  const launch_shape shape = busy_shape(work);
  auto* partials = static_cast<Sum*>(scratch);
  const cudaError_t first = launch(first_pass<Sum, T>, shape, work.stream,
                                   static_cast<const T*>(work.input), work.columns, partials);
  if (first != cudaSuccess) return first;
  return launch(second_pass<Sum>, {1, shape.block}, work.stream, partials, shape.grid,
                static_cast<typename Sum::number*>(work.output));
}

template <class Accumulator, class T>
cudaError_t sum(kernel which, void* scratch, const row_sums& work) {
  switch (which) {
    case kernel::atomic: return race(atomic_sum<Accumulator, T>, work);
    case kernel::block_atomic: return race(block_atomic_sum<Accumulator, T>, work);
    case kernel::two_pass: return two_passes<plain_sum<Accumulator>, T>(scratch, work);
    case kernel::kahan: return two_passes<kahan_sum<Accumulator>, T>(scratch, work);
    case kernel::single_pass:
      return launch(single_pass_sum<Accumulator, T>, busy_shape(work), work.stream,
                    static_cast<const T*>(work.input), work.columns,
                    static_cast<unsigned*>(scratch), static_cast<Accumulator*>(scratch) + 1,
                    static_cast<Accumulator*>(work.output));
    default: return cudaErrorInvalidValue;
  }
}

std::size_t scratch_numbers(kernel which, std::size_t blocks) {
  switch (which) {
    case kernel::two_pass: return blocks;
    case kernel::single_pass: return 1 + blocks;
    case kernel::kahan: return blocks * (sizeof(kahan_sum<float>) / sizeof(float));
    default: return 0;
  }
}

}  // namespace

int launch_common(kernel which, void* scratch, std::size_t& scratch_bytes, const row_sums& work) {
  if (work.shape.grid == 0 || work.shape.block == 0) return cudaErrorInvalidConfiguration;
  const bool in_halves = size_of(work.result) == 2;
  if (work.rows != 1 || !holds(work.result, work.storage) ||
      (in_halves && which != kernel::atomic)) {
    return cudaErrorInvalidValue;
  }
  const std::size_t needed = scratch_numbers(which, busy_shape(work).grid) * size_of(work.result);
  if (const auto answer = answer_at_once(scratch, scratch_bytes, needed, work)) return *answer;
  if (work.result == dtype::f16) return race(atomic_sum<f16, f16>, work);
  if (work.result == dtype::bf16) return race(atomic_sum<bf16, bf16>, work);
  return with_kernel_types(work.storage, work.result,
                           [&]<class T, class Accumulator>(T, Accumulator) {
                             return sum<Accumulator, T>(which, scratch, work);
                           });
}

int find_kernel_architecture(unsigned& architecture) {
  cudaFuncAttributes attributes{};
  const cudaError_t found = cudaFuncGetAttributes(&attributes, atomic_sum<float, float>);
  architecture = static_cast<unsigned>(attributes.ptxVersion);
  return found;
}

}  // namespace sumscope::gpu
