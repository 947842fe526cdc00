#include "report/text/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "number/pieces.hpp"
#include "report/text/layout.hpp"

namespace sumscope::report {
namespace {

// Blue to yellow with rising lightness, which reads the same under every kind of colour blindness.
// The numbers are in the 256-colour palette.
constexpr std::string_view marks = ".:-=+*#@";
constexpr int backgrounds[] = {17, 18, 25, 67, 109, 144, 185, 226};
constexpr int levels = 8;
constexpr int first_light_level = 3;

std::string shaded(std::string_view text, int level, bool colour) {
  if (!colour) return std::string(text);
  return fmt::format("\033[48;5;{};38;5;{}m{}\033[0m", backgrounds[level],
                     level < first_light_level ? 231 : 16, text);
}

/// Levels of equal ratio, from the least size to the greatest.
class scale {
 public:
  explicit scale(const heat_map& map) {
    for (const std::optional<heat>& cell : map.cells) {
      if (!cell || std::isinf(cell->size)) continue;
      const double size = std::max(cell->size, map.floor);
      if (size != 0) least_ = std::min(least_, size);
      greatest_ = std::max(greatest_, size);
    }
    least_ = std::min(least_, greatest_);
    // A few per cent must not look like the whole way from best to worst.
    if (least_ < 1e300) greatest_ = std::max(greatest_, 2 * least_);
  }

  double top(int level) const {
    if (level == 0 || least_ == greatest_) return least_;
    return std::exp2(std::lerp(std::log2(least_), std::log2(greatest_), level / (levels - 1.0)));
  }

  int level(double size) const {
    int found = 0;
    while (found + 1 < levels && size > top(found)) ++found;
    return found;
  }

 private:
  double least_ = HUGE_VAL;
  double greatest_ = 0;
};

std::vector<std::string> every(const std::vector<std::string>& labels, std::size_t step) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < labels.size(); i += step) kept.push_back(labels[i]);
  return kept;
}

heat_map merged(const heat_map& map, std::size_t tall, std::size_t wide) {
  heat_map out{map.title,
               map.rows_name,
               map.columns_name,
               every(map.row_labels, tall),
               every(map.column_labels, wide),
               {},
               map.floor};
  out.cells.resize(out.row_labels.size() * out.column_labels.size());
  const std::size_t columns = map.column_labels.size();
  for (std::size_t i = 0; i < map.cells.size(); ++i) {
    std::optional<heat>& into =
        out.cells[i / columns / tall * out.column_labels.size() + i % columns / wide];
    if (map.cells[i] && (!into || map.cells[i]->size > into->size)) into = map.cells[i];
  }
  return out;
}

std::size_t widest(const std::vector<std::string>& labels) {
  std::size_t width = 0;
  for (const std::string& label : labels) width = std::max(width, display_width(label));
  return width;
}

// As many labels as have room, each starting over its own column.
std::string sparse_labels(const std::vector<std::string>& labels, std::size_t width,
                          std::size_t room) {
  const std::size_t step = divide_up(widest(labels) + 2, 4 * width) * 4;
  std::string line;
  for (std::size_t i = 0; i < labels.size() && i * width + labels[i].size() <= room; i += step) {
    line = padded(line, i * width) + labels[i];
  }
  return line;
}

std::string key(const heat_map& map, const scale& sizes, bool colour) {
  double greatest[levels];
  std::ranges::fill(greatest, -1);
  for (const std::optional<heat>& cell : map.cells) {
    if (cell)
      greatest[sizes.level(cell->size)] = std::max(greatest[sizes.level(cell->size)], cell->size);
  }
  std::string text = "  up to";
  for (int level = 0; level < levels; ++level) {
    if (greatest[level] < 0) continue;
    text += fmt::format("  {} {}", shaded(marks.substr(level, 1), level, colour),
                        figure(greatest[level]));
  }
  return text + '\n';
}

}  // namespace

std::string draw(const heat_map& full, bool colour) {
  const std::string corner = fmt::format("{} \\ {}", full.rows_name, full.columns_name);
  const std::size_t margin =
      std::min(std::max(widest(full.row_labels), corner.size()), page_width / 2);
  const std::size_t room = page_width - margin - 3;
  const std::size_t tall = divide_up(full.row_labels.size(), full.max_rows);
  const std::size_t wide = divide_up(full.column_labels.size(), room);
  const heat_map map = merged(full, tall, wide);
  const scale sizes(map);

  const std::size_t columns = map.column_labels.size();
  std::vector<std::size_t> widths;
  std::size_t total = 0;
  for (std::size_t x = 0; x < columns; ++x) {
    std::size_t width = map.column_labels[x].size();
    for (std::size_t i = x; i < map.cells.size(); i += columns) {
      if (map.cells[i]) width = std::max(width, map.cells[i]->text.size());
    }
    total += widths.emplace_back(width + 1);
  }
  const bool in_words = total <= room;
  if (const std::size_t even = std::ranges::max(widths) + 1; !in_words || even * columns <= room) {
    std::ranges::fill(widths, in_words ? even : std::min<std::size_t>(room / columns, 3));
  }

  std::string text =
      wrapped(map.title +
              (tall * wide > 1 ? fmt::format("; the greatest of each {} by {}", tall, wide) : ""));
  text += "  " + padded(corner, margin + 1);
  for (std::size_t x = 0; in_words && x < columns; ++x)
    text += fmt::format("{:>{}}", map.column_labels[x], widths[x]);
  text += (in_words ? "" : sparse_labels(map.column_labels, widths[0], room)) + '\n';
  for (std::size_t y = 0; y < map.row_labels.size(); ++y) {
    text += "  " + padded(clip(map.row_labels[y], margin), margin + 1);
    for (std::size_t x = 0; x < columns; ++x) {
      const std::optional<heat>& cell = map.cells[y * columns + x];
      if (!cell) {
        text.append(widths[x], ' ');
        continue;
      }
      const int level = sizes.level(cell->size);
      text += shaded(in_words ? fmt::format("{:>{}}", cell->text, widths[x])
                              : std::string(widths[x], marks[level]),
                     level, colour);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return in_words ? text : text + key(map, sizes, colour);
}

std::string draw(const std::vector<bar>& bars, const std::array<std::string, 3>& titles,
                 bool colour) {
  std::size_t label_width = titles[0].size();
  std::size_t remark_width = titles[1].size();
  std::uint64_t most = 1;
  for (const bar& b : bars) {
    label_width = std::max(label_width, b.label.size());
    remark_width = std::max(remark_width, b.remark.size());
    most = std::max(most, b.count);
  }
  const std::size_t count_width = std::max(titles[2].size(), std::to_string(most).size());
  const auto line = [&](std::string_view label, std::string_view remark, std::string_view count) {
    return fmt::format("  {:<{}}  {:>{}}  {:>{}}", label, label_width, remark, remark_width, count,
                       count_width);
  };
  std::string text = line(titles[0], titles[1], titles[2]);
  const std::size_t longest =
      std::min<std::size_t>(40, page_width - std::min(page_width, text.size() + 1));
  for (const bar& b : bars) {
    text += '\n' + line(b.label, b.remark, std::to_string(b.count));
    const std::size_t length = divide_up(b.count * longest, most);
    if (length == 0) continue;
    // In colour the marks melt into a solid bar, which still shows once copied.
    const std::string hashes(length, '#');
    text += colour ? fmt::format(" \033[48;5;{0};38;5;{0}m{1}\033[0m",
                                 backgrounds[first_light_level], hashes)
                   : ' ' + hashes;
  }
  return text + '\n';
}

}  // namespace sumscope::report
