// The three formats behind one interface, a column at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace sumscope::io::tables {

/// Gives a column's next rows, or null at its end.
using column_reader = std::function<std::shared_ptr<arrow::Array>()>;

struct table_file {
  std::shared_ptr<arrow::Schema> schema;
  std::int64_t rows = 0;
  std::vector<bool> may_have_nulls;
  std::function<column_reader(int column)> read;
};

/// How many rows of this type make a piece that stays in the cache.
std::int64_t rows_at_once(const arrow::DataType& type);

/// Is told roughly how many bytes of the file have been read.
using read_counter = std::function<void(std::uint64_t)>;

/// `bytes` must outlive the result. Call it once.
table_file open_table_file(std::string_view bytes, const read_counter& touched);

}  // namespace sumscope::io::tables
