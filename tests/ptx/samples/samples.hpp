// Small kernels that test the interpreter itself.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sumscope::ptx::samples {

// arithmetic.cu: a list of expressions, compiled both for the device and by the host's compiler.

struct operands {
  std::uint64_t a, b, c;
};

std::vector<std::string> expressions();
/// Writes one result for each expression. Every NaN comes out the same.
void evaluate_on_host(operands x, std::uint64_t* results);
__global__ void evaluate(const operands* x, std::uint64_t* results, std::size_t stride);

// cub.cu

cudaError_t cub_sum(void* scratch, std::size_t& bytes, const float* x, float* sum, std::int64_t n,
                    cudaStream_t stream);
cudaError_t cub_sum(void* scratch, std::size_t& bytes, const double* x, double* sum, std::int64_t n,
                    cudaStream_t stream);
/// Half-precision input, through a transform iterator.
cudaError_t cub_sum(void* scratch, std::size_t& bytes, const std::uint16_t* x, float* sum,
                    std::int64_t n, cudaStream_t stream);

// threads.cu

enum class mistake {
  none,
  global_overrun,
  global_underrun,
  global_misaligned,
  shared_overrun,
  dynamic_overrun,
  shared_misaligned,
  local_overrun,
  unknown_opcode,
  unknown_modifier,
  outside_member_mask,
  shuffle_against_barrier,
  split_barrier,
  endless_spin,
  missing_warp_barrier,
  trap,
  assertion,
};

/// Thread 37 makes the mistake. Needs 64 threads, 64 bytes, 16 of dynamic shared memory and a 1.
__global__ void make_mistake(mistake which, char* bytes, int one);

/// Each block sums its threads' numbers, counted from 1, in a tree. It leaves out the barrier
/// before the level of stride `skipped`.
__global__ void tree_sum(unsigned* sums, unsigned skipped);

/// What one thread of `meet` got from each instruction.
struct greetings {
  unsigned down, up, butterfly, index, ballot, any, sum, same, odd_sum, count, all, swapped, loop;
};
__global__ void meet(greetings* results);

/// Each thread adds its own value of `x` to each total.
__global__ void add_atomically(const float* x, float* global, float* shared, double* wide,
                               std::uint16_t* halves);
/// Thread t gives t to add, max, or, xor, inc (wrapping at 9), dec (likewise), min and exch.
__global__ void update_integers(unsigned* cells);
/// Each thread increments `state[1]` with plain accesses, holding the spin lock `state[0]`.
__global__ void count_under_lock(unsigned* state);

struct record {
  double scale;
  short items[5];
  char bias;
};
/// Thread t writes (items[t % 5] + a constant table's entry) * scale + bias, by way of a call.
__global__ void use_record(record given, double* results);
/// The `__device__` counter that starts at 100, and that every thread of `use_record` increments.
cudaError_t read_visits(unsigned& visits);

/// Copies out static and dynamic shared memory that nothing has written. At most 64 threads.
__global__ void read_unwritten(float* results);

}  // namespace sumscope::ptx::samples
