// Seeded test data with the same bits on any machine and any number of threads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/array_buffer.hpp"

namespace sumscope::io {

/// A family of data, for `sumscope list`.
struct generator_info {
  std::string_view name;
  std::string_view parameters;  ///< with their defaults: `mean=0,sigma=1`
  std::string_view summary;
};

std::vector<generator_info> generators();

/// All the values of a generator written as `normal,n=1e6,seed=1`, with or without `gen:`.
array_buffer generate(std::string_view spec, dtype type);

}  // namespace sumscope::io
