// One vector written as a list: [1.0, 2.0], [1. 2.], array([[1, 2], [3, 4]], dtype=float32).

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/text/column.hpp"
#include "io/text/readers.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::string_view openers = "[({";
constexpr std::string_view closers = "])}";
constexpr std::string_view spacing = " \t\n";

bool is_opener(char c) { return c == '[' || c == '(' || c == '{'; }
bool is_closer(char c) { return c == ']' || c == ')' || c == '}'; }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The length of a leading `name =`, or 0.
std::size_t assignment_length(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() &&
         (is_letter(text[at]) || text[at] == '_' || (at != 0 && is_digit(text[at])))) {
    ++at;
  }
  const std::string_view rest = without_leading(text.substr(at), " ");
  return at != 0 && rest.starts_with('=') ? text.size() - rest.size() + 1 : 0;
}

/// The length of a leading `np.array(` or the like, or 0.
std::size_t call_length(std::string_view text) {
  const std::size_t open = text.substr(0, 24).find('(');
  if (open == npos || open == 0) return 0;
  const std::string name = lower_case(text.substr(0, open));
  const bool known = name == "c" || name.ends_with("array") || name.ends_with("tensor") ||
                     name.starts_with("np.float") || name.starts_with("np.int");
  const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '.'; };
  return known && std::ranges::all_of(name, in_name) ? open + 1 : 0;
}

/// Finds whether the lists at each depth have one length.
class shape_finder {
 public:
  void open() {
    ++open_.back();
    open_.push_back(0);
  }

  void close() {
    const std::size_t depth = open_.size() - 1;
    if (lengths_.size() <= depth) lengths_.resize(depth + 1);
    if (!lengths_[depth]) lengths_[depth] = open_.back();
    regular_ = regular_ && lengths_[depth] == open_.back();
    open_.pop_back();
  }

  void item() {
    ++open_.back();
    if (item_depth_ == 0) item_depth_ = open_.size();
    regular_ = regular_ && item_depth_ == open_.size();
  }

  /// Empty if the lists are ragged.
  std::vector<std::uint64_t> shape() const {
    if (!regular_) return {};
    std::vector<std::uint64_t> found;
    if (open_[0] > 1) found.push_back(open_[0]);
    for (const std::optional<std::uint64_t>& length : lengths_) {
      if (length) found.push_back(*length);
    }
    return found;
  }

  bool nested() const { return open_[0] > 1 || lengths_.size() > 2; }

 private:
  std::vector<std::uint64_t> open_{0};
  std::vector<std::optional<std::uint64_t>> lengths_;
  std::size_t item_depth_ = 0;
  bool regular_ = true;
};

class list_reader {
 public:
  list_reader(source& in, const layout& plan, column& out, journal& log)
      : in_(in), out_(out), log_(log), where_{plan.line, 0}, commas_(out.plan().decimal != ',') {}

  std::vector<std::uint64_t> read() {
    for (;;) {
      while (in_.text().size() < longest_item && in_.read_more()) {
      }
      const std::string_view text = in_.text();
      if (text.empty()) break;
      const char* const begin = text.data();
      const char* const end = begin + text.size();
      const char* const safe = in_.ended() ? end : end - longest_item + 1;
      const char* at = begin;
      while (at < safe) at = step(at, end);
      in_.consume(between(begin, at).size());
    }
    if (!open_.empty()) {
      log_.fail(open_.back().where,
                fmt::format("the '{}' here is never closed, so the list was cut short",
                            open_.back().bracket));
    }
    std::vector<std::uint64_t> shape = shape_.shape();
    if (out_.skipped() != 0) shape.clear();
    if (shape.empty() && shape_.nested()) log_.note("Read the nested lists as one vector");
    return shape;
  }

 private:
  static constexpr std::size_t longest_item = limits::list_item.most;

  struct level {
    char bracket;
    bool axis;  ///< false for the brackets of a call, and within its keyword arguments
    place where;
  };

  bool separates(char c) const {
    return is_blank(c) || c == '\n' || c == ';' || (c == ',' && commas_);
  }

  /// Handles one separator, bracket or item, and returns its end.
  const char* step(const char* at, const char* end) {
    if (*at == '\n') {
      where_ = {where_.line + 1, 0};
      in_comment_ = false;
    }
    if (separates(*at) || in_comment_) return at + 1;
    if (is_closer(*at)) return close(at);
    if (is_opener(*at)) return open(at, keywords_from_ == 0);
    if (keywords_from_ != 0) return at + 1;

    std::uint64_t bits = 0;
    const char* const stop = out_.read_plain(at, end, bits);
    if (stop == at || open_.empty() || !(separates(*stop) || is_closer(*stop)))
      return other(at, end);
    ++where_.column;
    shape_.item();
    out_.add_plain(between(at, stop), bits);
    return stop;
  }

