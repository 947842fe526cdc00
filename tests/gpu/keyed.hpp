// Running a keyed sum from a test, and its oracle.
#pragma once

#include "gpu/device.hpp"
#include "gpu_kernels/keyed/launch.hpp"
#include "model/reference.hpp"

namespace sumscope::test {

struct keyed_case {
  dtype type;
  std::uint64_t columns;
  std::uint64_t segments;
  std::vector<std::int64_t> index;
  std::vector<double> terms;
  /// If there are any, the sums go onto them.
  std::vector<double> present = {};
  unsigned index_bytes = 8;
  /// How far input and output start past an aligned address, in elements.
  std::size_t offset = 0;
};

inline std::vector<std::int64_t> random_index(std::uint64_t seed, std::size_t rows,
                                              std::uint64_t segments) {
  philox_sequence random(seed);
  std::vector<std::int64_t> index(rows);
  for (std::int64_t& key : index) key = static_cast<std::int64_t>(random.below(segments));
  return index;
}

/// Key k has counts[k] rows, scattered among the others.
inline std::vector<std::int64_t> index_with_counts(const std::vector<std::size_t>& counts) {
  std::vector<std::int64_t> index;
  for (std::size_t key = 0; key < counts.size(); ++key) {
    index.insert(index.end(), counts[key], static_cast<std::int64_t>(key));
  }
  philox_sequence random(index.size());
  for (std::size_t i = index.size(); i > 1; --i) std::swap(index[i - 1], index[random.below(i)]);
  return index;
}

/// Compares every output with the reference model's sum of its terms. Scratch memory starts as
/// junk, and so does an output that is not added to.
template <class Launcher>
testing::AssertionResult keyed_sums_match(Launcher launcher, const keyed_case& c) {
  const dtype result = default_accumulator(c.type);
  const std::size_t outputs = c.segments * c.columns;
  const bool onto = !c.present.empty();
  const array_buffer x = typed(c.terms, c.type);
  const array_buffer before = typed(onto ? c.present : std::vector(outputs, 77.0), result);
  const device_memory input(x.view(), c.offset);
  const device_memory output(before.view(), c.offset);
  const std::vector<std::int32_t> narrow(c.index.begin(), c.index.end());
  const device_memory index(c.index_bytes == 4
                                ? values{narrow.data(), dtype::f32, narrow.size()}
                                : values{c.index.data(), dtype::f64, c.index.size()});
  const gpu::keyed_sums work{
      input.as<void>(), c.type,     index.as<void>(),  c.index_bytes, c.index.size(),
      c.columns,        c.segments, output.as<void>(), onto};
  std::size_t bytes = 0;
  check(launcher(nullptr, bytes, work));
  const device_memory scratch(bytes, c.index.size() % 32);
  check(cudaMemset(scratch.as<void>(), 0xa5, bytes));
  check(launcher(scratch.as<void>(), bytes, work));
  const std::vector<std::uint64_t> got = output.read(result, outputs);

  std::vector<std::vector<double>> terms(outputs);
  for (std::size_t i = 0; onto && i < outputs; ++i) terms[i].push_back(before.view()[i]);
  for (std::size_t i = 0; i < c.terms.size(); ++i) {
    const auto key = static_cast<std::uint64_t>(c.index[i / c.columns]);
    if (key < c.segments) terms[key * c.columns + i % c.columns].push_back(x.view()[i]);
  }
  const model_ptr reference = reference_model({result, result, ending::sum});
  for (std::size_t i = 0; i < outputs; ++i) {
    const double right = reference->result(typed(terms[i], result).view());
    if (got[i] != to_bits(right, result)) {
      return testing::AssertionFailure()
             << "got " << hex_text(to_double(got[i], result)) << ", expected " << hex_text(right)
             << " for output " << i << " (" << terms[i].size() << " terms) of " << c.index.size()
             << " x " << c.columns << " " << name_of(c.type) << (onto ? " onto " : " into ")
             << c.segments << " rows";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sumscope::test
