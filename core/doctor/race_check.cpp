#include "doctor/race_check.hpp"

#include <algorithm>
#include <vector>

#include "base/array_buffer.hpp"
#include "base/philox.hpp"
#include "number/pieces.hpp"

namespace sumscope::doctor {
namespace {

// The terms of each run start this much further on, which keeps their alignment.
constexpr std::uint64_t run_distance = 128;

// From ±1 to ±3, with as many zeros between them as it takes for no sum of a slice's terms to leave
// the whole numbers that the result type holds.
std::vector<int> whole_terms(const gpu::row_sums& work, std::uint64_t count) {
  const std::uint64_t max_terms = 2 * format_of(work.result).implicit_bit() / 3;
  const std::uint64_t gap = std::max<std::uint64_t>(divide_up(work.columns, max_terms), 1);
  constexpr int choices[] = {-3, -2, -1, 1, 2, 3};
  philox_sequence random(count);
  std::vector<int> terms(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (gap == 1 || i / work.inner % gap == 0) terms[i] = choices[random.below(6)];
  }
  return terms;
}

gpu::memory uploaded(const void* data, std::size_t bytes) {
  gpu::memory copy = gpu::allocate(bytes);
  gpu::copy(copy.get(), data, bytes, gpu::direction::to_device);
  return copy;
}

// All ones are a NaN in every format.
gpu::memory poisoned(std::size_t bytes) {
  return uploaded(std::vector<unsigned char>(bytes, 0xff).data(), bytes);
}

}  // namespace

repeated_kernel repeated_kernel::of(gpu::kernel which, const gpu::row_sums& work) {
  const std::size_t bytes = gpu::scratch_bytes({which, work});
  return {work, bytes, which == gpu::kernel::single_pass ? sizeof(unsigned) : 0,
          [=](const gpu::row_sums& placed, void* scratch) {
            gpu::enqueue({which, placed}, scratch, bytes);
          }};
}

std::uint64_t count_wrong_runs(const repeated_kernel& kernel, std::uint64_t runs) {
  gpu::row_sums work = kernel.work;
  const slices shape{{}, work.rows, work.columns, work.inner};
  const std::uint64_t span = shape.length * shape.inner;
  const std::vector<int> terms = whole_terms(work, shape.outer * span + runs * run_distance);
  array_buffer stored(work.storage, terms.size());
  with_type(work.storage,
            [&]<class T>(T) { std::ranges::transform(terms, stored.as<T>(), convert<T, double>); });

  // A 16-bit atomic needs the whole of its 4 bytes.
  const std::uint64_t pitch = divide_up(shape.count(), 2) * 2;
  array_buffer results(work.result, runs * pitch);
  const gpu::memory input = uploaded(stored.data(), stored.view().bytes());
  const gpu::memory output = poisoned(results.view().bytes());
  const gpu::memory scratch = gpu::allocate(kernel.scratch_bytes);
  const gpu::memory poison = poisoned(kernel.scratch_bytes);
  gpu::clear(poison.get(), kernel.counter_bytes);
  for (std::uint64_t run = 0; run < runs; ++run) {
    if (run % 2 == 0) {
      const std::size_t kept = run == 0 ? 0 : kernel.counter_bytes;
      gpu::copy(scratch.get() + kept, poison.get() + kept, kernel.scratch_bytes - kept,
                gpu::direction::on_device);
    }
    work.input = input.get() + run * run_distance * size_of(work.storage);
    work.output = output.get() + run * pitch * size_of(work.result);
    kernel.enqueue(work, scratch.get());
  }
  gpu::copy(results.data(), output.get(), results.view().bytes(), gpu::direction::to_host);

  // The sum of the terms that precede each in its column.
  std::vector<std::int64_t> before(terms.size() + shape.inner);
  for (std::size_t i = 0; i < terms.size(); ++i) before[i + shape.inner] = before[i] + terms[i];
  std::uint64_t wrong = 0;
  for (std::uint64_t run = 0; run < runs; ++run) {
    const values got = results.view().part(run * pitch, shape.count());
    bool right = true;
    for (std::uint64_t slice = 0; right && slice < got.count; ++slice) {
      const std::uint64_t first = run * run_distance + shape.start(slice);
      right = got[slice] == static_cast<double>(before[first + span] - before[first]);
    }
    wrong += right ? 0 : 1;
  }
  return wrong;
}

}  // namespace sumscope::doctor
