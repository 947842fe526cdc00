#include <fmt/format.h>

#include "base/number_text.hpp"
#include "snippet/draft.hpp"

namespace sumscope {
namespace {

constexpr std::string_view launch_shape = R"(constexpr unsigned grid = $GRID, block = $BLOCK;
constexpr std::uint64_t stride = std::uint64_t{grid} * block;

)";

constexpr std::string_view kahan_partial = R"(struct partial {
  $A sum, lost, plain;

  __device__ void operator+=($A term) {
    const $A corrected = term + lost, next = sum + corrected;
    *this = {next, corrected - (next - sum), plain + term};
  }
  __device__ void operator+=(partial b) {
    const $A next = sum + b.sum;
    const $A error = fabs(sum) >= fabs(b.sum) ? sum - next + b.sum : b.sum - next + sum;
    *this = {next, lost + b.lost + error, plain + b.plain};
  }
  __device__ explicit operator $A() const { return isfinite(sum + lost) ? sum + lost : plain; }
};

)";

constexpr std::string_view kahan_shuffle = R"(partial{__shfl_down_sync(~0u, mine.sum, d),
                                                      __shfl_down_sync(~0u, mine.lost, d),
                                                      __shfl_down_sync(~0u, mine.plain, d)})";

constexpr std::string_view block_tree = R"(__device__ $P warp_sum($P mine) {
  for (int d = 16; d != 0; d /= 2) mine += $SHUFFLE;
  return mine;
}

__device__ $P block_sum($P mine) {  // in thread 0
  __shared__ $P warps[block / 32];
  mine = warp_sum(mine);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = mine;
  __syncthreads();
  return warp_sum(threadIdx.x < block / 32 ? warps[threadIdx.x] : $P{});
}

__device__ $P block_share(const $T* x, std::uint64_t n) {
  $P mine{};
  for (auto i = std::uint64_t{blockIdx.x} * block + threadIdx.x; i < n; i += stride)
    mine += $A(x[i]);
  return block_sum(mine);
}

)";

constexpr std::string_view atomic_kernel =
    R"(__global__ void add_all(const $T* x, std::uint64_t n, $A* sum) {
  for (auto i = std::uint64_t{blockIdx.x} * block + threadIdx.x; i < n; i += stride)
    atomicAdd(sum, $A(x[i]));
}

)";

constexpr std::string_view block_atomic_kernel =
    R"(__global__ void add_all(const $T* x, std::uint64_t n, $A* sum) {
  const $A share = block_share(x, n);
  if (threadIdx.x == 0) atomicAdd(sum, share);
}

)";

constexpr std::string_view atomic_launch =
    R"(  if (const cudaError_t failure = cudaMemsetAsync(sum, 0, sizeof *sum, stream)) return failure;
  add_all<<<grid, block, 0, stream>>>(x, n, sum);
  return cudaGetLastError();
)";

constexpr std::string_view two_kernels =
    R"(__global__ void first_pass(const $T* x, std::uint64_t n, $P* shares) {
  const $P share = block_share(x, n);
  if (threadIdx.x == 0) shares[blockIdx.x] = share;
}

__global__ void second_pass(const $P* shares, $A* sum) {
  $P mine{};
  for (unsigned i = threadIdx.x; i < grid; i += block) mine += shares[i];
  mine = block_sum(mine);
  if (threadIdx.x == 0) *sum = $A(mine);
}

)";

constexpr std::string_view two_launches = R"(  $P* shares = nullptr;
  if (auto failure = cudaMallocAsync(&shares, grid * sizeof *shares, stream)) return failure;
  first_pass<<<grid, block, 0, stream>>>(x, n, shares);
  second_pass<<<1, block, 0, stream>>>(shares, sum);
  cudaFreeAsync(shares, stream);
  return cudaGetLastError();
)";

constexpr std::string_view single_kernel = R"(struct workspace {
  volatile $A shares[grid];
  unsigned finished;
};

__global__ void single_pass(const $T* x, std::uint64_t n, workspace* work, $A* sum) {
  __shared__ bool is_last;
  const $A share = block_share(x, n);
  if (threadIdx.x == 0) {
    work->shares[blockIdx.x] = share;
    __threadfence();
    is_last = atomicAdd(&work->finished, 1u) == grid - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  $A mine = 0;
  for (unsigned i = threadIdx.x; i < grid; i += block) mine += work->shares[i];
  mine = block_sum(mine);
  if (threadIdx.x == 0) *sum = mine;
}

)";

constexpr std::string_view single_launch = R"(  workspace* work = nullptr;
  if (auto failure = cudaMallocAsync(&work, sizeof *work, stream)) return failure;
  cudaMemsetAsync(&work->finished, 0, sizeof work->finished, stream);
  single_pass<<<grid, block, 0, stream>>>(x, n, work, sum);
  cudaFreeAsync(work, stream);
  return cudaGetLastError();
)";

constexpr std::string_view call_with_scratch =
    R"(  const auto call = [&](void* scratch, std::size_t& bytes) {
$CALL
  };
  void* scratch = nullptr;
  std::size_t bytes = 0;
  if (auto failure = call(nullptr, bytes)) return failure;
  if (auto failure = cudaMallocAsync(&scratch, bytes, stream)) return failure;
  const cudaError_t status = call(scratch, bytes);
  cudaFreeAsync(scratch, stream);
  return status;
)";

constexpr std::string_view widen_bits = R"(struct widen {
  __device__ float operator()(unsigned short bits) const { return $DECODE(bits); }
};

)";

