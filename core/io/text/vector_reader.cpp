// One array of any length, as a row or in brackets: 1 2 3, [1. 2.], array([[1, 2], [3, 4]]).

#include <algorithm>

#include "io/text/column.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::string_view spacing = " \t\n";

bool is_opener(char c) { return c == '[' || c == '(' || c == '{'; }
bool is_closer(char c) { return c == ']' || c == ')' || c == '}'; }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view name_at(std::string_view text) {
  const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; };
  return {text.begin(),
          is_letter(*text.begin()) ? std::ranges::find_if_not(text, in_name) : text.begin()};
}

/// The length of a leading `name =`, or 0.
std::size_t assignment_length(std::string_view text) {
  const std::string_view rest = without_leading(text.substr(name_at(text).size()), " ");
  return !name_at(text).empty() && rest.starts_with('=') ? text.size() - rest.size() + 1 : 0;
}

/// The length of a leading `np.array(` or the like, or 0.
std::size_t call_length(std::string_view text) {
  const std::string name = lower_case(name_at(text));
  const bool known = name == "c" || name.ends_with("array") || name.ends_with("tensor") ||
                     name.starts_with("np.float") || name.starts_with("np.int");
  return known && text.substr(name.size()).starts_with('(') ? name.size() + 1 : 0;
}

bool starts_aside(std::string_view text, const options& chosen) {
  return comment_mark(text, chosen) != 0 || text.starts_with("```");
}

class vector_reader {
 public:
  vector_reader(source& in, column& out, const destination& to)
      : in_(in),
        out_(out),
        to_(to),
        where_{in.line, 0},
        list_(to.plan.form == arrangement::list),
        delimiter_(to.plan.delimiter) {}

  std::vector<std::uint64_t> read() {
    const bool usual = out_.is_usual();
    for (;;) {
      while (in_.text().size() < longest_item && in_.read_more()) {
      }
      const std::string_view text = in_.text();
      if (text.empty()) break;
      const char* const safe = in_.ended() ? text.end() : text.end() - longest_item + 1;
      const char* at = text.begin();
      while (at < safe) at = usual ? step<true>(at, text.end()) : step<false>(at, text.end());
      in_.consume(between(text.begin(), at).size());
      in_.line = where_.line;
    }
    if (!open_.empty())
      to_.log.fail(open_.back().where, "the '{}' here is never closed, so the list was cut short",
                   open_.back().bracket);
    if (lengths_[0] > 1) shape_[0] = lengths_[0];
    std::vector<std::uint64_t> shape;
    for (const std::optional<std::uint64_t>& length : shape_) {
      if (length) shape.push_back(*length);
    }
    // An empty list may lie beside the numbers.
    if (item_depth_ != 0 && item_depth_ < std::size(shape_) && shape_[item_depth_])
      regular_ = false;
    if (regular_ && (out_.skipped() == 0 || to_.chosen.keep_gaps)) return shape;
    if (shape.size() > 1) to_.log.note("Read the nested lists as one vector");
    return {};
  }

 private:
  static constexpr std::size_t longest_item = limits::list_item.most;

  struct level {
    char bracket;
    bool axis;  ///< false for the brackets of a call, and within its keyword arguments
    place where;
  };

  bool separates(char c) const {
    if (c == delimiter_ || c == '\n') return true;
    return list_ ? is_blank(c) || c == ';' : delimiter_ == blanks && c == '\t';
  }

  /// Handles one separator, bracket or item, and returns its end.
  template <bool Usual>
  [[gnu::always_inline]] const char* step(const char* at, const char* end) {
    if (*at == '\n') {
      where_ = {where_.line + 1, 0};
      in_comment_ = false;
      empty_cells_ = 0;
      return at + 1;
    }
    if (in_comment_) return at + 1;
    if (*at == delimiter_ && delimiter_ != blanks && !list_) {
      ++empty_cells_;
      ++where_.column;
    }
    if (separates(*at) || is_blank(*at)) return at + 1;
    if (list_ && is_closer(*at)) return close(at);
    if (list_ && is_opener(*at)) return open(at, keywords_from_ == 0);
    if (keywords_from_ != 0) return at + 1;

    std::uint64_t bits = 0;
    const char* const stop = out_.read_plain<Usual>(at, end, bits);
    if (stop == at || !(separates(*stop) || (list_ && is_closer(*stop)))) return other(at, end);
    count_item(between(at, stop));
    out_.add_plain<Usual>(between(at, stop), bits);
    return *stop == delimiter_ && *stop != '\n' ? stop + 1 : stop;
  }

  [[gnu::always_inline]] void count_item(std::string_view item) {
    ++where_.column;
    // Empty cells count as missing only once something follows them.
    if (empty_cells_ != 0) out_.add_missing(std::exchange(empty_cells_, 0));
    if (list_ ? open_.empty() : where_.line != to_.plan.first_line) check_outside(item);
    if (!list_) return;
    ++lengths_.back();
    if (item_depth_ == 0) item_depth_ = lengths_.size();
    regular_ = regular_ && item_depth_ == lengths_.size();
  }

  void check_outside(std::string_view item) const {
    if (to_.plan.form == arrangement::wrapped_row) return;
    to_.log.fail(
        where_, "{} is outside the {}", excerpt(item),
        list_ ? "list; remove it" : "vector above; a table's first two rows must fit in 16 MiB");
  }

