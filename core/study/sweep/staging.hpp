#pragma once

#include "strategy/job.hpp"

namespace sumscope::study {

/// Shuffles and moves one array for plan after plan, in one buffer, and only when a plan needs it
/// other than the last one did. A job left to itself would make a copy each time.
class staging {
 public:
  /// The data must outlive this. `with` is the other factor of a dot product.
  explicit staging(const slices& x, values with = {}) : original_(x), staged_(x), with_(with) {}

  /// The job is valid until a call for another shuffle or offset.
  job job_for(plan p);

 private:
  slices original_;
  slices staged_;
  values with_;
  array_buffer buffer_;
  array_buffer shuffled_with_;
  std::uint64_t seed_ = 0;
};

}  // namespace sumscope::study
