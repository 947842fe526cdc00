// Gives an input the keys that `request::by` names. With none named, it is left as it is.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// `source` is text or a generator, opened for `wanted`. `monitor` must outlive the result.
std::unique_ptr<input> with_keys(std::unique_ptr<input> source, const request& wanted,
                                 progress& monitor);

/// The same in place of `open_catalogue`.
std::unique_ptr<input> with_keys(catalogue found, const request& wanted, progress& monitor);

}  // namespace sumscope::io
