// What `fingerprint` and `diff` take: a path, or named tensors in memory.
//
// For a state dict in memory to have the digest of its saved file, name its tensors as the readers
// do (docs/input.md): the keys from the root down, joined by `.`, with a list's or tuple's items
// numbered from 0: `model.fc1.weight`, `optimizer.state.0.exp_avg`, `0`. A tensor that is the root
// itself, like the one array of a .npy file, has the empty name. A NumPy scalar is a tensor with no
// dimensions; a Python number or string is a `value_view`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/input.hpp"

namespace sumscope::compare {

/// A tensor in memory that the caller keeps alive and unchanged during the call.
struct tensor_view {
  std::string name;
  /// A name from docs/input.md in either spelling (`f32`, `float32`, `bfloat16`, `int64`, `bool`,
  /// `float8_e4m3fn`), or `complex64`, `datetime64[ns]`, or `bytesN`, `strN` or `voidN` for NumPy's
  /// `SN`, `UN` and `VN`. `float4_e2m1fn_x2` counts pairs, as in PyTorch, and must be packed.
  std::string type;
  std::vector<std::uint64_t> shape;
  std::vector<std::int64_t> strides;  ///< in bytes, of any sign; empty means packed in C order
  const void* data = nullptr;         ///< element [0, 0, ...]; need not be aligned
  bool big_endian = false;
};

/// Something that is not a tensor, such as an epoch number. `diff` compares it; no digest covers
/// it.
struct value_view {
  std::string name;
  /// As Python's repr writes None, a bool, an int or a float, a string in single quotes, and a list
  /// or tuple of only those as `[0.9, 0.999]`.
  std::string text;
};

struct checkpoint_source {
  /// Of its options, `select` and `convert` do not apply. With `tensors`, the path is only a label.
  io::request file;
  std::optional<std::vector<tensor_view>> tensors = {};
  std::vector<value_view> values = {};  ///< only with `tensors`

  static checkpoint_source at(std::string path) {
    checkpoint_source source;
    source.file.path = std::move(path);
    return source;
  }
  static checkpoint_source of(std::vector<tensor_view> views, std::string label) {
    checkpoint_source source = at(std::move(label));
    source.tensors = std::move(views);
    return source;
  }
};

/// Which tensors and values count. Each pattern is a name, perhaps with `*` and `?`.
struct selection {
  std::vector<std::string> select = {};  ///< none means all
  std::vector<std::string> ignore = {};
  /// The names of the columns by which `diff` pairs the rows of two tables. With none, rows pair in
  /// order.
  std::vector<std::string> keys = {};
};

/// A tensor's type, as docs/comparing-runs.md names it, and its shape.
struct tensor_form {
  std::string type;
  std::vector<std::uint64_t> shape;
  std::uint64_t count = 0;

  friend bool operator==(const tensor_form&, const tensor_form&) = default;
};

}  // namespace sumscope::compare
