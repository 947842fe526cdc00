// Rows and columns, and the lines among them that are not data.

#include <algorithm>
#include <map>

#include "base/utf8.hpp"
#include "io/text/totals.hpp"

namespace sumscope::io::text {
namespace {

class table_reader {
 public:
  table_reader(source& in, std::span<column> columns, std::span<const typed_column> typed,
               const destination& to)
      : in_(in),
        plan_(to.plan),
        chosen_(to.chosen),
        log_(to.log),
        line_(in.line),
        slots_(plan_.columns.size()),
        typed_(typed),
        totals_(columns, to),
        usual_(std::ranges::all_of(columns, &column::is_usual)) {
    for (column& c : columns) {
      slots_[c.position()].out = &c;
      order_.push_back(&slots_[c.position()]);
    }
    for (const typed_column& c : typed) slots_[c.position].typed = true;
    // A label is in the first column, or in the first run of columns of text.
    const auto is_text = [](const column_plan& c) { return c.holds == role::text; };
    if (chosen_.totals.empty() || chosen_.totals == "drop") labels_ = {plan_.first_column};
    for (auto c = std::ranges::find_if(plan_.columns, is_text);
         !labels_.empty() && c != plan_.columns.end() && is_text(*c); ++c) {
      const auto k = static_cast<std::size_t>(c - plan_.columns.begin());
      if (k != labels_[0]) labels_.push_back(k);
    }
    // A repeat of a header that is made of numbers would pass for a row.
    const auto is_read = [](const slot& s) { return s.out != nullptr || s.typed; };
    may_be_bare_ = std::ranges::all_of(slots_, is_read) && chosen_.total_lines.empty() &&
                   (plan_.header.empty() || !starts_number(plan_.header[0][0]));
    for (slot& s : slots_) s.closer = &s == &slots_.back() ? '\n' : plan_.delimiter;
  }

  std::uint64_t read() {
    for (;;) {
      const char* const begin = in_.text().data();
      const char* const end = begin + in_.text().size();
      const char* at = begin;
      while (at < end) {
        if (may_be_bare_ && line_ >= next_bare_try_) {
          at = !usual_              ? read_bare_rows<false, std::dynamic_extent, true>(at, end)
               : !typed_.empty()    ? read_bare_rows<true, std::dynamic_extent, true>(at, end)
               : slots_.size() == 1 ? read_bare_rows<true, 1>(at, end)
                                    : read_bare_rows<true>(at, end);
        }
        if (at == end) break;
        const char* const stop = read_line(at, end);
        if (stop == nullptr) break;
        at = stop == end ? end : stop + 1;
      }
      in_.consume(between(begin, at).size());
      in_.line = line_;
      if (in_.ended()) break;
      if (in_.read_more()) continue;
      log_.fail({line_, 1},
                "the row is {}; look for a quote that is not closed, or check --delimiter",
                limits::text_row.excess());
    }
    const std::uint64_t blank_at_end = gaps_;
    if (gaps_ != 0 && chosen_.by_rows && !plan_.header.empty()) {
      log_.note(fmt::format("Counted {} at the end as missing", counted(gaps_, "blank line")));
      add_gaps();
    }
    totals_.finish();
    if (listed_ < chosen_.total_lines.size()) {
      log_.fail({chosen_.total_lines[listed_]},
                "--totals names this line, but no row starts there");
    }
    // Once for all, since a short row must not cost as much as the table is wide.
    std::uint64_t lacking = 0;
    for (const slot& s : slots_) {
      lacking += s.rows_cut_off;
      if (s.out != nullptr) s.out->add_missing(lacking);
    }
    // A sentence with a number in it can pass for a row. Among more sentences, it is not one.
    if (!plan_.named && order_.size() + typed_.size() < slots_.size() &&
        remarks_ > 2 * totals_.rows()) {
      log_.fail(
          "this looks like prose, not a table; --skip and --delimiter say where a table "
          "starts and how it is cut");
    }
    return blank_at_end;
  }

