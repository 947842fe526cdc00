#include <array>

#include "model/races.hpp"
#include "model/torch_cuda.hpp"

namespace sumscope {
namespace {

std::vector<double> as_doubles(values x) {
  std::vector<double> all(x.count);
  for (std::uint64_t i = 0; i < x.count; ++i) all[i] = x[i];
  return all;
}

// Adds the terms of one output to its old value. The width of a row picks one of three kernels.
template <class Adder, class Term>
value_of<Adder> add_sorted(Adder& a, value_of<Adder> old, std::uint64_t n, std::uint64_t inner,
                           Term term) {
  const bool onto_old = inner > warp_size;
  value_of<Adder> total = onto_old ? old : a.zero();
  std::uint64_t i = 0;
  if (inner == 1 && n >= warp_size) {
    std::array<value_of<Adder>, warp_size> lanes{};
    lanes.fill(a.zero());
    for (; i < n / warp_size * warp_size; ++i) {
      lanes[i % warp_size] = a.add(lanes[i % warp_size], term(i));
    }
    total = fold(a, lanes, warp_size);
  }
  for (; i < n; ++i) total = a.add(total, term(i));
  return onto_old ? total : a.add(old, total);
}

}  // namespace

std::vector<double> torch_cuda_index_add(const torch_scatter& call,
                                         std::span<const std::uint64_t> rows) {
  const auto& [old, source, index] = call;
  const rounding_adder a{source.all, source.all.type};
  std::vector<double> all = as_doubles(old.all);
  for (std::uint64_t slice = 0; slice < source.count(); ++slice) {
    for (const std::uint64_t row : rows) {
      const std::uint64_t to = old.start(slice) + index[row] * old.inner;
      const double term = a.leaf(source.start(slice) + row * source.inner);
      all[to] = add_atomically<atomics::gpu>(a, a.flush(all[to]), term);
      // A 16-bit term travels in a pair with +0, which turns a −0 beside its output into +0.
      if (size_of(a.type) == 2 && (to ^ 1) < all.size()) all[to ^ 1] += 0.0;
    }
  }
  return all;
}

std::vector<double> torch_cuda_sorted_index_add(const torch_scatter& call) {
  const slices& source = call.source;
  std::vector<std::vector<std::uint64_t>> rows_of(call.old.length);
  for (std::uint64_t row = 0; row < source.length; ++row) rows_of[call.index[row]].push_back(row);

  const dtype storage = source.all.type;
  const rounding_adder a{source.all, sorted_index_add_accumulator(storage, source.inner)};
  std::vector<double> all = as_doubles(call.old.all);
  for (std::uint64_t slice = 0; slice < source.count(); ++slice) {
    for (std::uint64_t key = 0; key < rows_of.size(); ++key) {
      const std::vector<std::uint64_t>& rows = rows_of[key];
      if (rows.empty()) continue;
      const auto term = [&](std::uint64_t i) {
        return a.leaf(source.start(slice) + rows[i] * source.inner);
      };
      double& output = all[call.old.start(slice) + key * source.inner];
      output = round_to(add_sorted(a, output, rows.size(), source.inner, term), storage);
    }
  }
  return all;
}

dtype sorted_index_add_accumulator(dtype storage, std::uint64_t inner) {
  return inner > warp_size ? storage : default_accumulator(storage);
}

model_ptr torch_cuda_index_add_model(arithmetic types, gpu_race race, slice_place place) {
  // Eight blocks for each multiprocessor, of 128 threads that take an element each. A warp adds in
  // order, so the few indices that cannot race get one block's first warp.
  const std::uint64_t rows = std::max(128 / place.inner, max_indices_without_a_race);
  return gpu_atomic_model(types, {std::uint64_t{8} * race.sms, static_cast<std::uint32_t>(rows)},
                          race);
}

model_ptr torch_cuda_sorted_index_add_model(arithmetic types, slice_place place) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) {
    return add_sorted(a, a.zero(), n, place.inner, [&](std::uint64_t i) { return a.leaf(i); });
  });
}

}  // namespace sumscope
