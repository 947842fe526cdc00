#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/sweep/sweep.hpp"
#include "report/values.hpp"
#include "study/axis.hpp"
#include "sum/output_rule.hpp"

namespace sumscope::report {
namespace {

void write_array(const data_report& done, io::output_format format, const byte_sink& out) {
  if (done.inputs.size() != 1 || done.inputs[0].results.size() != 1) {
    throw error(fmt::format("such a file holds one array: {} one, with one {}, or write a .csv",
                            option_text("select"), option_text("strategy")));
  }
  const input_report& input = done.inputs[0];
  const result& r = input.results[0];
  if (r.long_integers && !r.long_integers->empty()) {
    throw error(fmt::format(
        "some sums are integers that f64 may not hold: write a .csv, or round them with {}",
        option_text("round-to", "f64")));
  }
  const dtype type = r.what.types.round_to;
  const std::uint64_t count = output_count(input);
  out(io::array_header(format, output_shape(input), count, type));
  array_buffer piece(type, std::min<std::uint64_t>(count, 1 << 16));
  value_reader outputs(r);
  for (std::uint64_t first = 0; first < count; first += piece.view().count) {
    const values part = piece.view().part(0, std::min(piece.view().count, count - first));
    with_type(type, [&]<class T>(T) {
      for (T& element : std::span(piece.as<T>(), part.count)) element = held_as<T>(outputs.next());
    });
    out({static_cast<const char*>(part.data), part.bytes()});
  }
}

struct table_columns {
  const result& of;
  std::uint64_t width;
  value_reader outputs;
};

void write_table(const data_report& done, char separator, const byte_sink& out) {
  const input_report& first = done.inputs.front();
  const auto rows_of = [](const input_report& input) {
    const std::vector<std::uint64_t> shape = output_shape(input);
    return shape.empty() ? 1 : shape[0];
  };
  const std::uint64_t rows = rows_of(first);
  std::string text;
  const auto cell = [&](std::string_view content) { text.append(content) += separator; };
  const std::span<const io::key_column> keys =
      first.op.has_keys() ? first.info.keys->columns : std::span<const io::key_column>();
  for (const io::key_column& c : keys) cell(csv_text(c.name));
  std::vector<table_columns> columns;
  for (const input_report& input : done.inputs) {
    if (rows_of(input) != rows) {
      throw error(
          fmt::format("{} and {} give different numbers of rows, so no table holds both: {} one",
                      quote(first.info.name), quote(input.info.name), option_text("select")));
    }
    if (!keys.empty() && input.axis.value_or(0) != 0) {
      throw error(
          "a table has a row for each key, so the keys must lie along axis 0: write a .npy");
    }
    const std::uint64_t width = rows == 0 ? 1 : output_count(input) / rows;
    for (const result& r : input.results) {
      columns.push_back({r, width, value_reader(r)});
      const std::string name =
          input.info.name + (input.results.size() > 1 ? ' ' + r.what.how.text() : "");
      for (std::uint64_t i = 0; i < width; ++i)
        cell(csv_text(width == 1 ? name : fmt::format("{}[{}]", name, i)));
    }
  }
  if (text.empty()) return;
  text.back() = '\n';
  for (std::uint64_t row = 0; row < rows; ++row) {
    for (const io::key_column& c : keys)
      cell(!c.cells[row] ? "" : c.integers ? *c.cells[row] : csv_text(*c.cells[row]));
    for (auto& [r, width, outputs] : columns) {
      for (std::uint64_t i = row * width; i < (row + 1) * width; ++i)
        cell(r.text(i, outputs.next()));
    }
    text.back() = '\n';
    if (text.size() >= 65536) out(std::exchange(text, {}));
  }
  out(text);
}

}  // namespace

void write_values(const data_report& done, io::output_format format, const byte_sink& out) {
  using enum io::output_format;
  if (format == text || done.inputs.empty()) return write_values(done, out);
  if (format != csv && format != tsv) return write_array(done, format, out);
  write_table(done, format == csv ? ',' : '\t', out);
}

}  // namespace sumscope::report