 private:
  struct slot {
    column* out = nullptr;
    std::string_view text;
    std::uint64_t bits = 0;
    bool plain = false;  ///< whether `bits` is its value
    bool typed = false;  ///< whether its cells are wanted as typed
    char closer = 0;
    std::uint64_t rows_cut_off = 0;  ///< those that ended just before this column
  };

  /// What cutting a row found, besides the slots.
  struct row {
    std::string_view text;
    std::size_t cells = 0;
    std::size_t plain_cells = 0;
    std::size_t extra = 0;  ///< the last column beyond the table that holds something, or 0
    std::uint64_t inner_lines = 0;
  };

  /// The fast path: rows with a plain number for every column, one separator between them and
  /// nothing else, as programs write them. A key may be any run of digits. Returns their end.
  template <bool Usual, std::size_t Width = std::dynamic_extent, bool Keyed = false>
  [[gnu::noinline]] const char* read_bare_rows(const char* at, const char* end) {
    if (totals_.watches() || gaps_ != 0) return at;
    const std::span<slot, Width> slots(slots_);
    const std::span<const slot*, Width> order(order_);

    std::uint64_t rows = 0;
    const auto cut = [&](const char* next) -> const char* {
      for (slot& s : slots) {
        const char* const stop = Keyed && s.out == nullptr
                                     ? after_digits(next, end)
                                     : s.out->read_plain<Usual>(next, end, s.bits);
        if (stop == next || stop == end || *stop != s.closer) return nullptr;
        s.text = between(next, stop);
        next = stop + 1;
      }
      return next;
    };
    for (; starts_number(*at); ++rows) {
      const char* const next = cut(at);
      if (next == nullptr) break;
      for (const slot* s : order) s->out->add_plain<Usual>(s->text, s->bits);
      if (Keyed) send_typed(slots.size());
      at = next;
    }
    line_ += rows;
    // In a table with no such rows, every try would be wasted.
    if (rows == 0) next_bare_try_ = line_ + 32;
    if (rows != 0) totals_.after_rows(rows, line_ - 1);
    return at;
  }

  static const char* after_digits(const char* at, const char* end) {
    for (int run = word::size; run == word::size && end - at > word::size; at += run) {
      run = word(at).leading_digits();
    }
    return at;
  }

  /// For a row that has so many cells.
  void send_typed(std::size_t cells) const {
    for (const typed_column& c : typed_) {
      const std::string_view text = slots_[c.position].text;
      c.to->add(c.position < cells && !text.empty() ? table_cell(text) : std::nullopt);
    }
  }

  /// Returns the end of the line, or null if more text is needed to reach it.
  const char* read_line(const char* at, const char* end) {
    const char* const first = skip_padding(at, plan_.delimiter);
    if (*first == '\n' || *first == '#' || *first == '%' || *first == '/' ||
        !chosen_.comment.empty()) {
      const std::string_view words = rest_of_line(first, end);
      if (words.end() == end && !in_.ended()) return nullptr;
      if (words.empty()) blank_line_ = line_;
      // So a spreadsheet writes the empty cells of a lone column. Pairs must not slip past them.
      if (words.empty() && first != end && chosen_.keep_gaps && slots_.size() == 1 &&
          (totals_.rows() != 0 || !plan_.header.empty())) {
        ++gaps_;
      }
      if (words.empty() || is_comment(words)) {
        ++line_;
        return words.end();
      }
    }
    row found;
    const char* const stop = cut_row(at, end, found);
    if (stop == nullptr) return nullptr;
    found.text = between(at, stop);
    if (is_data(found)) add_row(found);
    line_ += 1 + found.inner_lines;
    return stop;
  }

