// The installed interface, over the kernels' run-time types.
#include <sumscope/sum.hpp>

#include <new>

#include "sum/exact.hpp"
#include "sum/fixed.hpp"
#include "sum/removable_sum.hpp"
#include "sum/serialize.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

execution execution_for(sum_options options) {
  return {.threads = allowed_threads(options.threads)};
}

template <element T>
accumulator_of<T> exact_of(std::span<const T> x, sum_options options) {
  using result = accumulator_of<T>;
  return from_bits<result>(
      exact_bits(values::of(x), dtype_of<result>, ending::sum, execution_for(options)));
}

template <element T>
accumulator_of<T> fixed_of(std::span<const T> x, sum_options options) {
  using result = accumulator_of<T>;
  double sum = 0;
  if (!x.empty()) {
    fixed_sums(slices::whole(values::of(x)), dtype_of<result>, execution_for(options), &sum);
  }
  return convert<result>(sum);
}

removable_sum& state_in(std::byte* storage) {
  return *std::launder(reinterpret_cast<removable_sum*>(storage));
}

const removable_sum& state_in(const std::byte* storage) {
  return *std::launder(reinterpret_cast<const removable_sum*>(storage));
}

template <element T>
void remove_from(std::byte* storage, std::span<const T> terms, sum_options options = {}) {
  removable_sum part;
  if (terms.size() == 1) {
    part.add(terms[0]);
  } else {
    part.add(values::of(terms), execution_for(options));
  }
  state_in(storage).remove(part);
}

}  // namespace

float exact_sum(std::span<const float> x, sum_options options) { return exact_of(x, options); }
double exact_sum(std::span<const double> x, sum_options options) { return exact_of(x, options); }
float exact_sum(std::span<const f16> x, sum_options options) { return exact_of(x, options); }
float exact_sum(std::span<const bf16> x, sum_options options) { return exact_of(x, options); }

float fixed_sum(std::span<const float> x, sum_options options) { return fixed_of(x, options); }
double fixed_sum(std::span<const double> x, sum_options options) { return fixed_of(x, options); }
float fixed_sum(std::span<const f16> x, sum_options options) { return fixed_of(x, options); }
float fixed_sum(std::span<const bf16> x, sum_options options) { return fixed_of(x, options); }

exact_accumulator::exact_accumulator() noexcept {
  static_assert(sizeof(removable_sum) <= sizeof state_ && alignof(removable_sum) <= 8 &&
                std::is_trivially_copyable_v<removable_sum>);
  new (state_) removable_sum;
}

void exact_accumulator::add(double term) noexcept { state_in(state_).add(term); }
void exact_accumulator::add(float term) noexcept { state_in(state_).add(term); }
void exact_accumulator::add(f16 term) noexcept { state_in(state_).add(term); }
void exact_accumulator::add(bf16 term) noexcept { state_in(state_).add(term); }

void exact_accumulator::add(std::span<const double> terms, sum_options options) {
  state_in(state_).add(values::of(terms), execution_for(options));
}
void exact_accumulator::add(std::span<const float> terms, sum_options options) {
  state_in(state_).add(values::of(terms), execution_for(options));
}
void exact_accumulator::add(std::span<const f16> terms, sum_options options) {
  state_in(state_).add(values::of(terms), execution_for(options));
}
void exact_accumulator::add(std::span<const bf16> terms, sum_options options) {
  state_in(state_).add(values::of(terms), execution_for(options));
}

void exact_accumulator::remove(double term) { remove_from<double>(state_, {&term, 1}); }
void exact_accumulator::remove(float term) { remove_from<float>(state_, {&term, 1}); }
void exact_accumulator::remove(f16 term) { remove_from<f16>(state_, {&term, 1}); }
void exact_accumulator::remove(bf16 term) { remove_from<bf16>(state_, {&term, 1}); }

void exact_accumulator::remove(std::span<const double> terms, sum_options options) {
  remove_from(state_, terms, options);
}
void exact_accumulator::remove(std::span<const float> terms, sum_options options) {
  remove_from(state_, terms, options);
}
void exact_accumulator::remove(std::span<const f16> terms, sum_options options) {
  remove_from(state_, terms, options);
}
void exact_accumulator::remove(std::span<const bf16> terms, sum_options options) {
  remove_from(state_, terms, options);
}

void exact_accumulator::merge(const exact_accumulator& other) noexcept {
  state_in(state_).merge(state_in(other.state_));
}

std::uint64_t exact_accumulator::count() const noexcept { return state_in(state_).count(); }

template <class T>
T exact_accumulator::round() const noexcept {
  return from_bits<T>(state_in(state_).round(dtype_of<T>));
}

template <class T>
T exact_accumulator::mean() const noexcept {
  return from_bits<T>(state_in(state_).round(dtype_of<T>, ending::mean));
}

template double exact_accumulator::round() const noexcept;
template float exact_accumulator::round() const noexcept;
template f16 exact_accumulator::round() const noexcept;
template bf16 exact_accumulator::round() const noexcept;
template double exact_accumulator::mean() const noexcept;
template float exact_accumulator::mean() const noexcept;
template f16 exact_accumulator::mean() const noexcept;
template bf16 exact_accumulator::mean() const noexcept;

std::vector<std::byte> exact_accumulator::serialize() const {
  return to_bytes(state_in(state_).total());
}

exact_accumulator exact_accumulator::deserialize(std::span<const std::byte> bytes) {
  exact_accumulator restored;
  state_in(restored.state_) = removable_sum(from_bytes(bytes));
  return restored;
}

}  // namespace sumscope
