// One reader for each arrangement. Each starts where `detect_layout` left the source.
#pragma once

#include <span>

#include "io/text/layout.hpp"

namespace sumscope::io::text {

class column;
struct sample_text;

/// `columns` has an entry for each of the plan's, null for those that are not read.
void read_table(source& in, const layout& plan, std::span<column* const> columns,
                const options& chosen, journal& log);

void read_row(source& in, const layout& plan, column& out, journal& log);

/// Whether the text is a list as Python, NumPy, PyTorch, JSON, C or MATLAB write it.
bool starts_list(const sample_text& start, const options& chosen, const journal& log);

/// Returns the shape if the list is nested and rectangular, and otherwise nothing.
std::vector<std::uint64_t> read_list(source& in, const layout& plan, column& out, journal& log);

/// NumPy, PyTorch and pandas print `...` for the values that they leave out. Fails on that.
void refuse_ellipsis(std::string_view cell, place where, const journal& log);

}  // namespace sumscope::io::text
