// A table's text, for comparing what its columns of numbers leave out.
#pragma once

#include "io/file.hpp"
#include "study/checkpoint.hpp"

namespace sumscope::study {

struct table_text {
  io::region bytes;
  io::request reading;

  /// The names of those that are not of numbers.
  std::vector<std::string> word_columns(progress& monitor) const;
  /// In UTF-8, with only the cells that `wanted` takes, and each line where it was. An empty cell
  /// is
  /// `""`, which white space cannot hide.
  io::region selected(const selection& wanted, progress& monitor) const;
};

}  // namespace sumscope::study
