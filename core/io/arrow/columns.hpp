// From Arrow's types and arrays to sumscope's numbers, nulls and cells.
#pragma once

#include <arrow/type_fwd.h>

#include "io/binary/arrow_messages.hpp"

namespace sumscope::io::tables {

arrow_metadata metadata_of(const std::shared_ptr<const arrow::KeyValueMetadata>& stored);

arrow_column describe(const arrow::Field& field);

/// Appends a part of `rows`, whose column must have that part. Returns whether the numbers have
/// any nulls.
bool append_part(const std::shared_ptr<arrow::Array>& rows, arrow_part part, std::string& out);

}  // namespace sumscope::io::tables
