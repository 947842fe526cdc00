// A table's text, for comparing what its columns of numbers leave out.
#pragma once

#include "compare/diff.hpp"
#include "io/file.hpp"

namespace sumscope::compare {

struct table_text {
  io::region bytes;
  io::request reading;

  /// 0 unless it is a table.
  std::size_t width(progress& monitor) const;
  /// The names of those that are not of numbers.
  std::vector<std::string> word_columns(progress& monitor) const;
  /// The name of the column of numbers that pandas or R wrote for the rows, if there is one.
  std::optional<std::string> index_column(progress& monitor) const;
};

/// The first line that differs in the cells that `wanted` takes. Line ends do not count, and nor do
/// padding and spelling in a column of numbers.
std::optional<value_diff> first_differing_row(const table_text& a, const table_text& b,
                                              const selection& wanted, progress& monitor);

}  // namespace sumscope::compare
