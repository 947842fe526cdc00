#include "io/key_input.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/binary/cell_reader.hpp"
#include "io/binary/element_stream.hpp"
#include "io/detect.hpp"
#include "io/gaps.hpp"
#include "io/key_numbering.hpp"
#include "io/text_table.hpp"

namespace sumscope::io {
namespace {

void require_one(std::size_t count, std::string_view noun, std::string_view label) {
  if (count == 1) return;
  throw error(
      fmt::format("{}: an input of keys must hold one {}, but this has {}", label, noun, count));
}

/// For a generator, or a list of numbers in text.
row_keys keys_of_doubles(input& source, const std::string& name, const std::string& label,
                         progress& monitor) {
  entry form;
  form.unnamed = true;
  form.type = &element_type_of(dtype::f64);
  form.shape = {1};
  key_numbering numbering(name, key_speller(form, label));
  const std::optional<description> found = source.stream([&](std::size_t, values chunk) {
    for (const double& value : std::span(chunk.as<double>(), chunk.count)) {
      numbering.add(is_gap(value)
                        ? std::nullopt
                        : table_cell({reinterpret_cast<const char*>(&value), sizeof value}));
    }
  })[0];
  form.shape = found->shape;
  key_speller(form, label);  // It refuses a shape that is not a column's.
  if (found->rounded != 0) {
    throw error(label + ": keys beyond 2^53 are read only from a column; write one to a line");
  }
  return numbering.finish(monitor);
}

key_input keys_of_text(const file& source, request wanted, progress& monitor) {
  const region bytes = source.contents(monitor);
  // Nothing tells a header from a key until the rows have been counted, so every line is a key.
  wanted.header = false;
  wanted.comment = "none";
  wanted.totals = "keep";
  wanted.by = {"*"};
  auto table = open_table(read_region(bytes), bytes.size(), wanted, monitor);
  if (table->column_names().empty()) {
    return {keys_of_doubles(*table, source.stem, source.label, monitor)};
  }
  if (table->column_names().size() > 1 && source.head.find_first_of(",;|\t") == npos) {
    wanted.delimiter = "none";  // New York
    table = open_table(read_region(bytes), bytes.size(), wanted, monitor);
  }
  require_one(table->column_names().size(), "column", source.label);
  key_numbering numbering(source.stem);
  table->send_cells(0, numbering);
  table->stream([](std::size_t, values) {});
  return {numbering.finish(monitor), true, table->blank_lines_at_end()};
}

bool starts_with_lone_word(const row_keys& lines, progress& monitor) {
  if (lines.numbers.empty()) return false;
  const std::optional<std::string>& first = lines.columns[0].cells[lines.numbers[0]];
  if (!first || is_integer_text(*first)) return false;
  for (std::size_t row = 1; row < lines.numbers.size(); ++row) {
    if (number_at(lines, row, monitor) == lines.numbers[0]) return false;
  }
  return true;
}

}  // namespace

row_keys keys_of_entry(const entry& e, const std::string& label, progress& monitor) {
  entry column = e.meaning ? *e.meaning : e;
  column.name = e.name;
  column.unnamed = e.unnamed;
  key_numbering numbering(e.name, key_speller(column, label));
  if (column.source && column.source->is_pipe) {
    *column.source = *byte_source::of(spool(column.source->open(), label, monitor));
  }
  cell_reader cells(column, label);
  for (std::uint64_t row = 0; row < column.shape[0]; ++row) {
    if (row % (1 << 20) == 0) monitor.report("reading", -1);
    numbering.add(cells.next());
  }
  return numbering.finish(monitor);
}

key_input read_key_input(const std::string& path, const std::string& encoding, progress& monitor) {
  request wanted;
  wanted.path = path;
  wanted.keep_gaps = true;
  if (path.starts_with("gen:")) {
    wanted.declared_type = "f64";
    return {keys_of_doubles(*open(wanted, monitor), path, printable(path), monitor)};
  }
  const file source = open_file(path, monitor);
  if (choose_format(source, wanted) == file_format::text) {
    wanted.encoding = encoding;
    return keys_of_text(source, wanted, monitor);
  }
  catalogue found = std::get<catalogue>(open_any(source, wanted, monitor));
  std::erase_if(found.entries, [](const entry& e) { return e.auxiliary; });
  require_one(found.entries.size(), found.is_table ? "column" : "array", found.label);
  return {keys_of_entry(found.entries[0], found.label, monitor)};
}

std::optional<std::string> settle_lines(key_input& lines, std::uint64_t rows,
                                        std::uint64_t doubtful, progress& monitor) {
  row_keys& keys = lines.keys;
  const auto& cells = keys.columns[0].cells;
  const std::uint64_t count = keys.numbers.size();
  const auto may_fit = [&](std::uint64_t n) {
    return n <= rows + doubtful && rows <= n + lines.blank_at_end + doubtful;
  };
  std::string name = keys.columns[0].name;
  std::optional<std::string> note;
  bool headed = false;
  if (starts_with_lone_word(keys, monitor)) {
    const std::string first = cells[keys.numbers[0]].value_or("");
    headed = cells.size() > 1 && std::ranges::all_of(cells, [&](const auto& cell) {
               return !cell || cell == first || is_integer_text(*cell);
             });
    if (!headed && may_fit(count) && may_fit(count - 1)) {
      throw error(fmt::format(
          "{} may be a key or the header of the keys, since blank lines at the end of a file may "
          "be empty cells or nothing; remove them, or write \"\" for each empty cell",
          quote(first)));
    }
    if (!headed && may_fit(count)) {
      note =
          fmt::format("Took {} as a key and not as a header, since there is a line for each row.",
                      quote(first));
    } else if (!headed && may_fit(count - 1)) {
      note = fmt::format("Took {} as the header of the keys, since a line for each row follows it.",
                         quote(first));
      headed = true;
    }
    if (headed) name = first;
  }
  const std::uint64_t own = count - (headed ? 1 : 0);
  const std::uint64_t lacking = own < rows && rows - own <= lines.blank_at_end ? rows - own : 0;
  if (!headed && lacking == 0) return note;
  key_numbering rest(name);
  for (std::size_t row = count - own; row < count; ++row) {
    rest.add(cells[number_at(keys, row, monitor)]);
  }
  for (std::uint64_t k = 0; k < lacking; ++k) rest.add(std::nullopt);
  keys = rest.finish(monitor);
  return note;
}

}  // namespace sumscope::io
