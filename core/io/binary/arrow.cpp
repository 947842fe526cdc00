// Parquet, and Arrow's file and stream: a table whose columns are arrays.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "io/binary/arrow_file.hpp"
#include "io/binary/catalogue.hpp"
#include "io/binary/element_stream.hpp"
#include "io/document.hpp"

namespace sumscope::io {
namespace {

/// The writers' own notes on types and encodings carry no data.
void add_metadata(catalogue& found, const std::string& column, const arrow_metadata& metadata) {
  for (const auto& [key, text] : metadata) {
    if (key == "pandas" || key.starts_with("ARROW:") || key.starts_with("PARQUET:") ||
        key.starts_with("_PL_")) {
      continue;
    }
    found.values.push_back({fmt::format("{}@{}", column, key), text});
  }
}

entry entry_of_column(const std::shared_ptr<arrow_file>& table, std::size_t k,
                      const std::string& label) {
  const arrow_column& column = table->listing().columns[k];
  const auto source_of = [&](arrow_part part, std::optional<std::uint64_t> size) {
    const auto open = [=]() -> byte_reader {
      byte_reader read = table->read(k, part);
      if (!size) return read;
      return read_exactly(read, *size, label, [=] {
        if (char more = 0; read({&more, 1}) == 0) return;
        throw error(label + ": a column has more rows than it should");
      });
    };
    return std::make_shared<byte_source>(byte_source{size, std::nullopt, open});
  };
  entry e;
  e.name = column.name;
  e.contents = printable(column.contents);
  e.type = find_element_type(column.type);
  e.shape = column.row_shape;
  e.shape.insert(e.shape.begin(), table->listing().rows);
  const std::uint64_t count = checked_count(e.shape, sizeof(double), label);
  if (column.has_cells) e.cells = source_of(arrow_part::cells, std::nullopt);
  e.only_words = column.only_words;
  if (e.type == nullptr) return e;
  e.source = source_of(arrow_part::values, e.type->bytes_of(count));
  if (column.may_have_nulls) e.nulls = source_of(arrow_part::nulls, count);
  return e;
}

/// pandas stores an index that rises evenly as its range alone. The default one is no column.
std::optional<entry> entry_of_range(const nlohmann::json& range, std::uint64_t rows) {
  const auto start = range.at("start").get<std::int64_t>();
  const auto step = range.at("step").get<std::int64_t>();
  const int128 span = int128{range.at("stop").get<std::int64_t>()} - start;
  const nlohmann::json& name = range.at("name");
  // A table that was cut or joined since has the old range.
  const bool fits = step != 0 && (span + step - (step > 0 ? 1 : -1)) / step == rows;
  if (!fits || (name.is_null() && start == 0 && step == 1)) return std::nullopt;
  entry e;
  e.name = name.is_null()     ? std::string(unnamed_index) + "0__"
           : name.is_string() ? name.get<std::string>()
                              : name.dump();
  e.type = &element_type_of(stored_type::i64);
  e.shape = {rows};
  const auto open = [=] {
    return read_pieces([=, row = std::uint64_t{0}, value = std::int64_t{0}]() mutable {
      if (row == rows) return std::string_view();
      value = static_cast<std::int64_t>(start + int128{step} * row++);
      return std::string_view(reinterpret_cast<const char*>(&value), sizeof value);
    });
  };
  e.source = std::make_shared<byte_source>(byte_source{e.type->bytes_of(rows), std::nullopt, open});
  return e;
}

/// An index labels the rows, so it is not summed unless it is asked for, and it comes first.
void mark_pandas_index(catalogue& found, const std::string& text, std::uint64_t rows) try {
  const nlohmann::json notes = parse_json(text, found.label, repeated_keys::last_counts);
  for (const nlohmann::json& level : notes.at("index_columns")) {
    if (level.is_string()) {
      for (entry& e : found.entries) e.auxiliary |= e.name == level.get_ref<const std::string&>();
    } else if (std::optional<entry> range = entry_of_range(level, rows)) {
      found.entries.emplace_back(std::move(*range)).auxiliary = true;
    }
  }
  std::ranges::stable_partition(found.entries, &entry::auxiliary);
} catch (const std::exception&) {
  found.notes->push_back(
      found.label + ": pandas' metadata cannot be read, so an index is taken as any other column");
  found.values.push_back({"@pandas", text});
}

}  // namespace

catalogue read_arrow(const region& bytes, const std::string& label, progress& monitor) {
  const auto table = std::make_shared<arrow_file>(bytes, label, monitor);
  const arrow_listing& listed = table->listing();
  catalogue found{label};
  found.is_table = true;
  limits::arrays.check(listed.columns.size(), label);
  for (std::size_t k = 0; k < listed.columns.size(); ++k) {
    found.entries.push_back(entry_of_column(table, k, label));
    add_metadata(found, listed.columns[k].name, listed.columns[k].metadata);
  }
  add_metadata(found, "", listed.metadata);
  for (const auto& [key, text] : listed.metadata) {
    if (key == "pandas") mark_pandas_index(found, text, listed.rows);
  }
  limit_expansion(found, bytes.size());
  return found;
}

}  // namespace sumscope::io
