// One vector written as a row, which may be of any length.

#include <fmt/format.h>

#include "io/text/column.hpp"
#include "io/text/readers.hpp"

namespace sumscope::io::text {
namespace {

/// Reads the cells of one line and consumes its end.
void read_cells(source& in, char delimiter, std::uint64_t line, column& out, const journal& log) {
  place where{line, 1};
  // Empty cells count as missing only once something follows them.
  std::uint64_t empty_cells = 0;
  for (;;) {
    const char* const begin = in.text().data();
    const char* const end = begin + in.text().size();
    const char* at = begin;
    for (;; ++where.column) {
      const char* const first = skip_padding(at, delimiter);
      std::uint64_t bits = 0;
      const char* const stop = out.read_plain(first, end, bits);
      if (stop != first && *stop == delimiter && empty_cells == 0 &&
          (delimiter != blanks || starts_number(stop[1]))) {
        out.add_plain(between(first, stop), bits);
        at = stop + 1;
        continue;
      }
      const cell next = cut_cell(at, end, delimiter);
      if ((next.next == end || next.unclosed) && !in.ended()) break;
      if (next.text.empty()) {
        ++empty_cells;
      } else {
        for (; empty_cells != 0; --empty_cells) out.add({}, where);
        refuse_ellipsis(next.text, where, log);
        if (stop != first && next.text == between(first, stop)) {
          out.add_plain(next.text, bits);
        } else {
          out.add(next.text, where);
        }
      }
      at = next.next;
      if (next.last) {
        in.consume(between(begin, at == end ? end : at + 1).size());
        return;
      }
    }
    in.consume(between(begin, at).size());
    if (!in.read_more()) {
      log.fail(where, fmt::format("the cell is {}; check --delimiter", limits::text_row.excess()));
    }
  }
}

}  // namespace

void refuse_ellipsis(std::string_view cell, place where, const journal& log) {
  if (cell != "..." && cell != "\u2026") return;
  log.fail(where,
           "'...' stands for values that were not printed; save them all, as numpy.save does");
}

void read_row(source& in, const layout& plan, column& out, journal& log) {
  bool done = false;
  for (std::uint64_t line = plan.line;; ++line) {
    while (in.text().size() < 4096 && in.read_more()) {
    }
    if (in.text().empty()) break;
    const std::string_view words = trimmed(in.text().substr(0, in.text().find('\n')));
    if (words.empty() || starts_comment(words)) {
      in.skip_line();
      continue;
    }
    if (done && plan.form == arrangement::row) {
      log.fail({line, 1},
               "a second row follows one that was read as a vector; the first two rows "
               "of a table must fit in 16 MiB, so save this one as .npy");
    }
    if (done)
      log.mention("Read as part of one list, as the line above ends in a comma", {line}, words);
    read_cells(in, plan.delimiter, line, out, log);
    done = true;
  }
}

}  // namespace sumscope::io::text
