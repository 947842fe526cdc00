// Files that are no checkpoints: logs, a program's standard output, and formats without a reader.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "compare/measure.hpp"
#include "compare/printed_limit.hpp"

namespace sumscope::compare {
namespace {

io::region bytes_at(const std::string& path, progress& monitor) {
  return io::open_file(path, monitor).contents(monitor);
}

std::size_t first_differing_byte(const io::region& a, const io::region& b, progress& monitor) {
  constexpr std::size_t piece = 1 << 20;
  const std::size_t common = std::min(a.size(), b.size());
  for (std::size_t at = 0; at < common; at += piece) {
    monitor.report("comparing", static_cast<double>(at) / static_cast<double>(common));
    const std::string_view x = a.bytes().substr(at, piece);
    const std::string_view y = b.bytes().substr(at, piece);
    if (x != y) return at + static_cast<std::size_t>(std::ranges::mismatch(x, y).in1 - x.begin());
    a.done_with(at, x.size());
    b.done_with(at, x.size());
  }
  return a.size() == b.size() ? npos : common;
}

bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The significant ones of a number.
std::size_t digits_in(std::string_view number) {
  number = number.substr(0, number.find_first_of("eE"));
  const std::size_t first = number.find_first_of("123456789");
  if (first == npos) return 0;
  const std::size_t last =
      number.find('.') == npos ? number.size() - 1 : number.find_last_of("123456789");
  return static_cast<std::size_t>(
      std::ranges::count_if(number.substr(first, last + 1 - first), is_digit));
}

/// Cuts text into numbers, words and marks. The digits in `conv2d` or `9f3a` belong to the word.
class scanner {
 public:
  explicit scanner(std::string_view text) : text_(text) {
    if (text.starts_with("\xef\xbb\xbf")) at_ = 3;
  }

  struct token {
    std::string_view text;  ///< empty at the end
    std::optional<double> number;
    /// Whole numbers are mostly counts, steps and process ids, whose last digit is no rounding.
    bool whole = false;

    bool same_as(const token& other) const {
      if (text == other.text) return true;
      // 007 is a code rather than a number.
      for (const std::string_view spelled : {text, other.text}) {
        if (spelled.size() > 1 && spelled[0] == '0' && is_digit(spelled[1])) return false;
      }
      // NumPy's savetxt prints a double with 19 digits. Otherwise more than 17 are a wider type's.
      const auto [fewer, more] = std::minmax({digits_in(text), digits_in(other.text)});
      const bool may_have_rounded = fewer > (whole || other.whole ? 15 : 17) || more > 19;
      return number && other.number && !may_have_rounded &&
             bits_of(*number) == bits_of(*other.number);
    }
  };

  token next() {
    for (; at_ < text_.size() && is_space(text_[at_]); ++at_) line_ += text_[at_] == '\n' ? 1 : 0;
    start_ = at_;
    if (at_ == text_.size()) return {};
    double number = 0;
    const auto [end, status] = std::from_chars(text_.begin() + at_, text_.end(), number);
    if (status == std::errc{} && (end == text_.end() || !is_letter(*end))) {
      at_ = static_cast<std::size_t>(end - text_.begin());
      const std::string_view spelled = text_.substr(start_, at_ - start_);
      return {spelled, number, spelled.find_first_not_of("-0123456789") == npos};
    }
    while (at_ < text_.size() && (is_letter(text_[at_]) || is_digit(text_[at_]))) ++at_;
    at_ = std::max(at_, start_ + 1);
    return {text_.substr(start_, at_ - start_), std::nullopt};
  }

  std::uint64_t line_number() const { return line_; }

  /// The line of the latest token, from not far before it.
  std::optional<std::string> line() const {
    if (start_ == text_.size()) return std::nullopt;
    const std::size_t line_start = text_.rfind('\n', start_) + 1;
    const std::size_t from = start_ - std::min<std::size_t>(start_ - line_start, 60);
    return (from == line_start ? "" : "...") +
           shortened(text_.substr(from, text_.find_first_of("\r\n", start_) - from));
  }

