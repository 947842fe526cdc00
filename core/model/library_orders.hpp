// The orders of libraries' own sums on x86-64, which docs/libraries.md spells out. Each is a tree
// of additions with the bound of its height, except where it says otherwise. Infinities and NaNs
// propagate as IEEE 754 has it, and subnormals are kept.
#pragma once

#include "model/array_form.hpp"
#include "model/model.hpp"
#include "model/slice_place.hpp"

namespace sumscope {

struct numpy_setting {
  /// Whether the terms pass through the iterator's buffer, 8192 at a time.
  bool buffered = false;
  /// The running total is rounded to this after each bufferful, and the bound is then stepwise.
  std::optional<dtype> total_type = {};
  /// Left to right instead of pairwise.
  bool chained = false;
  /// Whether a chain starts from +0, as opposed to its first term.
  bool from_zero = true;
  /// Whether a mean is one of an array of them.
  bool several_means = false;
};

model_ptr numpy_model(arithmetic types, numpy_setting setting);

struct torch_setting {
  dtype loaded;  ///< the tensor's type once any cast is done; a 16-bit one has a stepwise bound
  std::uint32_t threads;
  slice_place place;
};

model_ptr torch_model(arithmetic types, torch_setting setting);

/// Eigen's dense `.sum()` with vectors of `bits`, for a first term `offset` elements past a
/// 256-byte boundary. `has_dq` tells the two AVX-512 builds apart.
model_ptr eigen_model(arithmetic types, unsigned bits, std::uint64_t offset, bool has_dq,
                      slice_place place);

/// The revisions of the reduction in Eigen's Tensor module, on which TensorFlow runs.
struct tensor_setting {
  unsigned bits;
  /// Vector accumulators in a leaf.
  unsigned unroll;
  /// Whether more than 1024 vectors are split in two.
  bool halves = true;
  std::uint32_t threads = 1;
  slice_place place = {};
  /// Left to right instead.
  bool chained = false;
  /// Whether one term is returned as it is, so that −0 stays −0.
  bool copies_one = false;
};

model_ptr tensor_model(arithmetic types, tensor_setting setting);

/// TensorFlow leaves its own GPU kernel for CUB's above this many terms.
inline constexpr std::uint64_t max_terms_of_tensorflow_gpu = 1 << 18;

model_ptr tensorflow_gpu_model(arithmetic types);

/// XLA compiles the sums of a smaller array itself, and hands one this large over to YNNPACK.
inline constexpr std::uint64_t min_for_ynnpack = 4096;

struct jax_setting {
  std::uint32_t threads;
  slice_place place;
  array_form form;
};

/// Not a plain tree in YNNPACK, where blocks are joined by Kahan's step. The bound is stepwise.
model_ptr jax_model(arithmetic types, jax_setting setting);

/// Left to right, from +0.
model_ptr plain_loop_model(arithmetic types);

/// libstdc++'s `std::reduce` without an execution policy.
model_ptr std_reduce_model(arithmetic types);

/// What GCC makes of a plain loop at -O3 -ffast-math with vectors of `bits`.
model_ptr fast_math_model(arithmetic types, unsigned bits);

}  // namespace sumscope
