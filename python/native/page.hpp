// A report on its way to Python.
#pragma once

#include <functional>
#include <tuple>

#include "os/output_file.hpp"
#include "report/document.hpp"

namespace sumscope::python {

/// A part of a document: its kind, its text, and a table's titles and rows. `_html.py` renders it.
using part = std::tuple<std::string, std::string, std::vector<std::vector<std::string>>>;

/// The JSON, the plain text and the parts.
using page = std::tuple<std::string, std::string, std::vector<part>>;

page page_of(const report::document& shown,
             const std::function<void(const byte_sink&)>& write_json);

/// An option as a keyword argument: the package's `option_spelling`.
std::string keyword_spelling(std::string_view key, std::string_view value);

}  // namespace sumscope::python