  /// A line that starts as comments do is a row all the same if it has the shape of one.
  bool is_comment(std::string_view words) {
    const std::size_t mark = comment_mark(words, chosen_);
    if (mark == 0) return false;
    refuse_omissions(words, false);
    const std::vector<std::string_view> cells = cut_line(words, plan_.delimiter);
    const bool labelled = plan_.columns[0].holds == role::text;
    const bool spaced = is_blank(words.data()[mark]);
    const bool has_values = std::any_of(cells.begin() + 1, cells.end(), [&](std::string_view text) {
      return opens_like_number(text) || spell(text, chosen_).kind == content::number;
    });
    if (chosen_.comment.empty() && plan_.fits(cells.size(), cells.size()) && cells.size() > 1) {
      if (labelled && !spaced && (has_values || cells[1].empty())) {
        log_.mention("Read as data (--comment passes over such lines)", {line_}, words);
        return false;
      }
      if (has_values && (!spaced || (labelled && plan_.delimiter != blanks))) {
        log_.fail({line_, 1}, "{} may be a comment or a row; pass --comment {} or --comment none",
                  excerpt(words), quote(words.substr(0, mark)));
      }
    }
    if (totals_.rows() != 0) log_.mention("Skipped as a comment", {line_}, words);
    return true;
  }

  const char* cut_row(const char* at, const char* end, row& found) {
    const char delimiter = plan_.delimiter;
    slot* const slots = slots_.data();
    const std::size_t width = slots_.size();
    for (std::size_t k = 0;;) {
      const char* stop = nullptr;
      if (k < width && slots[k].out != nullptr) {
        const char* const first = skip_padding(at, delimiter);
        const char* const digits =
            first + (*first == '+' && is_digit(first[1]) && !slots[k].typed ? 1 : 0);
        stop = slots[k].out->read_plain(digits, end, slots[k].bits);
        const char* const after = skip_padding(stop, delimiter);
        const bool separated =
            *after == '\n' ||
            (delimiter == blanks ? after != stop && *after != '#' : *after == delimiter);
        if (stop != digits && separated) {
          slots[k].text = between(digits, stop);
          slots[k].plain = true;
          ++found.plain_cells;
          found.cells = ++k;
          if (*after == '\n') return after == end && !in_.ended() ? nullptr : after;
          at = delimiter == blanks ? after : after + 1;
          continue;
        }
      } else if (k < width && *at != '"' && *at != ' ' && *at != byte_order_mark[0]) {
        // A label, a date or a column that is not read, with nothing to trim.
        stop = at;
        for (int run = word::size; run == word::size && end - stop > word::size; stop += run) {
          run = word(stop).find(delimiter, '\n', '\t', '#');
        }
        if (stop != at && stop[-1] != ' ' &&
            (*stop == '\n' || (*stop == delimiter && delimiter != blanks))) {
          slots[k].text = between(at, stop);
          found.cells = ++k;
          if (*stop == '\n') return stop;
          at = stop + 1;
          continue;
        }
      }
      const cell next = cut_cell(at, end, delimiter);
      if ((next.next == end || next.unclosed) && !in_.ended()) return nullptr;
      keep_cell(next, k, found);
      found.cells = ++k;
      at = next.next;
      if (next.last) return at;
    }
  }

  void keep_cell(const cell& next, std::size_t k, row& found) {
    if (next.unclosed) {
      log_.fail({line_ + found.inner_lines, k + 1}, "the quote that opens {} is never closed",
                excerpt(next.text));
    }
    if (next.quoted) {
      found.inner_lines += static_cast<std::uint64_t>(std::ranges::count(next.text, '\n'));
    }
    if (k >= slots_.size()) {
      if (spell(next.text, chosen_).kind != content::missing) found.extra = k + 1;
      return;
    }
    slot& to = slots_[k];
    to.text = next.text;
    to.plain = next.quoted && to.out != nullptr && !next.text.empty() &&
               to.out->read_plain(next.text.begin(), next.text.end(), to.bits) == next.text.end();
    if (to.plain) ++found.plain_cells;
    if (next.quoted && to.typed && to.out == nullptr) to.text = unquoted(next.text, unescaped_[k]);
  }

  /// All that stood between the quotes, of which `text` lacks the padding.
  static std::string_view unquoted(std::string_view text, std::string& room) {
    const char* first = text.begin();
    const char* last = text.end();
    while (is_blank(first[-1])) --first;
    while (is_blank(*last)) ++last;
    if (text.find('"') == npos) return between(first, last);
    room.clear();
    for (; first != last; first += *first == '"' ? 2 : 1) room += *first;
    return room;
  }

