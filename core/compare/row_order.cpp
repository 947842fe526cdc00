// Whether two tables hold their rows in different orders, and which columns would pair them.
#include <algorithm>

#include "compare/tables.hpp"
#include "io/binary/cell_reader.hpp"

namespace sumscope::compare {
namespace {

/// A key is looked for among so many columns, and tried on so many rows.
constexpr std::size_t max_key_columns = 8;
constexpr std::size_t rows_to_try = 1 << 16;

std::uint64_t mixed(std::uint64_t before, std::uint64_t next) {
  const std::uint64_t pair[] = {before, next};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(pair), sizeof pair});
}

/// Strings, times and integers can label a row. Floats are what runs differ in.
bool is_label(const contents& table, const std::string& column) {
  const stored_tensor* t = numbers_in(table, column);
  if (t == nullptr) return table.is_text || cells_in(table, column)->only_words;
  return t->form.shape.size() == 1 && (t->whole || t->plain.type->is_integer());
}

/// Of the rows, as far as some column.
struct row_hashes {
  std::uint64_t in_any_order = 0;
  std::uint64_t in_order = 0;
  std::vector<std::uint64_t> first_rows;

  void add(std::uint64_t row) {
    in_any_order += row;
    in_order = mixed(in_order, row);
    if (first_rows.size() < rows_to_try) first_rows.push_back(row);
  }

  bool are_distinct() {
    std::ranges::sort(first_rows);
    return std::ranges::adjacent_find(first_rows) == first_rows.end();
  }
};

/// For the first column, the first two, and so on up to `labels`, and then for all. Labels are
/// hashed as text, so that they agree across formats.
std::vector<row_hashes> hashes_of(const contents& table, const std::vector<std::string>& columns,
                                  std::size_t labels, bool as_text, progress& monitor) {
  std::vector<io::cell_reader> readers;
  std::vector<std::function<std::optional<std::string>(std::string_view)>> spellers(columns.size());
  std::uint64_t rows = 0;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const stored_tensor* numbers = numbers_in(table, columns[k]);
    const io::entry* cells = cells_in(table, columns[k]);
    const bool takes_cells = cells != nullptr && (numbers == nullptr || as_text || k < labels);
    const io::entry& column = takes_cells ? *cells : numbers->plain;
    if (k < labels && !takes_cells) spellers[k] = io::key_speller(column, table.label);
    readers.emplace_back(column, table.label);
    rows = column.shape[0];
  }
  std::vector<row_hashes> found(labels + 1);
  const std::hash<std::string_view> hash_of;
  for (std::uint64_t row = 0; row < rows; ++row) {
    if (row % rows_to_try == 0) monitor.report("comparing", -1);
    std::uint64_t hash = 0;
    for (std::size_t k = 0; k < readers.size(); ++k) {
      const io::table_cell cell = readers[k].next();
      hash = mixed(hash, !cell         ? 0
                         : spellers[k] ? hash_of(spellers[k](*cell).value_or(""))
                                       : hash_of(*cell));
      if (k < labels) found[k].add(hash);
    }
    found.back().add(hash);
  }
  return found;
}

}  // namespace

std::optional<row_order> find_row_order(const contents& a, const contents& b, progress& monitor) {
  if (a.columns.size() < 2 || a.columns.size() > max_ordered_columns) return std::nullopt;
  const auto has = [](const contents& table, const std::string& name) {
    return (numbers_in(table, name) != nullptr || cells_in(table, name) != nullptr) &&
           std::ranges::count(table.unnamed_index, name) == 0;
  };
  std::vector<std::string> columns = a.columns;
  std::erase_if(columns, [&](const std::string& name) { return !has(a, name) || !has(b, name); });
  const auto others = std::ranges::stable_partition(
      columns, [&](const std::string& name) { return is_label(a, name) && is_label(b, name); });
  const std::size_t labels = std::min(columns.size() - others.size(), max_key_columns);
  const bool as_text = a.is_text && b.is_text;
  std::vector<row_hashes> x = hashes_of(a, columns, labels, as_text, monitor);
  std::vector<row_hashes> y = hashes_of(b, columns, labels, as_text, monitor);

  std::size_t last = 0;
  while (last < labels && !(x[last].are_distinct() && y[last].are_distinct())) ++last;
  row_order order{row_order::kind::other_keys, {}};
  if (last < labels) order.keys.assign(columns.data(), columns.data() + last + 1);
  if (x[last].in_order == y[last].in_order) return std::nullopt;
  // Not so for a column that one table lacks, or whose name stands for two.
  const auto was_read = [&](const std::string& name) {
    return has(a, name) == has(b, name) && std::ranges::count(a.columns, name) <= 1;
  };
  const bool all_read =
      std::ranges::all_of(a.columns, was_read) && std::ranges::all_of(b.columns, was_read);
  if (all_read && x.back().in_any_order == y.back().in_any_order) {
    order.found = row_order::kind::same_rows;
  } else if (order.keys.empty()) {
    return std::nullopt;
  } else if (x[last].in_any_order == y[last].in_any_order) {
    order.found = row_order::kind::same_keys;
  }
  return order;
}

}  // namespace sumscope::compare