constexpr std::string_view cub_of_halves =
    R"(    const auto* bits = reinterpret_cast<const unsigned short*>(x);
    return cub::DeviceReduce::TransformReduce(scratch, bytes, bits, sum, n, cuda::std::plus<>{},
                                              widen{}, 0.0f, stream);)";

constexpr std::string_view finishing = R"(
__global__ void finish(const $A* sum, [[maybe_unused]] std::uint64_t n, $R* result) {
  const $A total = *sum;
  *result = $END;
}

// x and result are device pointers.
cudaError_t $F(const $T* x, $N n, $R* result, cudaStream_t stream) {
  $A* sum = nullptr;
  if (auto failure = cudaMallocAsync(&sum, sizeof *sum, stream)) return failure;
  const cudaError_t status = add_up(x, n, sum, stream);
  finish<<<1, 1, 0, stream>>>(sum, n, result);
  cudaFreeAsync(sum, stream);
  return status != cudaSuccess ? status : cudaGetLastError();
}
)";

// Each of these adds what it needs to the draft, and returns the statements that write `*sum`, or
// none if there is no such code.

std::string_view library_body(snippet_draft& d, const plan& p) {
  const bool exact = p.never_rounds();
  // The library's exact sum is already rounded, and may not be rounded again.
  if (p.types.accumulate != default_accumulator(p.storage) || (exact && !ends_with_the_sum(p))) {
    return {};
  }
  d.imports.insert("#include <sumscope/gpu.hpp>  // link sumscope::gpu");
  d.calls_library = true;
  const bool half = size_of(p.storage) == 2;
  d.blanks["CALL"] = fmt::format(
      "{}    return sumscope::gpu::{}_sum(scratch, bytes, {}, sum, n, stream);",
      half ? fmt::format("    const auto* terms = reinterpret_cast<const sumscope::{}*>(x);\n",
                         name_of(p.storage))
           : "",
      p.how.info().name, half ? "terms" : "x");
  return call_with_scratch;
}

std::string_view cub_body(snippet_draft& d, const plan& p) {
  if (p.types.accumulate != default_accumulator(p.storage)) return {};
  d.imports.insert(fmt::format("#include <cub/device/device_reduce.cuh>  // CUB {} on {}",
                               p.how.setting("version"), p.how.setting("arch")));
  d.calls_library = true;
  d.blanks["N"] = "std::uint32_t";  // CUB tunes by the width of the count
  d.blanks["CALL"] = "    return cub::DeviceReduce::Sum(scratch, bytes, x, sum, n, stream);";
  if (size_of(p.storage) == 2) {
    d.blanks["DECODE"] = p.storage == dtype::f16 ? "__ushort_as_half" : "__ushort_as_bfloat16";
    d.blanks["CALL"] = cub_of_halves;
    d.text += widen_bits;
  }
  return call_with_scratch;
}

std::string_view kernel_body(snippet_draft& d, const plan& p) {
  struct recipe {
    gpu::kernel which;
    std::string_view kernels;
    std::string_view launch;
  };
  constexpr recipe recipes[] = {{gpu::kernel::atomic, atomic_kernel, atomic_launch},
                                {gpu::kernel::block_atomic, block_atomic_kernel, atomic_launch},
                                {gpu::kernel::two_pass, two_kernels, two_launches},
                                {gpu::kernel::single_pass, single_kernel, single_launch},
                                {gpu::kernel::kahan, two_kernels, two_launches}};
  for (const recipe& r : recipes) {
    const bool has_tree = r.which != gpu::kernel::atomic;
    if (r.which != p.how.info().cuda || !adds_natively(p)) continue;
    if (has_tree && p.at[condition::block] % 32 != 0) return {};
    const bool kahan = r.which == gpu::kernel::kahan;
    d.blanks["GRID"] = std::to_string(p.at[condition::grid]);
    d.blanks["BLOCK"] = std::to_string(p.at[condition::block]);
    d.blanks["P"] = kahan ? "partial" : "$A";
    d.blanks["SHUFFLE"] = kahan ? kahan_shuffle : "__shfl_down_sync(~0u, mine, d)";
    d.text.append(launch_shape).append(kahan ? kahan_partial : "");
    d.text.append(has_tree ? block_tree : "").append(r.kernels);
    return r.launch;
  }
  return {};
}

}  // namespace

std::optional<snippet_draft> draft_cuda(const plan& p) {
  constexpr const char* storage_types[] = {"__half", "__nv_bfloat16", "float", "double"};
  snippet_draft d;
  d.imports.insert("#include <cstdint>");
  if (size_of(p.storage) == 2) {
    d.imports.insert(p.storage == dtype::f16 ? "#include <cuda_fp16.h>" : "#include <cuda_bf16.h>");
  }
  d.blanks["T"] = storage_types[static_cast<int>(p.storage)];
  d.blanks["N"] = "std::uint64_t";
  draft_c_ending(d, p, "n", "__device__ ");

  const strategy_info& info = p.how.info();
  const auto write = info.installed != installed_sum::none ? library_body
                     : info.cuda == gpu::kernel::cub       ? cub_body
                                                           : kernel_body;
  const std::string_view body = write(d, p);
  if (body.empty()) return std::nullopt;
  const bool direct = ends_with_the_sum(p);
  d.text += fmt::format(
      "{}(const $T* x, $N n, $A* sum, cudaStream_t stream) {{\n{}}}\n{}",
      direct ? "// x and sum are device pointers.\ncudaError_t $F" : "cudaError_t add_up", body,
      direct ? "" : finishing);
  return d;
}

}  // namespace sumscope
