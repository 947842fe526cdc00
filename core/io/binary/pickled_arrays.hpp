// NumPy's arrays as a pickle holds them, which is also how JAX and PaddlePaddle pickle theirs.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/binary/pickle.hpp"

namespace sumscope::io {

struct pickled_array {
  const pickled* type = nullptr;
  const pickled* data = nullptr;
  const pickled* shape = nullptr;  ///< null for a scalar
  bool fortran_order = false;
  const pickled* axes = nullptr;  ///< by which the data is to be transposed
  /// Whether loading wraps the bytes, as from protocol 5, instead of making a native array of them.
  bool wraps_bytes = false;

  static std::optional<pickled_array> in(const pickled& object);

  /// The array, with no name, or else its fields. None if it holds objects, or if its type or the
  /// spelling of its bytes is unknown. Throws `error` if the shape does not fit the data.
  std::vector<entry> entries(const pickle& saved, allowance& room) const;
};

/// The array inside a tensor that paddle.save wrote, or null. The rest is a name that depends on
/// how many tensors the program had made before.
const pickled* paddle_array_in(const pickled& object);

}  // namespace sumscope::io