  std::span<const slot> cells_of(const row& found) const {
    return std::span(slots_).first(std::min(found.cells, slots_.size()));
  }

  void add_gaps() {
    for (; gaps_ != 0; --gaps_) {
      if (slots_[0].out != nullptr) slots_[0].out->add_missing(1);
      send_typed(0);
    }
  }

  void add_row(const row& found) {
    add_gaps();
    send_typed(found.cells);
    const auto add = [&](const slot& s) {
      if (s.plain) return s.out->add_plain(s.text, s.bits);
      s.out->add(s.text, {line_, s.out->position() + 1});
    };
    if (found.cells >= slots_.size() || chosen_.keep_gaps) {
      for (const slot* s : order_)
        s->out->position() < found.cells ? add(*s) : s->out->add_missing(1);
    } else {
      ++slots_[found.cells].rows_cut_off;
      for (const slot& s : cells_of(found)) {
        if (s.out != nullptr) add(s);
      }
    }
    totals_.after_rows(1, line_, slots_[plan_.first_column].text.empty());
  }

  bool repeats_header(const row& found) const {
    const std::vector<std::string>& names = plan_.header;
    if (names.empty() || cells_of(found).size() < names.size()) return false;
    // The first byte spares nearly every row a call to compare.
    const std::string_view first = slots_[0].text;
    return first.size() == names[0].size() && (first.empty() || first[0] == names[0][0]) &&
           std::equal(names.begin(), names.end(), slots_.begin(),
                      [](const std::string& name, const slot& s) { return name == s.text; });
  }

  /// Fails if the row fits nowhere.
  [[gnu::always_inline]] bool is_data(const row& found) {
    if (listed_ < chosen_.total_lines.size() && chosen_.total_lines[listed_] == line_) {
      ++listed_;
      return false;
    }
    if (repeats_header(found)) {
      log_.mention("Skipped a repeat of the header", {line_}, found.text);
      return false;
    }
    const bool fits = plan_.fits(found.cells, found.extra);
    for (const std::size_t k : labels_) {
      if (k >= found.cells || slots_[k].plain) continue;
      // Spaces may cut a label in pieces, and a lone column has it in the number's cell.
      const bool uncut = plan_.delimiter == none || (plan_.delimiter == blanks && !fits);
      const label kind = label_of(
          uncut ? found.text.substr(0, found.text.find_first_of("0123456789-")) : slots_[k].text);
      if (kind == label::ordinary) continue;
      if (is_total(found, kind, fits && plan_.columns[k].holds != role::numbers)) return false;
      break;
    }
    if (found.plain_cells == 0 && is_remark(found, fits)) return false;
    if (fits) return true;
    if (found.extra == 0 && chosen_.separator != 0) {
      log_.mention("Counted the cells that a short row lacks as missing", {line_}, found.text);
      return true;
    }
    refuse_omissions(found.text);
    log_.fail({line_, cells_of(found).size() + 1},
              "{} has {} but the table has {}; {}. If it is no row, pass {}", excerpt(found.text),
              counted(found.cells, "cell"), slots_.size(),
              found.extra != 0
                  ? "quote the cells that hold the separator, or check --delimiter and --decimal"
                  : "unless the file is cut short, pass --delimiter " +
                        name_of_mark(plan_.delimiter) + " to count the rest as missing",
              totals_.rows() == 0 && !plan_.named ? fmt::format("--skip {}", line_)
                                                  : "--comment with its start");
  }

