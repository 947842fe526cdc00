#include "io/arrow/table_file.hpp"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <deque>

#include "io/arrow/status.hpp"

namespace sumscope::io::tables {
namespace {

using file_bytes = std::shared_ptr<arrow::Buffer>;

std::shared_ptr<arrow::io::BufferReader> reader_of(const file_bytes& bytes) {
  return std::make_shared<arrow::io::BufferReader>(bytes);
}

bool statistics_allow_nulls(const parquet::FileMetaData& footer,
                            const parquet::arrow::SchemaField& field) {
  if (!field.is_leaf()) return true;
  if (!field.field->nullable()) return false;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto known = footer.RowGroup(group)->ColumnChunk(field.column_index)->statistics();
    if (!known || !known->HasNullCount() || known->null_count() != 0) return true;
  }
  return false;
}

table_file open_parquet(const file_bytes& bytes) {
  parquet::ReaderProperties pages;
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties columns;
  columns.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(reader_of(bytes), pages));
  const std::shared_ptr file = checked(builder.properties(columns)->Build());
  const auto footer = file->parquet_reader()->metadata();
  table_file table;
  check(file->GetSchema(&table.schema));
  table.rows = footer->num_rows();
  for (const parquet::arrow::SchemaField& field : file->manifest().schema_fields) {
    table.may_have_nulls.push_back(statistics_allow_nulls(*footer, field));
  }
  table.read = [file, schema = table.schema](int column) -> column_reader {
    std::unique_ptr<parquet::arrow::ColumnReader> opened;
    check(file->GetColumn(column, &opened));
    return [from = std::shared_ptr(std::move(opened)),
            length = rows_at_once(*schema->field(column)->type()),
            waiting = std::deque<std::shared_ptr<arrow::Array>>()]() mutable
               -> std::shared_ptr<arrow::Array> {
      if (waiting.empty()) {
        std::shared_ptr<arrow::ChunkedArray> batch;
        check(from->NextBatch(length, &batch));
        if (!batch || batch->length() == 0) return nullptr;
        waiting.assign(batch->chunks().begin(), batch->chunks().end());
      }
      std::shared_ptr<arrow::Array> next = std::move(waiting.front());
      waiting.pop_front();
      return next;
    };
  };
  return table;
}

/// The batches of Arrow's file or stream, which end in a null.
struct batch_reader {
  std::shared_ptr<arrow::Schema> schema;
  std::function<arrow::Result<std::shared_ptr<arrow::RecordBatch>>()> next;
};

/// With no `columns`, all of them.
batch_reader open_batches(const file_bytes& bytes, std::vector<int> columns,
                          arrow::MemoryPool* pool) {
  using next_batch = arrow::Result<std::shared_ptr<arrow::RecordBatch>>;
  arrow::ipc::IpcReadOptions options;
  options.included_fields = std::move(columns);
  options.memory_pool = pool;
  options.use_threads = false;
  const auto place = reader_of(bytes);
  if (std::string_view(*bytes).starts_with("ARROW1")) {
    const auto file = checked(arrow::ipc::RecordBatchFileReader::Open(place, options));
    return {file->schema(), [file, batch = 0]() mutable -> next_batch {
              if (batch == file->num_record_batches()) return nullptr;
              return file->ReadRecordBatch(batch++);
            }};
  }
  const auto stream = checked(arrow::ipc::RecordBatchStreamReader::Open(place, options));
  return {stream->schema(), [stream, place, size = bytes->size()]() -> next_batch {
            next_batch batch = stream->Next();
            if (batch.ok() && !*batch && checked(place->Tell()) != size) {
              throw error("more follows the end of the stream");
            }
            return batch;
          }};
}

/// Keeps every batch if that takes little memory, as it does where they can be used in place.
/// Arrow copies what it reads of a single column, and takes as long to find it as to list them all.
bool keep_batches(table_file& table, const file_bytes& bytes, const read_counter& touched) {
  constexpr std::int64_t most_unpacked = 64 << 20;
  constexpr std::size_t most_arrays = 1 << 20;
  static arrow::CappedMemoryPool pool(arrow::default_memory_pool(), most_unpacked);
  const batch_reader all = open_batches(bytes, {}, &pool);
  table.schema = all.schema;
  const auto kept = std::make_shared<arrow::RecordBatchVector>();
  std::vector<bool> nulls(all.schema->num_fields());
  std::int64_t rows = 0;
  for (;;) {
    auto next = all.next();
    if (next.status().IsOutOfMemory() || kept->size() * nulls.size() > most_arrays) return false;
    const auto batch = checked(std::move(next));
    if (!batch) break;
    touched(0);
    rows += batch->num_rows();
    for (int k = 0; k < batch->num_columns(); ++k) {
      const arrow::ArrayData& data = *batch->column_data(k);
      if (!arrow::is_primitive(data.type->id()) || data.MayHaveNulls()) nulls[k] = true;
    }
    kept->push_back(batch);
  }
  table.rows = rows;
  table.may_have_nulls = nulls;
  table.read = [kept](int column) -> column_reader {
    return [kept, column, batch = std::size_t{0}]() mutable {
      return batch == kept->size() ? nullptr : (*kept)[batch++]->column(column);
    };
  };
  return true;
}

table_file open_ipc(const file_bytes& bytes, const read_counter& touched) {
  table_file table;
  if (keep_batches(table, bytes, touched)) return table;
  table.may_have_nulls.assign(table.schema->num_fields(), true);
  table.read = [bytes](int column) -> column_reader {
    return [from = open_batches(bytes, {column}, arrow::default_memory_pool())] {
      const auto batch = checked(from.next());
      return batch ? batch->column(0) : nullptr;
    };
  };
  // Only its batches say how many rows it has.
  const column_reader first = table.read(0);
  while (const auto rows = first()) {
    table.rows += rows->length();
    touched(static_cast<std::uint64_t>(rows->length()) * sizeof(double));
  }
  return table;
}

}  // namespace

std::int64_t rows_at_once(const arrow::DataType& type) {
  if (type.id() != arrow::Type::FIXED_SIZE_LIST) {
    // Lists and strings may be long.
    return arrow::is_fixed_width(type.id()) ? 1 << 15 : 1 << 11;
  }
  const auto& list = static_cast<const arrow::FixedSizeListType&>(type);
  return std::max<std::int64_t>(rows_at_once(*list.value_type()) / std::max(list.list_size(), 1),
                                1);
}

table_file open_table_file(std::string_view bytes, const read_counter& touched) {
  const auto buffer = std::make_shared<arrow::Buffer>(bytes);
  if (bytes.starts_with("PAR")) return open_parquet(buffer);
  if (bytes.starts_with("ARROW1") || bytes.starts_with("\xff\xff\xff\xff"))
    return open_ipc(buffer, touched);
  throw error("it does not start as such a file does");
}

}  // namespace sumscope::io::tables
