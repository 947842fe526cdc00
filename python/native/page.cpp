#include "page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/option_text.hpp"
#include "report/text/render.hpp"

namespace sumscope::python {
namespace {

part part_of(const report::paragraph& given) {
  constexpr const char* kinds[] = {"paragraph", "title", "title", "item"};
  return {kinds[static_cast<int>(given.kind)], given.label + given.text, {}};
}

part part_of(const report::table& given) {
  std::vector<std::vector<std::string>> lines(given.rows.size() + 1);
  for (std::size_t column = 0; column < given.columns.size(); ++column) {
    if (!given.shows(column)) continue;
    lines[0].push_back(given.columns[column].title);
    for (std::size_t i = 0; i < given.rows.size(); ++i) {
      lines[i + 1].push_back(given.rows[i].cells[column]);
    }
  }
  return {"table", "", lines};
}

part part_of(const report::verbatim& given) {
  return given.as_table ? part_of(*given.as_table) : part{"code", given.text, {}};
}

part part_of(const auto& drawn) { return {"code", report::text_of({{drawn}}), {}}; }

}  // namespace

page page_of(const report::document& shown,
             const std::function<void(const byte_sink&)>& write_json) {
  page made{"", report::text_of(shown), {}};
  write_json([&](std::string_view bytes) { std::get<0>(made) += bytes; });
  for (const report::block& block : shown.blocks) {
    if (std::holds_alternative<report::section_break>(block)) continue;
    std::get<2>(made).push_back(std::visit([](const auto& each) { return part_of(each); }, block));
  }
  return made;
}

std::string keyword_spelling(std::string_view key, std::string_view value) {
  static const std::map<std::string_view, std::string_view> others = {
      {"exhaustive", "exhaustive=True"},
      {"json", "to_dict()"},
      {"strategy", "strategies="},
      {"thorough", "thorough=True"},
      {"with", "y="}};
  constexpr std::string_view keywords[] = {
      "accumulate",  "at",     "axis",      "backend",        "by",      "code",  "ddof",
      "ignore",      "key",    "max-error", "max-ulp",        "op",      "over",  "round-to",
      "same-across", "select", "target",    "timing-seconds", "timings", "value", "window"};
  std::string name = std::string(key) + '=';
  std::ranges::replace(name, '-', '_');
  if (const auto other = others.find(key); other != others.end()) {
    name = other->second;
  } else if (std::ranges::count(keywords, key) == 0) {
    return "the command line's " + command_line_spelling(key, value);
  }
  if (const std::size_t cut = value.find('='); key == "value" && cut != std::string_view::npos) {
    return fmt::format("value={{{}: {}}}", value.substr(0, cut), value.substr(cut + 1));
  }
  // A number stands bare, and so does a word in capitals, which stands for a value.
  const bool bare = std::ranges::none_of(value, [](char c) { return c >= 'a' && c != 'e'; });
  return bare ? name.append(value) : fmt::format("{}'{}'", name, value);
}

}  // namespace sumscope::python