  const char* other(const char* at, const char* end) {
    const std::string_view rest = between(at, end).substr(0, longest_item);
    const bool own_line = where_.column == 0 && where_.line != to_.plan.first_line;
    in_comment_ =
        ((list_ || own_line || rest.starts_with("# ")) && starts_aside(rest, to_.chosen)) ||
        (own_line && !list_ && is_rule(rest_of_line(at, rest.end())));
    if (in_comment_) return at + 1;
    if (!list_) {
      const cell next = cut_cell(at, end, delimiter_);
      // The vector's name, or the `[7]` that R prints before each line.
      const bool label = where_.column == 0 ? to_.plan.named || next.text.ends_with(']')
                                            : where_.column == 1 && next.text == "=";
      label ? void(++where_.column) : add(next.text);
      return next.next;
    }
    if (const std::size_t length = call_length(rest)) return open(at + length - 1, false);
    if (const std::size_t length = assignment_length(rest)) {
      if (!open_.empty() && !open_.back().axis) keywords_from_ = open_.size();
      if (keywords_from_ != 0 || lengths_[0] == 0) return at + length;
    }
    std::size_t close =
        *at == '"' || *at == '\'' ? rest.find_first_of(std::string{*at, '\n'}, 1) : npos;
    if (close != npos && rest[close] == '\n') close = npos;
    const char* stop = at + (close == npos ? 1 : close + 1);
    while (!separates(*stop) && !is_closer(*stop) && !is_opener(*stop)) ++stop;
    std::string_view item = between(at, stop);
    if (item.size() == close + 1) item = item.substr(1, close - 1);
    // C's suffix for a float.
    if (item.ends_with('f') && item.find_first_of(".p") != npos && has_digit(item))
      item.remove_suffix(1);
    add(item);
    return stop;
  }

  void add(std::string_view item) {
    count_item(item);
    if (item.size() >= longest_item)
      to_.log.fail(where_, "the item is {}", limits::list_item.excess());
    out_.add(item, where_);
  }

  const char* open(const char* at, bool axis) {
    const place here{where_.line, where_.column + 1};
    if (open_.size() == limits::dimensions.most)
      to_.log.fail(here, "the lists are nested {}", limits::dimensions.excess());
    open_.push_back({*at, axis, here});
    if (axis) {
      ++lengths_.back();
      lengths_.push_back(0);
    }
    return at + 1;
  }

  const char* close(const char* at) {
    if (open_.empty() || open_.back().bracket != (*at == ')' ? '(' : *at == ']' ? '[' : '{')) {
      to_.log.fail({where_.line, where_.column + 1}, "'{}' closes nothing", *at);
    }
    if (open_.back().axis) {
      std::optional<std::uint64_t>& usual = shape_[lengths_.size() - 1];
      regular_ = regular_ && usual.value_or(lengths_.back()) == lengths_.back();
      usual = lengths_.back();
      lengths_.pop_back();
    }
    if (open_.size() == keywords_from_) keywords_from_ = 0;
    open_.pop_back();
    return at + 1;
  }

  source& in_;
  column& out_;
  const destination& to_;
  place where_;
  bool list_;
  char delimiter_;
  bool in_comment_ = false;
  std::uint64_t empty_cells_ = 0;
  std::vector<level> open_;
  std::size_t keywords_from_ = 0;  ///< the depth of the call whose keyword arguments are passing

  // Whether the lists at each depth have one length.
  std::vector<std::uint64_t> lengths_{0};
  std::optional<std::uint64_t> shape_[limits::dimensions.most + 1];
  std::size_t item_depth_ = 0;
  bool regular_ = true;
};

}  // namespace

bool starts_list(std::string_view text, const options& chosen) {
  for (text = without_leading(text, spacing); starts_aside(text, chosen);) {
    text = without_leading(text.substr(rest_of_line(text.begin(), text.end()).size()), spacing);
  }
  text = without_leading(text.substr(assignment_length(text)), spacing);
  if (call_length(text) != 0) return true;
  if (text.empty() || !is_opener(text[0]) || text.starts_with("[,")) return false;

  // "[Results]", "[s],[m]" and R's "[,1]" are titles and headers.
  std::string_view items = without_leading(text, "[({ \t\n");
  items = without_leading(items.substr(call_length(items)), "[({\"' \t\n");
  const content first = spell(items.substr(0, items.find_first_of("])},;\"' \t\n")), chosen).kind;
  // "[1] 2.5" and "(1.5),3" are rows.
  const std::size_t stop = std::min(text.find_first_of("])}"), text.size() - 1);
  const std::string_view after = without_leading(text.substr(stop + 1), " \t\n,;");
  if (first == content::text || after.empty() || starts_aside(after, chosen))
    return first != content::text;
  if (text[0] == '(') return spell(text.substr(0, stop + 1), chosen).kind != content::number;
  return is_opener(after[0]) || text[stop + 1] == '\n' || is_closer(after[0]) ||
         text.substr(1, stop).find_first_of(" ,[(") != npos;
}

std::vector<std::uint64_t> read_vector(source& in, column& out, const destination& to) {
  return vector_reader(in, out, to).read();
}

}  // namespace sumscope::io::text
