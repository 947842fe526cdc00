#include "io/arrow/columns.hpp"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <optional>

#include "io/arrow/status.hpp"
#include "io/stored_cells.hpp"

namespace sumscope::io::tables {
namespace {

using arrow::Type;
using array_ptr = std::shared_ptr<arrow::Array>;

template <class Derived, class Base>
const Derived& as(const Base& x) {
  return static_cast<const Derived&>(x);
}

/// The type without its extension or dictionary.
const arrow::DataType& plain_type(const arrow::DataType& type) {
  const arrow::DataType* inner = &type;
  for (;;) {
    if (inner->id() == Type::EXTENSION) {
      inner = as<arrow::ExtensionType>(*inner).storage_type().get();
    } else if (inner->id() == Type::DICTIONARY) {
      inner = as<arrow::DictionaryType>(*inner).value_type().get();
    } else {
      return *inner;
    }
  }
}

array_ptr cast(const array_ptr& x, const std::shared_ptr<arrow::DataType>& to) {
  return checked(arrow::compute::Cast(*x, to));
}

array_ptr plain_array(const array_ptr& x) {
  if (x->type_id() == Type::EXTENSION) return plain_array(as<arrow::ExtensionArray>(*x).storage());
  if (x->type_id() != Type::DICTIONARY) return x;
  const auto& coded = as<arrow::DictionaryArray>(*x);
  array_ptr entries = plain_array(coded.dictionary());
  // Arrow cannot pick from views.
  if (arrow::is_binary_view_like(entries->type_id()))
    entries = cast(entries, arrow::large_binary());
  return checked(arrow::compute::Take(*entries, *coded.indices()));
}

/// As --dtype spells it, or empty if it is no number that sumscope holds exactly.
std::string number_type(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::BOOL) return "bool";
  if (arrow::is_decimal(id)) {
    const auto& decimal = as<arrow::DecimalType>(type);
    return decimal.scale() == 0 && decimal.precision() <= 18 ? "i64" : "";
  }
  if (!arrow::is_integer(id) && !arrow::is_floating(id)) return "";
  return (arrow::is_floating(id)         ? "f"
          : arrow::is_signed_integer(id) ? "i"
                                         : "u") +
         std::to_string(type.bit_width());
}

bool is_bytes(Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
         id == Type::FIXED_SIZE_BINARY;
}

bool is_date_or_time(Type::type id) { return arrow::is_temporal(id) || id == Type::DURATION; }

bool has_items(Type::type id) {
  return id == Type::LIST || id == Type::LARGE_LIST || id == Type::FIXED_SIZE_LIST ||
         id == Type::MAP;
}

/// In words that are the same for each way to store the same cells. Nothing if `cells_of` cannot
/// spell them.
std::optional<std::string> kind_of(const arrow::DataType& stored) {
  const arrow::DataType& type = plain_type(stored);
  const Type::type id = type.id();
  if (arrow::is_decimal(id)) {
    return "decimals with " + std::to_string(as<arrow::DecimalType>(type).scale()) + " places";
  }
  if (std::string number = number_type(type); !number.empty()) return number;
  if (id == Type::NA) return "only nulls";
  if (id == Type::STRING || id == Type::LARGE_STRING || id == Type::STRING_VIEW) return "strings";
  if (is_bytes(id)) return "bytes";
  if (id == Type::DATE32 || id == Type::DATE64) return "dates";
  if (is_date_or_time(id)) return type.ToString();
  if (!has_items(id) && id != Type::STRUCT) return std::nullopt;
  std::string inner;
  for (const auto& field : type.fields()) {
    const std::optional<std::string> kind = kind_of(*field->type());
    if (!kind) return std::nullopt;
    inner += (inner.empty() ? "" : ", ") + (has_items(id) ? *kind : field->name() + ": " + *kind);
  }
  return (has_items(id) ? "lists of " : "records of ") + inner;
}

/// Calls `use` with each row as text that is equal only if the rows are.
void each_cell(const array_ptr& stored, const std::function<void(table_cell)>& use);

/// The rows as they stand within a list or a record.
std::vector<std::string> items_of(const array_ptr& x) {
  const bool quoted = is_bytes(plain_type(*x->type()).id());
  std::vector<std::string> items;
  each_cell(x, [&](table_cell cell) {
    std::string& item = items.emplace_back(!cell ? "null" : quoted ? "\"" : *cell);
    if (!cell || !quoted) return;
    for (const char c : *cell) item.append(c == '"' ? 2 : 1, c);
    item += '"';
  });
  return items;
}

template <class List>
void each_list(const List& lists, const std::function<void(table_cell)>& use) {
  if (lists.length() == 0) return;
  const std::int64_t first = lists.value_offset(0);
  const std::int64_t last = lists.length() - 1;
  const std::vector<std::string> items = items_of(
      lists.values()->Slice(first, lists.value_offset(last) + lists.value_length(last) - first));
  for (std::int64_t row = 0; row <= last; ++row) {
    std::string text;
    for (std::int64_t k = 0; k < lists.value_length(row); ++k) {
      text += (k == 0 ? "" : ", ") + items[lists.value_offset(row) - first + k];
    }
    use(lists.IsNull(row) ? std::nullopt : table_cell('[' + text + ']'));
  }
}

void each_record(const arrow::StructArray& records, const std::function<void(table_cell)>& use) {
  std::vector<std::string> texts(records.length());
  for (const array_ptr& field : records.fields()) {
    const std::vector<std::string> items = items_of(field);
    for (std::size_t row = 0; row < texts.size(); ++row) {
      texts[row] += (texts[row].empty() ? "" : ", ") + items[row];
    }
  }
  for (std::int64_t row = 0; row < records.length(); ++row) {
    use(records.IsNull(row) ? std::nullopt : table_cell('{' + texts[row] + '}'));
  }
}

const char* elements_of(const arrow::Array& x) {
  return x.data()->GetValues<char>(1, x.offset() * x.type()->byte_width());
}

void each_cell(const array_ptr& stored, const std::function<void(table_cell)>& use) {
  array_ptr x = plain_array(stored);
  const Type::type id = x->type_id();
  if (id == Type::STRUCT) return each_record(as<arrow::StructArray>(*x), use);
  if (id == Type::FIXED_SIZE_LIST) return each_list(as<arrow::FixedSizeListArray>(*x), use);
  if (id == Type::LARGE_LIST) return each_list(as<arrow::LargeListArray>(*x), use);
  if (has_items(id)) return each_list(as<arrow::ListArray>(*x), use);
  bool is_zoned = false;
  if (id == Type::TIMESTAMP) {
    // In UTC, which needs no database of time zones.
    const auto& type = as<arrow::TimestampType>(*x->type());
    is_zoned = !type.timezone().empty();
    x = checked(x->View(arrow::timestamp(type.unit())));
  }
  const array_ptr text = cast(x, is_bytes(id) ? arrow::large_binary() : arrow::large_utf8());
  for (std::int64_t row = 0; row < x->length(); ++row) {
    const std::string_view cell = as<arrow::LargeBinaryArray>(*text).GetView(row);
    if (text->IsNull(row)) {
      use(std::nullopt);
    } else if (arrow::is_floating(id) && cell.ends_with("nan")) {
      std::uint64_t bits = 0;
      const int width = x->type()->byte_width();
      std::memcpy(&bits, elements_of(*x) + row * width, width);
      use("nan(" + std::to_string(bits) + ')');
    } else if (is_zoned) {
      use(std::string(cell) + 'Z');
    } else {
      use(cell);
    }
  }
}

/// Takes `x` down to its numbers, and marks those that are null or lie in a list that is. `nulls`
/// stays empty if there are none.
void flatten(array_ptr& x, std::string& nulls) {
  x = plain_array(x);
  if (x->null_count() != 0) {
    nulls.resize(x->length());
    for (std::int64_t i = 0; i < x->length(); ++i) {
      if (x->IsNull(i)) nulls[i] = 1;
    }
  }
  if (x->type_id() != Type::FIXED_SIZE_LIST) return;
  const auto& lists = as<arrow::FixedSizeListArray>(*x);
  const std::int64_t size = lists.value_length();
  std::string inner;
  for (const char mark : nulls) inner.append(size, mark);
  nulls = std::move(inner);
  x = lists.values()->Slice(lists.value_offset(0), lists.length() * size);
  flatten(x, nulls);
}

}  // namespace

