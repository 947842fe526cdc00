#include "strategy/device_job.hpp"

#include <algorithm>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "number/pieces.hpp"
#include "sum/gather.hpp"

namespace sumscope {
namespace {

std::size_t round_up(std::size_t bytes, std::size_t unit) { return divide_up(bytes, unit) * unit; }

bool sums_slices_at_once(gpu::kernel which) {
  return which == gpu::kernel::fixed || which == gpu::kernel::exact;
}

// CUB's order depends on a row's address modulo its widest load, so all rows must agree in that.
std::size_t row_pitch(gpu::kernel which, const slices& x) {
  const std::size_t bytes = x.length * size_of(x.all.type);
  return which == gpu::kernel::cub && x.count() > 1 ? round_up(bytes, 32) : bytes;
}

}  // namespace

device_job::device_job(const device_task& task, const slices& x)
    : task_(task),
      storage_(x.all.type),
      output_type_(task.which == gpu::kernel::exact ? task.types.round_to : task.types.accumulate),
      rows_(x.count()),
      columns_(x.length),
      inner_(sums_slices_at_once(task.which) && rows_ != 0 ? x.inner : 1),
      transposed_(inner_ != x.inner),
      lead_(task.offset * size_of(storage_) % array_buffer::alignment),
      row_pitch_(row_pitch(task.which, x)),
      input_bytes_(lead_ + rows_ * row_pitch_),
      input_(gpu::allocate(input_bytes_)),
      output_(gpu::allocate(round_up(rows_ * size_of(output_type_), 4))) {
  scratch_bytes_ = gpu::scratch_bytes(request(input_.get(), 0));
  scratch_ = gpu::allocate(scratch_bytes_);
  gpu::clear(scratch_.get(), scratch_bytes_);
  gpu::clear(output_.get(), round_up(rows_ * size_of(output_type_), 4));
  upload(x);
}

void device_job::upload(const slices& x) {
  const std::size_t bytes = rows_ * row_pitch_;
  if (!transposed_ && bytes == x.all.bytes()) {
    gpu::copy(input_.get() + lead_, x.all.data, bytes, gpu::direction::to_device);
    return;
  }
  std::vector<std::byte> packed(bytes);
  for_each_slice(x, 0, rows_, [&](std::uint64_t row, values terms) {
    std::copy_n(static_cast<const std::byte*>(terms.data), terms.bytes(),
                packed.data() + row * row_pitch_);
  });
  gpu::copy(input_.get() + lead_, packed.data(), bytes, gpu::direction::to_device);
}

gpu::launch_request device_job::request(const std::byte* input, std::uint64_t row) const {
  const std::uint64_t outer = sums_slices_at_once(task_.which) ? rows_ / inner_ : 1;
  return {task_.which,
          {input + lead_ + row * row_pitch_, storage_, outer, columns_,
           output_.get() + row * size_of(output_type_), output_type_, task_.shape, nullptr, inner_},
          task_.types.end == ending::mean};
}

void device_job::enqueue(const std::byte* input) {
  const std::uint64_t launches = sums_slices_at_once(task_.which) ? 1 : rows_;
  for (std::uint64_t row = 0; row < launches; ++row) {
    gpu::enqueue(request(input, row), scratch_.get(), scratch_bytes_);
  }
}

void device_job::run(double* results) {
  enqueue(input_.get());
  array_buffer host(output_type_, rows_);
  const values found = host.view();
  gpu::copy(host.data(), output_.get(), found.bytes(), gpu::direction::to_host);
  for (std::uint64_t row = 0; row < rows_; ++row) {
    results[row] =
        task_.which == gpu::kernel::exact ? found[row] : task_.types.finish(found[row], columns_);
  }
}

void device_job::make_copies() {
  const std::variant<gpu::card, std::string> found = gpu::find_card();
  if (const auto* reason = std::get_if<std::string>(&found)) throw error(*reason);
  // The cache does not evict in strict order of use, so just exceeding its size would leave hits.
  const std::uint64_t wanted = 4 * std::get<gpu::card>(found).l2_bytes;
  copy_pitch_ = round_up(std::max<std::size_t>(input_bytes_, 1), array_buffer::alignment);
  const std::uint64_t count = std::max<std::uint64_t>(divide_up(wanted, copy_pitch_), 1);
  if (count > 1) {
    copies_ = gpu::allocate(count * copy_pitch_);
    gpu::copy(copies_.get(), input_.get(), input_bytes_, gpu::direction::on_device);
    for (std::uint64_t made = 1; made < count; made *= 2) {
      gpu::copy(copies_.get() + made * copy_pitch_, copies_.get(),
                std::min(made, count - made) * copy_pitch_, gpu::direction::on_device);
    }
    // The turns start at the first copy. Traffic at the far end pushes the near end out of the
    // cache.
    const std::size_t third = count / 3 * copy_pitch_;
    std::byte* end = copies_.get() + count * copy_pitch_;
    gpu::copy(end - third, end - 2 * third, third, gpu::direction::on_device);
  }
  copy_count_ = count;
}

std::optional<double> device_job::time(std::uint64_t repeats) {
  if (transposed_) return std::nullopt;
  const auto enqueue_next = [&] {
    const std::uint64_t turn = timed_runs_++ % copy_count_;
    enqueue(copies_ ? copies_.get() + turn * copy_pitch_ : input_.get());
  };
  if (copy_count_ == 0) {
    make_copies();
    enqueue_next();
  }
  return gpu::time_on_card([&] {
    for (std::uint64_t i = 0; i < repeats; ++i) enqueue_next();
  });
}

}  // namespace sumscope
