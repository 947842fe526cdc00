#include "strategy/job.hpp"

#include <algorithm>
#include <chrono>

#include "model/permutation.hpp"
#include "strategy/cuda_plan.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/product_job.hpp"
#include "strategy/statistic_job.hpp"
#include "sum/environment.hpp"
#include "sum/gather.hpp"

namespace sumscope {

job::job(plan p, const slices& x, values with, bool alone)
    : plan_(std::move(p)), data_(x), with_(with), results_(plan_.op.output_count(x)) {
  plan_.op.check_operands(x.all, with);
  if (x.count() > 1 && !alone) plan_ = placed(std::move(plan_), {x.outer, x.inner});
  const std::uint64_t seed = plan_.at[condition::shuffle];
  const std::uint64_t offset = plan_.at[condition::offset];
  const bool misplaced =
      plan_.where == backend::cpu && plan_.at.has(condition::offset) &&
      offset_of(x.all) != offset % (array_buffer::alignment / size_of(x.all.type));
  if (seed != 0 || offset != 0) data_.product = nullptr;
  if (seed != 0 || misplaced) {
    copy_ = array_buffer::copy_of(x.all, offset);
    data_.all = copy_.view();
    if (seed != 0) shuffle_slices(copy_.data(), data_, seed);
  }
  if (seed != 0 && plan_.op.takes_two()) {
    with_copy_ = array_buffer::copy_of(with, offset);
    with_ = with_copy_.view();
    shuffle_slices(with_copy_.data(), data_, seed);
  }
  if (seed != 0 && plan_.op.has_keys()) {
    // As many bytes as a double.
    with_copy_ = array_buffer::copy_of({x.keys.data(), dtype::f64, x.length});
    shuffle_slices(with_copy_.data(), slices::whole(with_copy_.view()), seed);
    data_.keys = {static_cast<const std::int64_t*>(with_copy_.data()), x.length};
  }
  if (!plan_.op.per_slice()) return;
  if (plan_.op.is_statistic()) {
    statistic_ = std::make_shared<statistic_job>(plan_, data_, with_);
    return;
  }
  if (plan_.where == backend::model) model_ = plan_.make_model();
  if (plan_.where == backend::cuda)
    device_ = std::make_shared<device_job>(device_task_of(plan_), data_);
}

std::span<const double> job::run() {
  const default_environment environment;
  if (!plan_.op.per_slice()) {
    compute_outputs(plan_, data_, results_.data());
  } else if (plan_.op.is_matrix() && has_time()) {
    const product_entries& entries = data_.product->entries;
    if (whole_product_.data() == nullptr)
      whole_product_ = array_buffer(plan_.types.round_to, entries.total());
    multiply(plan_, *data_.product, whole_product_.data());
    for (std::size_t i = 0; i < results_.size(); ++i)
      results_[i] = whole_product_.view()[entries.entry(i)];
  } else if (statistic_) {
    statistic_->run(results_.data());
  } else if (model_ && !plan_.place.alone() && data_.count() > 1) {
    plan each = plan_;
    for_each_slice(data_, 0, data_.count(), [&](std::uint64_t slice, values x) {
      each.place.slice = slice;
      results_[slice] = each.make_model()->result(x);
    });
  } else if (model_) {
    for_each_slice(data_, 0, data_.count(),
                   [&](std::uint64_t slice, values x) { results_[slice] = model_->result(x); });
  } else if (device_) {
    device_->run(results_.data());
  } else {
    plan_.how.info().cpu(plan_, data_, results_.data());
  }
  return results_;
}

std::vector<double> job::run_each(std::span<const std::uint64_t> runs) {
  if (statistic_ && plan_.where == backend::model) return statistic_->run_each(runs);
  const std::uint64_t count = results_.size();
  std::vector<double> all(runs.size() * count);
  if (!plan_.op.per_slice()) {
    const default_environment environment;
    plan each = plan_;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      each.at.set(condition::run, runs[i]);
      compute_outputs(each, data_, all.data() + i * count);
    }
    return all;
  }
  if (!model_ || !plan_.place.alone()) {
    for (std::size_t i = 0; i < runs.size(); ++i) std::ranges::copy(run(), all.data() + i * count);
    return all;
  }
  const default_environment environment;
  for_each_slice(data_, 0, count, [&](std::uint64_t slice, values x) {
    const std::vector<double> results = model_->results_of_runs(x, runs);
    for (std::size_t i = 0; i < runs.size(); ++i) all[i * count + slice] = results[i];
  });
  return all;
}

std::optional<traced> job::trace(trace_sink& sink) {
  const default_environment environment;
  return statistic_ ? statistic_->trace(sink) : model_->trace(data_.all, sink);
}

std::optional<double> job::time(std::uint64_t repeats) {
  if (!has_time()) return std::nullopt;
  if (device_) return device_->time(repeats);
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t i = 0; i < repeats; ++i) run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double timed_terms(const slices& x) {
  if (x.product == nullptr) return static_cast<double>(x.all.count);
  return static_cast<double>(x.product->entries.total()) * static_cast<double>(x.length);
}

void reduce(const plan& p, const slices& x, values with, double* results) {
  p.op.check_operands(x.all, with);
  // Neither the order nor the place of the data can change these.
  if (p.op.per_slice() && p.op.is_statistic() && p.never_rounds())
    return exact_statistics(p, x, with, results);
  std::ranges::copy(job(p, x, with).run(), results);
}

double run_once(const plan& p, values x, values with) {
  return job(p, slices::whole(x), with).run()[0];
}

std::optional<double> bound_for(const plan& p, values x, values with, double value) {
  return p.op.is_statistic() ? statistic_bound(p, x, with, value) : p.make_model()->bound(x, value);
}

}  // namespace sumscope
