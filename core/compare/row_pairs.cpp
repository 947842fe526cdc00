// Pairs the rows of two tables by key.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/option_text.hpp"
#include "base/text.hpp"
#include "compare/tables.hpp"
#include "io/binary/cell_reader.hpp"
#include "io/binary/element_stream.hpp"
#include "io/key_numbering.hpp"
#include "io/select.hpp"
#include "io/stored_cells.hpp"

namespace sumscope::compare {
namespace {

using row_list = std::shared_ptr<const std::vector<std::uint64_t>>;

/// Without what a writer of text leaves out or spells otherwise: `True`, or a time's last zeros.
std::string plainly(std::string key) {
  if (key == "True" || key == "TRUE") return "true";
  if (key == "False" || key == "FALSE") return "false";
  if (key.size() < 19 || key[4] != '-' || key[7] != '-' || key[13] != ':' || key[16] != ':')
    return key;
  if (key[10] == 'T') key[10] = ' ';
  std::string zone;
  for (const std::string_view utc : {"Z", "+00:00", "+0000"}) {
    if (!key.ends_with(utc)) continue;
    key.resize(key.size() - utc.size());
    zone = "Z";
  }
  if (key.size() > 19 && key[19] == '.' && key.find_first_not_of("0123456789", 20) == npos) {
    key.resize(key.find_last_not_of('0') + 1);
    if (key.ends_with('.')) key.pop_back();
  }
  if (key.ends_with(" 00:00:00")) key.resize(10);
  return key + zone;
}

/// For each row, the cells of its key as io/stored_cells.hpp joins them.
std::vector<std::string> keys_of_rows(const contents& table, const std::vector<std::string>& keys,
                                      progress& monitor) {
  if (table.columns.empty()) {
    throw error(fmt::format(
        "{}: {} pairs the rows of tables in text, Parquet or Arrow, and this is not one",
        table.label, option_text("key")));
  }
  std::vector<std::string> rows;
  for (const std::string& name : keys) {
    const stored_tensor* numbers = numbers_in(table, name);
    const io::entry* column = numbers != nullptr ? &numbers->plain : cells_in(table, name);
    if (column == nullptr) {
      const bool known = std::ranges::find(table.columns, name) != table.columns.end();
      throw error(fmt::format("{}: {} {}", table.label, option_text("key", quote(name)),
                              known
                                  ? "is a column whose type cannot be read"
                                  : "is not a column; " + io::nearest_names(table.columns, name)));
    }
    const auto spell = io::key_speller(*column, table.label);
    io::cell_reader cells(*column, table.label);
    for (std::size_t row = 0; row < column->shape[0]; ++row) {
      if (row % (1 << 16) == 0) monitor.report("pairing", -1);
      const io::table_cell cell = cells.next();
      if (row == rows.size()) rows.emplace_back();
      std::optional<std::string> key = cell ? spell(*cell) : std::nullopt;
      if (key) key = plainly(std::move(*key));
      io::store_cell(rows[row], key);
    }
  }
  return rows;
}

/// `'north'`, or `('north', 2024)`.
std::string key_text(std::string_view stored) {
  std::string text;
  std::size_t count = 0;
  for (; !stored.empty(); ++count) {
    const io::table_cell cell = io::take_cell(stored);
    if (count != 0) text += ", ";
    text += !cell ? "no key" : io::is_integer_text(*cell) ? std::string(*cell) : quote(*cell);
  }
  return count == 1 ? text : '(' + text + ')';
}

std::unordered_map<std::string_view, std::uint64_t> rows_by_key(
    const std::vector<std::string>& rows, std::string_view label) {
  std::unordered_map<std::string_view, std::uint64_t> places(rows.size());
  std::optional<std::uint64_t> first_repeat;
  for (std::uint64_t row = 0; row < rows.size(); ++row) {
    if (!places.try_emplace(rows[row], row).second && !first_repeat) first_repeat = row;
  }
  if (!first_repeat) return places;
  const std::string& key = rows[*first_repeat];
  throw error(fmt::format(
      "{}: rows {} and {} of the data both have the key {}, and {} in all repeat{} an earlier key; "
      "add a {} that tells them apart",
      label, places[key] + 1, *first_repeat + 1, key_text(key),
      counted(rows.size() - places.size(), "row"), rows.size() - places.size() == 1 ? "s" : "",
      option_text("key")));
}

/// The chosen rows of `from`, which have `row_bytes` each or else are cells. It is spooled only
/// while it is being read, so the columns take turns in the temporary folder.
void pick_rows(std::shared_ptr<io::byte_source>& from, const row_list& rows,
               std::optional<std::uint64_t> row_bytes, const std::string& label,
               progress& monitor) {
  if (!from) return;
  const auto open = [from, rows, row_bytes, label, &monitor] {
    const io::region all = from->mapped ? *from->mapped : io::spool(from->open(), label, monitor);
    std::vector<std::uint64_t> starts = {0};
    for (std::string_view rest = all.bytes(); !row_bytes && !rest.empty();) {
      io::take_cell(rest);
      starts.push_back(all.size() - rest.size());
    }
    return io::read_pieces([=, starts = std::move(starts), next = std::size_t{0}]() mutable {
      if (next == rows->size()) return std::string_view();
      const std::uint64_t row = (*rows)[next++];
      if (row_bytes) return all.bytes().substr(row * *row_bytes, *row_bytes);
      if (row + 1 >= starts.size()) throw error(label + ": a column has fewer rows than it should");
      return all.bytes().substr(starts[row], starts[row + 1] - starts[row]);
    });
  };
  const auto size = row_bytes ? std::optional(*row_bytes * rows->size()) : std::nullopt;
  from = std::make_shared<io::byte_source>(io::byte_source{size, std::nullopt, open});
}

void keep_rows(contents& table, const row_list& rows, std::uint64_t had, progress& monitor) {
  if (rows->size() == had && std::ranges::is_sorted(*rows)) return;
  for (stored_tensor& t : table.tensors) {
    const std::uint64_t elements = t.form.count / had;
    pick_rows(t.plain.source, rows, t.plain.type->bytes_of(elements), table.label, monitor);
    pick_rows(t.plain.nulls, rows, elements, table.label, monitor);
    t.form.shape[0] = t.plain.shape[0] = rows->size();
    t.form.count = elements * rows->size();
  }
  for (io::entry& e : table.unread) {
    pick_rows(e.cells, rows, std::nullopt, table.label, monitor);
    if (!e.shape.empty()) e.shape[0] = rows->size();
  }
}

}  // namespace

paired_rows pair_rows(contents& a, contents& b, const std::vector<std::string>& keys,
                      progress& monitor) {
  auto keys_a = std::make_shared<std::vector<std::string>>(keys_of_rows(a, keys, monitor));
  const std::vector<std::string> keys_b = keys_of_rows(b, keys, monitor);
  rows_by_key(*keys_a, a.label);
  const auto places = rows_by_key(keys_b, b.label);

  paired_rows out;
  const auto rows_a = std::make_shared<std::vector<std::uint64_t>>();
  const auto rows_b = std::make_shared<std::vector<std::uint64_t>>();
  std::vector<bool> paired(keys_b.size());
  for (std::uint64_t row = 0; row < keys_a->size(); ++row) {
    if (const auto other = places.find((*keys_a)[row]); other != places.end()) {
      rows_a->push_back(row);
      rows_b->push_back(other->second);
      paired[other->second] = true;
    } else {
      out.found.only_in_a.push_back(key_text((*keys_a)[row]));
    }
  }
  for (std::uint64_t row = 0; row < keys_b.size(); ++row) {
    if (!paired[row]) out.found.only_in_b.push_back(key_text(keys_b[row]));
  }
  out.found.keys = keys;
  out.found.paired = rows_a->size();
  out.in_order = std::ranges::is_sorted(*rows_b);
  out.key_of = [=](std::uint64_t pair) { return key_text((*keys_a)[(*rows_a)[pair]]); };
  keep_rows(a, rows_a, keys_a->size(), monitor);
  keep_rows(b, rows_b, keys_b.size(), monitor);
  return out;
}

}  // namespace sumscope::compare
