#include "data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "io/generator.hpp"
#include "io/input.hpp"

namespace sumscope::bench {
namespace {

constexpr std::uint64_t pattern_size = std::uint64_t{1} << 22;

std::vector<double> generated(std::string_view family, dtype type) {
  const array_buffer made = io::generate(fmt::format("{},n={}", family, pattern_size), type);
  std::vector<double> x(pattern_size);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = made.view()[i];
  return x;
}

std::vector<double> with_wide_share(dtype type, std::uint64_t one_in) {
  std::vector<double> x = generated("uniform,low=1,high=2", type);
  const std::vector<double> wide = generated("wide,seed=2", type);
  philox_sequence random(3);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (random.below(one_in) == 0) x[i] = wide[i];
  }
  return x;
}

std::vector<double> softmax() {
  std::vector<double> x = generated("normal,sigma=3", dtype::f64);
  for (double& value : x) value = std::exp(value);
  const double total = std::accumulate(x.begin(), x.end(), 0.0);
  for (double& value : x) value /= total;
  return x;
}

std::vector<double> weights(const std::string& checkpoint) {
  io::request wanted;
  wanted.path = checkpoint;
  std::vector<double> x;
  io::open(wanted)->load_each([&](const io::array& tensor) {
    const std::string& type = tensor.info.source_type;
    if (!type.starts_with('f') && !type.starts_with("bf")) return;
    for (std::uint64_t i = 0; i < tensor.data.count; ++i) x.push_back(tensor.data[i]);
  });
  if (x.empty()) throw error("--weights: the file holds no floating-point values");
  return x;
}

std::vector<double> make(const std::string& name, dtype type, const std::string& checkpoint) {
  if (name == "weights") return weights(checkpoint);
  if (name == "softmax") return softmax();
  if (name == "outliers") return with_wide_share(type, 100);
  if (name == "quarter-wide") return with_wide_share(type, 4);
  if (name != "relu") return generated(name, type);
  std::vector<double> x = generated("normal", type);
  for (double& value : x) value = std::max(value, 0.0);
  return x;
}

}  // namespace

values data_sets::pattern(const key& which, std::uint64_t count) {
  if (!patterns_.contains(which)) {
    const std::vector<double> x = make(which.first, which.second, checkpoint_);
    array_buffer typed(which.second, x.size());
    with_type(which.second, [&]<class T>(T) {
      std::transform(x.begin(), x.end(), typed.as<T>(), convert<T, double>);
    });
    patterns_[which] = std::move(typed);
  }
  // A checkpoint starts with its small tensors, which are not typical of it.
  const values all = patterns_[which].view();
  if (count >= all.count) return all;
  return all.part(which.first == "weights" ? (all.count - count) / 2 : 0, count);
}

values data_sets::get(const std::string& name, dtype type, std::uint64_t count,
                      std::uint64_t offset) {
  const std::uint64_t lead = offset * size_of(type) % array_buffer::alignment;
  const std::uint64_t words = (lead + count * size_of(type)) / sizeof(double) + 1;
  if (buffer_.view().count < words) {
    // At least a few huge pages, so that where the pages fall in the cache does not vary by run.
    buffer_ = array_buffer(dtype::f64, std::max(words, std::uint64_t{1} << 20));
  }
  std::byte* start = static_cast<std::byte*>(buffer_.data()) + lead;
  const std::tuple wanted{key{name, type}, count, offset};
  if (held_ != wanted) {
    const values source = pattern({name, type}, count);
    for (std::uint64_t done = 0; done < count; done += source.count) {
      std::memcpy(start + done * size_of(type), source.data,
                  std::min(source.count, count - done) * size_of(type));
    }
    held_ = wanted;
  }
  return {start, type, count};
}

}  // namespace sumscope::bench
