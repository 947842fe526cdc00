// Paragraphs and tables that fit the page. All text must already be safe to print.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/document.hpp"

namespace sumscope::report {

inline constexpr std::size_t page_width = 100;

/// As much of the start of `text` as fits in `width` columns.
std::string_view clip(std::string_view text, std::size_t width);

/// Breaks at spaces, and inside a word only if that is longer than a line.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

/// Wrapped lines, the first after `lead` and the others indented to match.
std::string wrapped(std::string_view text, std::string_view lead = "");

/// `text` with spaces after it, up to `width` columns.
std::string padded(std::string_view text, std::size_t width);

std::size_t display_width(std::string_view text);

using table_rows = std::vector<std::vector<std::string>>;

/// A column with nothing in it is left out. The last one wraps, and a first cell that leaves too
/// little room for the others gets a line of its own.
std::string tabulated(const std::vector<column>& columns, const table_rows& rows,
                      std::string_view indent = "");

}  // namespace sumscope::report