  const char* other(const char* at, const char* end) {
    const std::string_view rest = between(at, end).substr(0, longest_item);
    if (starts_comment(rest)) {
      in_comment_ = true;
      return at + 1;
    }
    if (const std::size_t length = call_length(rest); length != 0)
      return open(at + length - 1, false);
    if (const std::size_t length = assignment_length(rest); length != 0) {
      if (!open_.empty() && !open_.back().axis) keywords_from_ = open_.size();
      if (open_.empty() && lists_ == 0) return at + length;
      if (keywords_from_ != 0) return at + length;
    }

    const bool quoted = *at == '"' || *at == '\'';
    std::size_t close = quoted ? rest.find(*at, 1) : npos;
    if (close != npos && rest.substr(0, close).find('\n') != npos) close = npos;
    const char* stop = at + (close == npos ? 1 : close + 1);
    while (!separates(*stop) && !is_closer(*stop) && !is_opener(*stop)) ++stop;
    std::string_view item = between(at, stop);
    ++where_.column;
    if (open_.empty()) {
      log_.fail(where_, fmt::format("{} is outside the list; remove it", excerpt(item)));
    }
    if (item.size() >= longest_item) log_.fail(where_, "the item is " + limits::list_item.excess());
    refuse_ellipsis(item, where_, log_);
    if (item.size() == close + 1) item = item.substr(1, close - 1);
    // C's suffix for a float.
    if (item.size() > 1 && item.back() == 'f' && open_[0].bracket == '{' &&
        item.find_first_of(".p") != npos) {
      item.remove_suffix(1);
    }
    shape_.item();
    out_.add(item, where_);
    return stop;
  }

  const char* open(const char* at, bool axis) {
    const place here{where_.line, where_.column + 1};
    if (open_.size() == limits::dimensions.most) {
      log_.fail(here, "the lists are nested " + limits::dimensions.excess());
    }
    if (open_.empty()) ++lists_;
    open_.push_back({*at, axis, here});
    if (axis) shape_.open();
    return at + 1;
  }

  const char* close(const char* at) {
    if (open_.empty() || closers[openers.find(open_.back().bracket)] != *at) {
      log_.fail({where_.line, where_.column + 1}, fmt::format("'{}' closes nothing", *at));
    }
    if (open_.back().axis) shape_.close();
    if (open_.size() == keywords_from_) keywords_from_ = 0;
    open_.pop_back();
    return at + 1;
  }

  source& in_;
  column& out_;
  journal& log_;
  place where_;
  bool commas_;
  bool in_comment_ = false;
  std::vector<level> open_;
  std::size_t keywords_from_ = 0;  ///< the depth of the call whose keyword arguments are passing
  std::uint64_t lists_ = 0;
  shape_finder shape_;
};

}  // namespace

bool starts_list(const sample_text& start, const options& chosen, const journal& log) {
  std::string_view text = without_leading(start.text, spacing);
  while (starts_comment(text)) {
    text = without_leading(text.substr(std::min(text.find('\n'), text.size())), spacing);
  }
  const auto above =
      std::ranges::count(start.text.substr(0, start.text.size() - text.size()), '\n');
  text = without_leading(text.substr(assignment_length(text)), spacing);
  const std::size_t call = call_length(text);
  if (call == 0 && (text.empty() || !is_opener(text[0]))) return false;

  // "[Results]" and "[s],[m]" are titles and headers.
  std::string_view items = without_leading(text.substr(call), "[({ \t\n");
  items = without_leading(items.substr(call_length(items)), "[({\"' \t\n");
  const spelling first = spell(items.substr(0, items.find_first_of("])},;\"' \t\n")), {});
  if (first.kind != content::number && first.kind != content::marker) return false;

  // "[1] 2.5" and "(1.5),3" are rows of a table.
  std::size_t stop = call == 0 ? 0 : call - 1;
  for (int depth = 0; stop < text.size(); ++stop) {
    depth += is_opener(text[stop]) ? 1 : is_closer(text[stop]) ? -1 : 0;
    if (depth == 0) break;
  }
  const std::string_view inside = text.substr(1, stop - 1);
  const std::string_view after =
      without_leading(text.substr(std::min(stop + 1, text.size())), " \t\n,;");
  const bool alone = after.empty() || starts_comment(after);
  if (!alone && !is_opener(after[0]) && call_length(after) == 0) {
    const std::string_view same_line =
        rest_of_line(text.data() + stop + 1, text.data() + text.size());
    if (text[0] == '(' || !trimmed(same_line).empty() || first.kind == content::marker)
      return false;
  }
  if (text[0] == '(' && !alone && spell(inside, {}).kind == content::number) return false;
  if (chosen.delimiter == 0) {
    check_comma_spacing(inside, {start.line + static_cast<std::uint64_t>(above), 1}, log);
  }
  return true;
}

std::vector<std::uint64_t> read_list(source& in, const layout& plan, column& out, journal& log) {
  return list_reader(in, plan, out, log).read();
}

}  // namespace sumscope::io::text
