// Two tables: their numbers as tensors, and their words and missing values cell by cell.
#include "compare/tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "compare/printed_limit.hpp"
#include "io/binary/cell_reader.hpp"

namespace sumscope::compare {
namespace {

template <class Named>
const Named* find_named(const std::vector<Named>& items, const std::string& name) {
  const auto found = std::ranges::lower_bound(items, name, naturally_before, &Named::name);
  return found != items.end() && found->name == name ? &*found : nullptr;
}

/// Finds the first row at which each column differs in what its tensor does not hold.
class cell_comparer {
 public:
  cell_comparer(const contents& a, const contents& b, const paired_rows* pairs, measured_pair& out,
                progress& monitor)
      : a_(a), b_(b), pairs_(pairs), out_(out), monitor_(monitor) {}

  void compare() {
    for (measured_tensor& t : out_.tensors) {
      tensor_diff& shown = t.shown;
      const stored_tensor* x = numbers_in(a_, shown.name);
      const stored_tensor* y = numbers_in(b_, shown.name);
      if (x == nullptr || y == nullptr || shown.status == tensor_status::reshaped) continue;
      const std::uint64_t per_row = shown.a->count / std::max<std::uint64_t>(shown.a->shape[0], 1);
      if (shown.first && pairs_ != nullptr && per_row == 1) {
        shown.first->key = pairs_->key_of(shown.first->index);
      }
      if (same_nulls(*x, *y, per_row) && shown.apart.differing == 0) {
        compare_digits(shown.name);
      }
    }
    each_pair(a_.unread, b_.unread,
              [&](const io::entry* x, const io::entry* y) { compare_words(x, y); });
  }

 private:
  void report(const std::string& column, std::uint64_t row, std::string a, std::string b) {
    out_.cells_differ = true;
    out_.values.push_back(
        {fmt::format("{} at {}", column,
                     pairs_ != nullptr ? pairs_->key_of(row) : fmt::format("[{}]", row)),
         std::move(a), std::move(b)});
  }

  bool same_nulls(const stored_tensor& x, const stored_tensor& y, std::uint64_t per_row) {
    if (!x.plain.nulls && !y.plain.nulls) return true;
    const io::byte_reader read[] = {x.plain.nulls ? x.plain.nulls->open() : nullptr,
                                    y.plain.nulls ? y.plain.nulls->open() : nullptr};
    std::string marks[2];
    for (std::uint64_t first = 0; first < x.form.count; first += marks[0].size()) {
      monitor_.report("comparing", -1);
      for (const int side : {0, 1}) {
        marks[side].resize(std::min<std::uint64_t>(x.form.count - first, 1 << 16));
        if (read[side]) read[side](marks[side]);
      }
      if (marks[0] == marks[1]) continue;
      const auto [p, q] = std::ranges::mismatch(marks[0], marks[1]);
      const auto shown = [](char mark) { return mark != 0 ? "(missing)" : "(a number)"; };
      report(x.name, (first + (p - marks[0].begin())) / per_row, shown(*p), shown(*q));
      return false;
    }
    return true;
  }

  /// Text may have more digits than its floats keep, or a unit.
  void compare_digits(const std::string& name) {
    const io::entry* x = cells_in(a_, name);
    const io::entry* y = cells_in(b_, name);
    if (x != nullptr && y != nullptr) return compare_cells(*x, *y, true);
    for (const contents* side : {&a_, &b_}) {
      if (std::ranges::count(side->rounded, name) == 0) continue;
      out_.unread.push_back(fmt::format("the last digits of {} in {}", quote(name), side->label));
    }
  }

  void compare_words(const io::entry* x, const io::entry* y) {
    const std::string& name = (x != nullptr ? x : y)->name;
    if (x != nullptr && a_.is_text && numbers_in(a_, name) != nullptr) return;
    if (y != nullptr && b_.is_text && numbers_in(b_, name) != nullptr) return;
    const auto form = [&](const io::entry* e) -> std::optional<std::string> {
      if (e == nullptr) return std::nullopt;
      return fmt::format("{} of {}", counted(e->shape[0], "row"),
                         a_.is_text || b_.is_text ? "text" : e->contents);
    };
    if (form(x) == form(y)) return compare_cells(*x, *y, false);
    out_.cells_differ = true;
    out_.values.push_back({name, form(x), form(y)});
  }

  void compare_cells(const io::entry& x, const io::entry& y, bool are_numbers) {
    io::cell_reader from_a(x, a_.label);
    io::cell_reader from_b(y, b_.label);
    for (std::uint64_t row = 0; row < x.shape[0]; ++row) {
      if (row % (1 << 16) == 0) monitor_.report("comparing", -1);
      const io::table_cell p = from_a.next();
      const io::table_cell q = from_b.next();
      if (p == q || (are_numbers && p && q && spell_one_number(*p, *q))) continue;
      // Long cells may differ only near their ends.
      const std::size_t common = p && q ? std::ranges::mismatch(*p, *q).in1 - p->begin() : 0;
      const std::size_t skipped = common > 60 ? common - 30 : 0;
      const auto shown = [&](io::table_cell cell) {
        return cell ? (skipped == 0 ? "'" : "...'") + shortened(cell->substr(skipped)) + '\''
                    : "(missing)";
      };
      return report(x.name, row, shown(p), shown(q));
    }
  }

