#pragma once

#include <string>

#include "base/progress.hpp"

namespace sumscope::io {

/// Whether both are the `config.json`, or the `metadata.json`, of a Keras model that was saved as a
/// folder, and differ at most in what two saves of one model do.
bool is_same_keras_description(const std::string& a, const std::string& b, progress& monitor);

/// `dense` of `dense_4`, in which Keras counts the layers that the process had made before.
std::string_view without_keras_count(std::string_view name);

}  // namespace sumscope::io
