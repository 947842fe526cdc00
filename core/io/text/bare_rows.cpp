#include "io/text/bare_rows.hpp"

#include <algorithm>

namespace sumscope::io::text {

bare_rows::bare_rows(const layout& plan, std::span<column* const> columns) {
  // A repeat of a header that is made of numbers would pass for a row.
  if (!plan.header.empty() && starts_number(plan.header[0][0])) return;
  if (columns.empty() || std::ranges::find(columns, nullptr) != columns.end()) return;
  for (column* const out : columns) fields_.push_back({out, plan.delimiter});
  fields_.back().closer = '\n';
}

std::uint64_t bare_rows::add(const char*& at, const char* end) {
  const std::span fields(fields_);
  if (fields.empty()) return 0;
  std::uint64_t rows = 0;
  for (const char* next = at; starts_number(*next); at = next, ++rows) {
    for (field& f : fields) {
      const char* const stop = f.out->read_plain(next, end, f.bits);
      if (stop == next || stop == end || *stop != f.closer) return rows;
      f.text = between(next, stop);
      next = stop + 1;
    }
    for (const field& f : fields) f.out->add_plain(f.text, f.bits);
  }
  return rows;
}

}  // namespace sumscope::io::text