  const contents& a_;
  const contents& b_;
  const paired_rows* pairs_;
  measured_pair& out_;
  progress& monitor_;
};

/// Moves what `cell_comparer` reads to the result, and leaves the rest.
contents take_cells(contents& table) {
  contents cells = table;
  std::erase_if(cells.unread, [](const io::entry& e) { return !e.cells; });
  std::erase_if(table.unread, [](const io::entry& e) { return e.cells != nullptr; });
  for (stored_tensor& t : table.tensors) {
    t.plain.nulls = nullptr;
    t.is_column = true;
  }
  table.text.reset();
  return cells;
}

/// Returns whether it had any of them.
bool drop_columns(contents& table, const std::vector<std::string>& names) {
  const auto goes = [&](const auto& column) { return std::ranges::count(names, column.name) != 0; };
  return std::erase_if(table.tensors, goes) + std::erase_if(table.unread, goes) != 0;
}

/// Rows in another order leave more than rounding, or differences in words.
bool may_be_reordered(const measured_pair& pair) {
  return !pair.values.empty() || std::ranges::any_of(pair.tensors, [](const measured_tensor& t) {
    const bool close =
        t.floating && t.shown.apart.non_finite == 0 && t.shown.apart.relative < f32_limit;
    return t.shown.status != tensor_status::identical && !close;
  });
}

measured_pair measure_tables(contents a, contents b, const selection& wanted, progress& monitor) {
  for (contents* side : {&a, &b}) {
    if (side->text && side->columns.empty()) *side = rows_of(*side->text, {}, monitor);
  }
  std::vector<std::string> names = a.names();
  for (std::string& name : b.names()) names.push_back(std::move(name));
  std::optional<paired_rows> pairs;
  std::vector<std::string> set_aside;
  if (!wanted.keys.empty()) {
    pairs = pair_rows(a, b, wanted.keys, monitor);
    if (!pairs->in_order) set_aside.emplace_back("the order of the rows");
    bool indexed = false;
    for (contents* side : {&a, &b}) {
      // Keys that have a type are still compared for that.
      if (a.is_text || b.is_text) drop_columns(*side, wanted.keys);
      // An index with no name mostly counts the rows, and so differs when their order does.
      indexed |= drop_columns(*side, side->unnamed_index);
    }
    if (indexed) set_aside.emplace_back("the index, which has no name");
  }
  if (a.is_text != b.is_text ||
      (a.text && first_differing_bytes(a.text->bytes, b.text->bytes, monitor))) {
    set_aside.emplace_back("how cells are spelled and padded, and lines that are not rows");
  }
  a.keep(wanted);
  b.keep(wanted);
  const contents cells_a = take_cells(a);
  const contents cells_b = take_cells(b);
  measured_pair out = measure_in_place(std::move(a), std::move(b), {}, monitor);
  cell_comparer(cells_a, cells_b, pairs ? &*pairs : nullptr, out, monitor).compare();
  out.is_table = true;
  out.names = std::move(names);
  out.set_aside = std::move(set_aside);
  out.anything_compared |= pairs || !cells_a.unread.empty() || !cells_b.unread.empty();
  if (pairs) {
    out.pairing = std::move(pairs->found);
  } else if (may_be_reordered(out)) {
    out.order = find_row_order(cells_a, cells_b, monitor);
  }
  return out;
}

/// Whether a second reading of two texts could show their rows to be in another order.
bool is_worth_ordering(const measured_pair& pair, const contents& a, const contents& b,
                       progress& monitor) {
  if (!may_be_reordered(pair)) return false;
  const std::size_t width = a.text->width(monitor);
  if (width < 2 || width > max_ordered_columns || b.text->width(monitor) < 2) return false;
  const auto same_values = [](const measured_tensor& t) { return t.imbalance == 0; };
  return !a.wordy.empty() || std::ranges::any_of(a.tensors, &stored_tensor::whole) ||
         std::ranges::all_of(pair.tensors, same_values);
}

}  // namespace

const stored_tensor* numbers_in(const contents& table, const std::string& column) {
  return find_named(table.tensors, column);
}

const io::entry* cells_in(const contents& table, const std::string& column) {
  const io::entry* found = find_named(table.unread, column);
  return found != nullptr && found->cells ? found : nullptr;
}

measured_pair measure(contents a, contents b, const selection& wanted, progress& monitor) {
  const auto is_table = [&](const contents& side) {
    return !side.columns.empty() || (side.text && side.text->width(monitor) != 0);
  };
  if (!wanted.keys.empty() ||
      (!(a.columns.empty() && b.columns.empty()) && is_table(a) && is_table(b))) {
    return measure_tables(std::move(a), std::move(b), wanted, monitor);
  }
  if (!a.text || !b.text) return measure_in_place(std::move(a), std::move(b), wanted, monitor);
  // Two texts are compared line by line, which covers their titles and comments too.
  measured_pair out = measure_in_place(a, b, wanted, monitor);
  if (!is_worth_ordering(out, a, b, monitor)) return out;
  for (contents* side : {&a, &b}) {
    *side = rows_of(*side->text, {}, monitor);
    side->keep(wanted);
  }
  out.order = find_row_order(a, b, monitor);
  return out;
}

}  // namespace sumscope::compare