 private:
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
  std::uint64_t line_ = 1;
};

struct text_gap {
  std::optional<value_diff> first_line;
  bool only_in_decimals = true;
  std::string decimals_a, decimals_b;  ///< the doubles of the first line that differs
  std::optional<value_diff> far_line;  ///< the furthest apart, if that is beyond rounding size
  bool far_line_may_round = false;
};

/// In limits of rounding size, and infinite for anything but two finite decimals.
double distance_of(const scanner::token& x, const scanner::token& y) {
  if (!x.number || !y.number || (x.whole && y.whole)) return INFINITY;
  const double a = *x.number, b = *y.number;
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  if (!std::isfinite(a) || !std::isfinite(b)) return INFINITY;
  const double limits = std::abs(a - b) / std::max(std::abs(a), std::abs(b)) / printed_limit(a, b);
  // Just beyond rounding size, so that a time stamp does not outrank a loss that is far apart.
  return may_be_clock_or_count(a, b) ? limit_slack + 1 : limits;
}

/// Words that differ end the comparison, since what follows them may no longer be in step.
text_gap compare_texts(std::string_view a, std::string_view b, progress& monitor) {
  text_gap out;
  scanner from_a(a);
  scanner from_b(b);
  std::uint64_t first = 0;
  std::pair furthest(from_a, from_b);
  double distance = limit_slack;
  const auto shown = [](const scanner& x, const scanner& y) {
    return value_diff{fmt::format("line {}", x.line_number()), x.line(), y.line()};
  };
  for (std::uint64_t tokens = 1; !std::isinf(distance); ++tokens) {
    if (tokens % (1 << 18) == 0) monitor.report("comparing", -1);
    const scanner::token x = from_a.next();
    const scanner::token y = from_b.next();
    if (x.text.empty() && y.text.empty()) break;
    if (x.same_as(y)) continue;
    if (first == 0) {
      first = from_a.line_number();
      out.first_line = shown(from_a, from_b);
    }
    if (const double apart = distance_of(x, y); apart > distance) {
      distance = apart;
      furthest = {from_a, from_b};
      out.far_line_may_round = std::isfinite(apart) && !may_be_clock_or_count(*x.number, *y.number);
    }
    if (from_a.line_number() != first) continue;
    out.only_in_decimals = x.number && y.number && !(x.whole && y.whole);
    if (!out.only_in_decimals) break;
    out.decimals_a.append(reinterpret_cast<const char*>(&*x.number), sizeof(double));
    out.decimals_b.append(reinterpret_cast<const char*>(&*y.number), sizeof(double));
  }
  if (distance > limit_slack) out.far_line = shown(furthest.first, furthest.second);
  return out;
}

contents printed_numbers(const std::string& name, std::string doubles) {
  io::catalogue found{name};
  io::entry& e = found.entries.emplace_back();
  e.name = name;
  e.type = &io::element_type_of(dtype::f64);
  e.shape = {doubles.size() / sizeof(double)};
  e.source = io::byte_source::of(io::region::holding(std::move(doubles)));
  contents all = contents_of(std::move(found));
  all.is_text = all.tensors[0].printed = true;
  return all;
}

bool may_be_text(const io::region& bytes) {
  return bytes.bytes().substr(0, 4096).find('\0') == npos;
}

std::optional<std::string> bytes_text(const io::region& bytes, std::size_t at) {
  if (at == bytes.size()) return std::nullopt;
  std::string text;
  for (const char c : bytes.bytes().substr(at, 8)) {
    text += fmt::format("{}{:02x}", text.empty() ? "" : " ", static_cast<unsigned char>(c));
  }
  return text;
}

}  // namespace

bool spell_one_number(std::string_view a, std::string_view b) {
  const scanner::token x = scanner(a).next();
  const scanner::token y = scanner(b).next();
  return x.text == a && y.text == b && x.same_as(y);
}

bool is_text_file(const std::string& path, progress& monitor) {
  return may_be_text(bytes_at(path, monitor));
}

bool same_bytes(const std::string& a, const std::string& b, progress& monitor) {
  const io::region x = bytes_at(a, monitor);
  const io::region y = bytes_at(b, monitor);
  return x.size() == y.size() && first_differing_byte(x, y, monitor) == npos;
}

std::optional<value_diff> first_differing_bytes(const io::region& a, const io::region& b,
                                                progress& monitor) {
  const std::size_t at = first_differing_byte(a, b, monitor);
  if (at == npos) return std::nullopt;
  return value_diff{fmt::format("byte {}", at), bytes_text(a, at), bytes_text(b, at)};
}

std::optional<value_diff> first_differing_line(const io::region& a, const io::region& b,
                                               progress& monitor) {
  std::optional<value_diff> bytes = first_differing_bytes(a, b, monitor);
  if (!bytes || !may_be_text(a) || !may_be_text(b)) return bytes;
  return compare_texts(a.bytes(), b.bytes(), monitor).first_line;
}

measured_pair measure_plain_files(const std::string& a, const std::string& b, progress& monitor) {
  const io::region x = bytes_at(a, monitor);
  const io::region y = bytes_at(b, monitor);
  measured_pair out;
  if (const std::optional<value_diff> bytes = first_differing_bytes(x, y, monitor)) {
    text_gap found;
    if (may_be_text(x) && may_be_text(y)) found = compare_texts(x.bytes(), y.bytes(), monitor);
    if (found.first_line && found.only_in_decimals) {
      out = measure(printed_numbers(found.first_line->name, std::move(found.decimals_a)),
                    printed_numbers(found.first_line->name, std::move(found.decimals_b)), {},
                    monitor);
    }
    out.values.push_back(found.first_line.value_or(*bytes));
    if (found.far_line) {
      out.far_line = found.far_line->name;
      out.far_line_may_round = found.far_line_may_round;
      if (out.far_line != out.values[0].name) out.values.push_back(*found.far_line);
    }
  }
  out.anything_compared = out.is_log = true;
  return out;
}

}  // namespace sumscope::compare
