// The files that tests/card/record_torch.py writes, and the inputs that they were made from.
#pragma once

#include <string>
#include <vector>

#include "base/array_buffer.hpp"

namespace sumscope::test {

struct recorded_call {
  std::string line;
  std::string version;
  std::string op;
  dtype stored;
  dtype result;
  std::string data;
  slices shape;  ///< with no values
  std::uint64_t offset;
  std::uint64_t keys;
  std::uint64_t seed;
  std::uint32_t sms;
  std::uint32_t threads_per_sm;
  std::uint32_t digest;       ///< of all outputs of the first run
  std::uint64_t outcomes;     ///< how many different digests the runs had
  std::vector<double> lasts;  ///< the different values of the last output, in rising order

  std::uint64_t size() const { return shape.count() * shape.length; }
  array_buffer input() const;
  /// What an `index_add_` starts from.
  array_buffer old() const;
  std::vector<std::uint64_t> index() const;
};

/// Throws if the file is missing, cut short or of another format.
std::vector<recorded_call> read_recording(const std::string& path);

std::uint32_t digest_of(std::span<const double> outputs, dtype type);

}  // namespace sumscope::test
