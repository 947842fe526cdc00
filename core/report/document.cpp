#include "report/document.hpp"

#include <algorithm>

namespace sumscope::report {

bool table::shows(std::size_t column) const {
  return std::ranges::any_of(rows,
                             [&](const table_row& row) { return !row.cells[column].empty(); });
}

document& document::add(block more) {
  const auto* words = std::get_if<paragraph>(&more);
  if (words == nullptr || !words->text.empty() || !words->label.empty())
    blocks.push_back(std::move(more));
  return *this;
}

document& document::add(document more) {
  for (block& each : more.blocks) add(std::move(each));
  return *this;
}

document& document::headline(std::string text, std::string label) {
  return add(paragraph{paragraph::role::headline, std::move(text), 0, std::move(label)});
}

document& document::heading(std::string text) {
  return add(paragraph{paragraph::role::heading, std::move(text)});
}

document& document::text(std::string text, unsigned depth, std::string label) {
  return add(paragraph{paragraph::role::plain, std::move(text), depth, std::move(label)});
}

document& document::item(std::string text, unsigned depth) {
  return add(paragraph{paragraph::role::item, std::move(text), depth});
}

document& document::items(std::span<const finding> findings) {
  for (const finding& each : findings) {
    item(each.text);
    for (const std::string& detail : each.details) text(detail, 2);
  }
  return *this;
}

}  // namespace sumscope::report
