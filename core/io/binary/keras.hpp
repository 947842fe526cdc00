#pragma once

#include <string>

#include "base/progress.hpp"

namespace sumscope::io {

/// Whether both are the `config.json`, or the `metadata.json`, of a Keras model that was saved as a
/// folder, and differ at most in what two saves of one model do.
bool is_same_keras_description(const std::string& a, const std::string& b, progress& monitor);

}  // namespace sumscope::io
