#pragma once

#include "base/array_buffer.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

class device_job;
class statistic_job;

/// A plan made ready to run on some data. Shuffling the data, moving it to its offset and uploading
/// it happen here, once, outside any time. Each slice is summed as if it were alone under the
/// plan's conditions, except by a library's model, for which `what` says where the slices lie.
class job {
 public:
  /// The data must outlive the job. `with` is the other factor of a dot product, laid out as `x`.
  /// With `alone`, a library too sums each slice as a vector of its own.
  job(plan p, const slices& x, values with = {}, bool alone = false);

  const plan& what() const { return plan_; }

  /// The data in the order that the strategy sees it, for the model's bound and audit.
  const slices& data() const { return data_; }
  values with() const { return with_; }

  /// Runs it again, and returns its outputs in C order. They stay valid until the next call.
  std::span<const double> run();

  /// The results under each of `runs` as the `run` condition: those of all slices for the first,
  /// then for the second, and so on. A kernel is run that many times; a model replays only its
  /// race.
  std::vector<double> run_each(std::span<const std::uint64_t> runs);

  /// For a model on one slice: as `model::trace`. A statistic's terms are its rounded squares or
  /// products, or the true products for a strategy that sees both factors.
  std::optional<traced> trace(trace_sink& sink);

  /// False for a model, and for entries of a matrix product that are taken one by one.
  bool has_time() const {
    return plan_.where != backend::model && (!plan_.op.is_matrix() || data_.product != nullptr);
  }

  /// The seconds that `repeats` runs took together, of `timed_terms` each. Nothing unless it
  /// `has_time`, or for a device that cannot tell it.
  std::optional<double> time(std::uint64_t repeats);

 private:
  plan plan_;
  slices data_;
  values with_;
  array_buffer copy_;
  array_buffer with_copy_;
  array_buffer whole_product_;
  std::shared_ptr<statistic_job> statistic_;
  model_ptr model_;
  std::shared_ptr<device_job> device_;
  std::vector<double> results_;
};

/// The terms that a kernel takes for `x`. That of a matrix product finds every entry.
double timed_terms(const slices& x);

/// Writes the outputs, with no job where none is needed: `exact` copies nothing but
/// strided slices.
void reduce(const plan& p, const slices& x, values with, double* results);

/// The result of a plan for a whole array.
double run_once(const plan& p, values x, values with = {});

/// `model::bound` for any plan, a statistic included, on one slice in the order that the plan saw.
std::optional<double> bound_for(const plan& p, values x, values with, double value);

}  // namespace sumscope
