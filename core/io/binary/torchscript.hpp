#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// TorchScript tells classes of one name apart by how many classes the process had made before, so
/// tracing a model again gives it other names. This numbers them by their order in the archive, in
/// the names and texts of `values`, of which those named `code/...` define them.
void renumber_script_classes(std::vector<plain_value>& values);

}  // namespace sumscope::io
