#include "report/text/layout.hpp"

#include <algorithm>
#include <numeric>

namespace sumscope::report {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t min_last_column = 19;

// By the first byte of each UTF-8 character: East Asian scripts and emoji take two columns.
std::size_t columns_for(char byte) {
  const auto b = static_cast<unsigned char>(byte);
  if ((b & 0xc0) == 0x80) return 0;
  return (b >= 0xe3 && b <= 0xed) || b >= 0xf0 ? 2 : 1;
}

void end_line(std::string& text) {
  text.erase(text.find_last_not_of(' ') + 1);
  text += '\n';
}

// The width of each column, or 0 for one that is left out.
std::vector<std::size_t> fit(const std::vector<column>& columns, const table_rows& rows,
                             std::size_t room) {
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const auto& row : rows) widths[i] = std::max(widths[i], display_width(row[i]));
    if (widths[i] != 0) widths[i] = std::max(widths[i], display_width(columns[i].title));
  }
  const auto before_last = [&] {
    return std::accumulate(
        widths.begin(), widths.end() - 1, std::size_t{0},
        [](std::size_t sum, std::size_t w) { return w == 0 ? sum : sum + w + gap; });
  };
  const std::size_t min_last = std::min(widths.back(), min_last_column);
  while (before_last() + min_last > room) {
    std::size_t victim = 0;
    for (std::size_t i = 1; i < columns.size(); ++i) {
      if (widths[i] != 0 && columns[i].dispensable > columns[victim].dispensable) victim = i;
    }
    if (victim == 0) {
      widths[0] -= std::min(widths[0] - 1, before_last() + min_last - room);
      break;
    }
    widths[victim] = 0;
  }
  widths.back() = std::max(min_last, room - std::min(room, before_last()));
  return widths;
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (const char byte : text) width += columns_for(byte);
  return width;
}

std::string_view clip(std::string_view text, std::size_t width) {
  std::size_t used = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    used += columns_for(text[i]);
    if (used > width) return text.substr(0, i);
  }
  return text;
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, display_width(text)), ' ');
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  do {
    std::size_t end = clip(text, std::max<std::size_t>(width, 2)).size();
    const std::size_t space = text.rfind(' ', end);
    if (end < text.size() && space != std::string_view::npos && space != 0) end = space;
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  } while (!text.empty());
  return lines;
}

std::string wrapped(std::string_view text, std::string_view lead) {
  const std::size_t indent = display_width(lead);
  std::string out;
  for (const std::string& line : wrap(text, page_width - indent)) {
    out += padded(out.empty() ? lead : "", indent) + line;
    end_line(out);
  }
  return out;
}

std::string tabulated(const std::vector<column>& columns, const table_rows& rows,
                      std::string_view indent) {
  const std::vector<std::size_t> widths = fit(columns, rows, page_width - indent.size());
  std::string out;
  const auto add = [&](const std::vector<std::string>& cells) {
    std::string line(indent);
    for (std::size_t i = 0; i + 1 < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::size_t width = display_width(cells[i]);
      if (width > widths[i]) {
        out += wrapped(cells[i], indent);
        line += padded("", widths[i] + gap);
        continue;
      }
      const std::size_t lead = columns[i].align == column::side::right ? widths[i] - width : 0;
      line += padded(padded("", lead) + cells[i], widths[i] + gap);
    }
    for (const std::string& part : wrap(cells.back(), widths.back())) {
      out += line + part;
      end_line(out);
      line = padded("", display_width(line));
    }
  };
  std::vector<std::string> titles;
  titles.reserve(columns.size());
  for (const column& c : columns) titles.push_back(c.title);
  // The last column, even if it is empty, keeps whatever room is left.
  if (std::ranges::all_of(rows, [](const auto& row) { return row.back().empty(); })) {
    titles.back().clear();
  }
  if (!titles.front().empty()) add(titles);
  for (const auto& row : rows) add(row);
  return out;
}

}  // namespace sumscope::report