arrow_metadata metadata_of(const std::shared_ptr<const arrow::KeyValueMetadata>& stored) {
  return stored ? stored->sorted_pairs() : arrow_metadata();
}

arrow_column describe(const arrow::Field& field) {
  arrow_column column;
  column.name = field.name();
  column.metadata = metadata_of(field.metadata());
  // The numbers that store an extension, such as pandas' periods, may mean anything.
  std::string extension;
  for (const auto& [key, text] : column.metadata) {
    if (key == "ARROW:extension:name") extension += text;
    if (key == "ARROW:extension:metadata") extension += text;
  }
  if (field.type()->id() == Type::EXTENSION) extension = field.type()->ToString();
  const arrow::DataType* type = &plain_type(*field.type());
  for (; type->id() == Type::FIXED_SIZE_LIST; type = &plain_type(*type->field(0)->type())) {
    column.row_shape.push_back(as<arrow::FixedSizeListType>(*type).list_size());
  }
  if (extension.empty() || extension.starts_with("extension<arrow.fixed_shape_tensor")) {
    column.type = number_type(*type);
  }
  if (!column.type.empty()) return column;
  column.row_shape.clear();
  const std::optional<std::string> kind = kind_of(*field.type());
  column.has_cells = kind.has_value();
  const Type::type id = plain_type(*field.type()).id();
  column.only_words = kind == "strings" || id == Type::NA || is_date_or_time(id);
  column.contents = extension.empty() ? kind.value_or(field.type()->ToString()) : extension;
  return column;
}

bool append_part(const std::shared_ptr<arrow::Array>& rows, arrow_part part, std::string& out) {
  if (part == arrow_part::cells) {
    each_cell(rows, [&](table_cell cell) { store_cell(out, cell); });
    return false;
  }
  array_ptr x = rows;
  std::string nulls;
  flatten(x, nulls);
  const bool any = !nulls.empty();
  if (part == arrow_part::nulls) {
    nulls.resize(x->length());
    out += nulls;
    return any;
  }
  if (x->type_id() == Type::BOOL) x = cast(x, arrow::uint8());
  if (arrow::is_decimal(x->type_id())) x = cast(x, arrow::int64());
  const std::size_t start = out.size();
  const std::size_t width = x->type()->byte_width();
  if (x->length() != 0) out.append(elements_of(*x), x->length() * width);
  for (std::size_t i = 0; i < nulls.size(); ++i) {
    if (nulls[i] != 0) std::fill_n(&out[start + i * width], width, 0);
  }
  return any;
}

}  // namespace sumscope::io::tables
