// The GPU, and whether its kernels give the bits and the speed that they should.
#pragma once

#include "doctor/kernel_check.hpp"
#include "gpu_kernels/common/device.hpp"

namespace sumscope::doctor {

/// One kernel run many times on the same normal data.
struct card_trial {
  std::string kernel;  ///< a strategy, or the peer `cub-gpu-to-gpu`
  gpu::kernel which;
  dtype type = dtype::f32;
  conditions at;
  std::uint64_t count = 0;
  std::uint64_t runs = 0;
  std::uint64_t distinct = 0;
  // Absent on a device that cannot tell the time.
  std::optional<double> ns_per_element = {};
  std::optional<double> times_cub = {};  ///< also absent for a shorter input than CUB's
};

struct card_report {
  gpu::card card;
  gpu::card_details details;
  std::string cub_version;
  std::vector<kernel_check> checks;
  std::vector<card_trial> trials;
  std::vector<std::string> notes;
};

/// A deterministic kernel must equal its model, every time. A racing one must stay within its
/// bound. Both must pass `count_wrong_runs`. Throws `error` if there is no GPU to use.
card_report check_card(progress& monitor = progress::none());

}  // namespace sumscope::doctor
