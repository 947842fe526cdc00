#undef NDEBUG
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>

#include "ptx/samples/samples.hpp"

namespace sumscope::ptx::samples {
namespace {

__device__ unsigned visit_count = 100;
__constant__ int powers[3] = {1, -10, 100};

/// Hides where a pointer points, so that the access is generic and the array stays in memory.
__device__ __noinline__ void poke(char* bytes, int index) { bytes[index] = 1; }

__device__ __noinline__ record bump(record given, unsigned thread) {
  short& item = given.items[thread % 5];
  item = static_cast<short>(item + powers[thread % 3]);
  return given;
}

}  // namespace

extern __shared__ float dynamic[];

__global__ void make_mistake(mistake which, char* bytes, int one) {
  alignas(8) __shared__ char fixed[13];
  __shared__ int mailbox;
  char own[7];
  const int culprit = threadIdx.x == 37 ? one : 0;
  if (which == mistake::outside_member_mask) __syncwarp(~(culprit << 5));
  if (which == mistake::shuffle_against_barrier) {
    if (culprit != 0) bytes[0] = static_cast<char>(__shfl_down_sync(~0U, one, 1));
    __syncthreads();
  }
  if (which == mistake::split_barrier) {
    asm volatile(
        "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p bar.sync 0; @!p bar.sync 0; }" ::"r"(culprit));
  }
  if (which == mistake::missing_warp_barrier) {
    if (threadIdx.x == 36) mailbox = one;
    asm volatile("" ::: "memory");
    if (culprit != 0) bytes[0] = static_cast<char>(mailbox);
  }
  if (culprit == 0) return;
  poke(bytes, 63 + (which == mistake::global_overrun ? one : 0));
  poke(bytes, which == mistake::global_underrun ? -one : 0);
  poke(fixed, 12 + (which == mistake::shared_overrun ? one : 0));
  poke(own, 6 + (which == mistake::local_overrun ? one : 0));
  bytes[1] = static_cast<char>(own[5 + one] + fixed[11 + one]);
  dynamic[3 + (which == mistake::dynamic_overrun ? one : 0)] = 1;
  if (which == mistake::global_misaligned) *reinterpret_cast<int4*>(bytes + 7 + one) = {};
  if (which == mistake::shared_misaligned) *reinterpret_cast<volatile int*>(fixed + 1 + one) = 0;
  if (which == mistake::unknown_opcode) asm volatile("pmevent 1;");
  if (which == mistake::unknown_modifier) asm volatile("add.sat.s32 %0, %0, 1;" : "+r"(one));
  if (which == mistake::trap) __trap();
  while (which == mistake::endless_spin && *static_cast<volatile char*>(bytes) != 0) {
  }
  assert(which != mistake::assertion);
}

__global__ void tree_sum(unsigned* sums, unsigned skipped) {
  __shared__ unsigned partial[1024];
  const unsigned t = threadIdx.x;
  partial[t] = t + 1;
  for (unsigned stride = 512; stride > 0; stride /= 2) {
    if (stride != skipped) __syncthreads();
    if (t < stride && t + stride < blockDim.x) partial[t] += partial[t + stride];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void meet(greetings* results) {
  __shared__ unsigned board[1024];
  const unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  greetings g{};
  // The threads leave this loop one by one, and must still all meet afterwards.
  for (unsigned x = t + 1; x != 1; x = x % 2 == 0 ? x / 2 : 3 * x + 1) ++g.loop;
  g.down = __shfl_down_sync(~0U, t, 3, 8);
  g.up = __shfl_up_sync(~0U, t, 2, 16);
  g.butterfly = __shfl_xor_sync(~0U, t, 5);
  g.index = __shfl_sync(~0U, t, 4, 4);
  g.ballot = __ballot_sync(~0U, t % 3 == 0);
  g.any = __any_sync(~0U, t == 40);
  g.sum = __reduce_add_sync(~0U, t);
  g.same = __match_any_sync(~0U, t / 4);
  if (t % 2 == 1) g.odd_sum = __reduce_add_sync(0xaaaaaaaa, t);
  g.count = __syncthreads_count(t % 5 == 0);
  g.all = __syncthreads_and(t < 50);
  board[t] = t * t;
  // Even and odd threads meet at different instructions.
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p bra odd; bar.warp.sync -1; bra done;"
      "odd: bar.warp.sync -1; done: }" ::"r"(t % 2)
      : "memory");
  g.swapped = board[t ^ 1];
  results[t] = g;
}

__global__ void add_atomically(const float* x, float* global, float* shared, double* wide,
                               std::uint16_t* halves) {
  __shared__ float total;
  const float value = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  atomicAdd(global, value);
  atomicAdd(&total, value);
  atomicAdd(wide, value);
  atomicAdd(reinterpret_cast<__half*>(halves), __float2half(value));
  atomicAdd(reinterpret_cast<__nv_bfloat16*>(halves + 1), __float2bfloat16(value));
  __syncthreads();
  if (threadIdx.x == 0) shared[blockIdx.x] = total;
}

__global__ void update_integers(unsigned* cells) {
  const unsigned t = threadIdx.x;
  atomicAdd(cells, t);
  atomicMax(cells + 1, t);
  atomicOr(cells + 2, t);
  atomicXor(cells + 3, t);
  atomicInc(cells + 4, 9);
  atomicDec(cells + 5, 9);
  atomicMin(reinterpret_cast<int*>(cells + 6), -static_cast<int>(t));
  atomicAdd(cells + 8, atomicExch(cells + 7, t));
}

__global__ void count_under_lock(unsigned* state) {
  while (atomicCAS(state, 0, 1) != 0) {
  }
  __threadfence();
  ++state[1];
  __threadfence();
  atomicExch(state, 0);
}

__global__ void use_record(record given, double* results) {
  const record changed = bump(given, threadIdx.x);
  results[threadIdx.x] = changed.items[threadIdx.x % 5] * changed.scale + changed.bias;
  atomicAdd(&visit_count, 1);
}

cudaError_t read_visits(unsigned& visits) {
  return cudaMemcpyFromSymbol(&visits, visit_count, sizeof visits);
}

__global__ void __launch_bounds__(64) read_unwritten(float* results) {
  __shared__ volatile float fixed[64];
  results[threadIdx.x] = fixed[threadIdx.x];
  results[blockDim.x + threadIdx.x] = dynamic[threadIdx.x];
}

}  // namespace sumscope::ptx::samples
