#pragma once

#include <vector>

#include "gpu_kernels/common/device.hpp"
#include "model/model.hpp"

namespace sumscope {

struct device_task {
  gpu::kernel which;
  arithmetic types;
  gpu::launch_shape shape = {};
  std::uint64_t offset = 0;
};

/// A CUDA kernel with its data on the card. The constructor makes the only upload.
class device_job {
 public:
  device_job(const device_task& task, const slices& x);

  /// Writes the result of each slice.
  void run(double* results);

  /// The seconds that the card took for `repeats` runs, or nothing if it cannot tell. The first
  /// call warms up. No run finds its input in the L2 cache, and no transfer is timed. A kernel
  /// that cannot stride has no time for strided slices, since the host did part of its work.
  std::optional<double> time(std::uint64_t repeats);

 private:
  gpu::launch_request request(const std::byte* input, std::uint64_t row) const;
  void upload(const slices& x);
  void enqueue(const std::byte* input);
  void make_copies();

  device_task task_;
  dtype storage_;
  dtype output_type_;
  std::uint64_t rows_;
  std::uint64_t columns_;
  std::uint64_t inner_;      // on the card
  bool transposed_;          // by the host, before the upload
  std::size_t lead_;         // the bytes before the first element
  std::size_t row_pitch_;    // in bytes
  std::size_t input_bytes_;  // the lead included
  gpu::memory input_;
  gpu::memory output_;
  gpu::memory scratch_;
  std::size_t scratch_bytes_ = 0;

  // Timed runs take turns on copies of an input that would fit in the cache.
  gpu::memory copies_;
  std::size_t copy_pitch_ = 0;
  std::uint64_t copy_count_ = 0;
  std::uint64_t timed_runs_ = 0;
};

}  // namespace sumscope