  bool is_total(const row& found, label kind, bool may_be_data) {
    if (!has_digit(found.text)) return false;
    std::vector<std::string_view> cells;
    if (plan_.delimiter == none || plan_.delimiter == blanks) {
      cells = cut_line(found.text, blanks);
      if (cells.size() > slots_.size())
        cells.erase(cells.begin(), cells.end() - std::ssize(slots_));
    } else {
      for (const slot& s : cells_of(found)) cells.push_back(s.text);
    }
    // Whether only other summaries and remarks follow.
    const std::string_view rest = between(found.text.end(), in_.text().end());
    const auto closes = [&](std::string_view line) {
      return !has_digit(line) || line[0] == '(' ||
             label_of(cut_line(line, plan_.delimiter)[0]) != label::ordinary;
    };
    const bool last =
        in_.ended() && rest.size() < 4096 && std::ranges::all_of(split(rest, '\n'), closes);
    return totals_.takes({kind, line_, std::string(found.text), may_be_data, last}, cells);
  }

  /// Whether a line is a rule, or words that cannot be a row with a faulty cell.
  bool is_remark(const row& found, bool fits) {
    const std::string_view text = trimmed(found.text);
    // Among the rows, a few dashes in each cell are missing values.
    const auto is_dashes = [](const slot& s) {
      return s.text.size() <= 3 && s.text.find_first_not_of('-') == npos;
    };
    if (is_rule(text))
      return !fits || totals_.rows() == 0 || !std::ranges::all_of(cells_of(found), is_dashes);
    // "Source: survey of 2024", and "dtype: float64", which spaces cut into what passes for a row.
    const std::size_t colon = text.find(": ");
    const bool keyed =
        colon != npos && spell(text.substr(colon + 2), chosen_).kind == content::text;
    const auto is_filled = [](const slot& s) { return !s.text.empty(); };
    if (fits && (!keyed || plan_.delimiter != blanks) &&
        (plan_.columns[0].holds == role::text ||
         std::ranges::any_of(cells_of(found).subspan(1), is_filled))) {
      return false;
    }
    // "(3 rows)" is no negative number with a unit.
    const bool bracketed =
        (text.starts_with('(') || text.starts_with('[')) && text.find(" row") != npos;
    const bool apart = blank_line_ + 1 == line_ && text.find(' ') != npos && is_letter(text[0]);
    if (!bracketed && (fits || has_digit(text))) {
      const auto is_number = [&](const slot& s) {
        return spell(s.text, chosen_).kind == content::number;
      };
      if ((!keyed && !apart) || std::ranges::any_of(cells_of(found), is_number)) return false;
    }
    refuse_omissions(found.text);
    ++remarks_;
    if (std::ranges::any_of(text, is_letter)) log_.mention("Skipped a remark", {line_}, text);
    return true;
  }

  /// As NumPy, pandas, R and Spark say that they did not print every row.
  void refuse_omissions(std::string_view line, bool in_cells = true) const {
    const bool says_so = line.find(" more row") != npos || line.find("-- omitted") != npos ||
                         line.starts_with("only showing");
    if (!says_so &&
        !(in_cells && std::ranges::any_of(cut_line(line, plan_.delimiter), is_ellipsis)))
      return;
    log_.fail({line_},
              "{} stands for values that were not printed; save them all, as numpy.save does",
              excerpt(trimmed(line)));
  }

  source& in_;
  const layout& plan_;
  const options& chosen_;
  journal& log_;
  std::uint64_t line_;
  std::vector<slot> slots_;
  std::vector<const slot*> order_;
  std::span<const typed_column> typed_;
  std::map<std::size_t, std::string> unescaped_;  ///< by column
  std::vector<std::size_t> labels_;  ///< the columns that may say that a row is a total
  totals totals_;
  std::size_t listed_ = 0;  ///< how many of the lines of --totals have passed
  bool usual_;
  bool may_be_bare_;
  std::uint64_t next_bare_try_ = 0;
  std::uint64_t remarks_ = 0;
  std::uint64_t gaps_ = 0;  ///< which count once a row follows

  std::uint64_t blank_line_ = 0;  ///< the latest
};

}  // namespace

std::uint64_t read_table(source& in, std::span<column> columns, std::span<const typed_column> typed,
                         const destination& to) {
  return table_reader(in, columns, typed, to).read();
}

}  // namespace sumscope::io::text
