#include "study/sweep/staging.hpp"

#include <cstring>

#include "model/permutation.hpp"

namespace sumscope::study {

job staging::job_for(plan p) {
  // Keys must move with their rows, which a job sees to.
  if (p.op.has_keys()) return {std::move(p), original_};
  const values all = original_.all;
  const std::uint64_t seed = p.at[condition::shuffle];
  const std::uint64_t period = array_buffer::alignment / size_of(all.type);
  const std::uint64_t offset =
      p.where == backend::cpu ? p.at[condition::offset] % period : offset_of(staged_.all);
  if (all.count != 0 && (seed != seed_ || offset != offset_of(staged_.all))) {
    if (buffer_.data() == nullptr) buffer_ = array_buffer(all.type, all.count + period);
    void* start = static_cast<std::byte*>(buffer_.data()) + offset * size_of(all.type);
    std::memmove(start, seed == seed_ ? staged_.all.data : all.data, all.bytes());
    staged_.all.data = start;
    if (seed != seed_ && seed != 0) shuffle_slices(start, staged_, seed);
    if (seed != seed_ && seed != 0 && with_.count != 0) {
      shuffled_with_ = array_buffer::copy_of(with_);
      shuffle_slices(shuffled_with_.data(), staged_, seed);
    }
    seed_ = seed;
  }
  staged_.product = seed == 0 ? original_.product : nullptr;
  if (seed != 0) p.at.set(condition::shuffle, 0);
  return {std::move(p), staged_, seed_ != 0 && with_.count != 0 ? shuffled_with_.view() : with_};
}

}  // namespace sumscope::study
