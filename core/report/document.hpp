// What a report shows, with nothing of how. The terminal, Jupyter and the app each render it.
// All its text is safe to print and holds no markup.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "report/finding.hpp"

namespace sumscope::report {

struct paragraph {
  enum class role : std::uint8_t {
    plain,
    headline,  ///< the answer
    heading,   ///< of what follows
    item,      ///< of a list
  };

  role kind = role::plain;
  std::string text;
  unsigned depth = 0;      ///< how far it is nested under what came before
  std::string label = {};  ///< a word that leads it, with its colon and space
};

struct column {
  enum class side : std::uint8_t { left, right };

  std::string title;
  side align = side::left;
  /// When the table is too wide, columns are dropped, the highest number first. 0 is never dropped.
  int dispensable = 0;
};

using enum column::side;

struct table_row {
  std::vector<std::string> cells;
  std::string strategy = {};  ///< that the row is about, which the app marks with its colour
  bool simulated = false;
  bool faint = false;  ///< of less interest than the others
};

/// A column with nothing in it is left out, and so are the titles if the first is empty.
struct table {
  std::vector<column> columns;
  std::vector<table_row> rows = {};
  unsigned depth = 0;

  table_row& add(std::vector<std::string> cells) {
    rows.push_back({std::move(cells)});
    return rows.back();
  }
  bool shows(std::size_t column) const;
};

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
  std::size_t max_rows = 16;
};

struct bar {
  std::string label;
  std::string remark;
  std::uint64_t count = 0;
};

struct bar_chart {
  std::array<std::string, 3> titles;  ///< over the labels, the remarks and the counts
  std::vector<bar> bars;
};

/// Whole lines that must not be wrapped: code, a path, a picture in characters.
struct verbatim {
  std::string text;
  std::optional<table> as_table = {};  ///< the same, for a renderer that wraps no cell
};

struct section_break {};

using block = std::variant<paragraph, table, heat_map, bar_chart, verbatim, section_break>;

struct document {
  std::vector<block> blocks;

  /// A paragraph with no text is left out.
  document& add(block more);
  document& add(document more);

  document& headline(std::string text, std::string label = {});
  document& heading(std::string text);
  document& text(std::string text, unsigned depth = 0, std::string label = {});
  document& item(std::string text, unsigned depth = 0);
  /// An item for each, with its details under it.
  document& items(std::span<const finding> findings);
  document& new_section() { return add(section_break{}); }
};

}  // namespace sumscope::report
