// Small plots that fit the page. Nothing in them depends on colour, which only adds to the text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sumscope::cli {

/// Whether standard output is a terminal that takes colour, and NO_COLOR does not forbid it.
bool output_takes_colour();

struct heat {
  double size = 0;  ///< not negative; infinite for what is off any scale
  std::string text;
};

struct heat_map {
  std::string title;
  std::string rows_name;
  std::string columns_name;
  std::vector<std::string> row_labels;
  std::vector<std::string> column_labels;
  std::vector<std::optional<heat>> cells;  ///< row by row
  /// Sizes up to this are all as good as each other.
  double floor = 0;
  std::size_t most_rows = 16;
};

/// Each cell's text where they all fit, and otherwise a mark for each, with a key. Where even those
/// do not fit, neighbours share a cell, which shows the greatest of them.
std::string draw(const heat_map& full, bool colour);

struct bar {
  std::string label;
  std::string remark;
  std::uint64_t count = 0;
};

/// The titles go over the labels, the remarks and the counts.
std::string draw(const std::vector<bar>& bars, const std::array<std::string, 3>& titles,
                 bool colour);

}  // namespace sumscope::cli
