#include "io/text/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/text/cells.hpp"

namespace sumscope::io::text {
namespace {

struct named_mark {
  std::string_view name;
  char mark;
};

constexpr named_mark named_marks[] = {
    {"comma", ','},      {"semicolon", ';'}, {"tab", '\t'},     {"\\t", '\t'},
    {"space", blanks},   {"spaces", blanks}, {"blank", blanks}, {"whitespace", blanks},
    {"\\s+", blanks},    {"pipe", '|'},      {"bar", '|'},      {"colon", ':'},
    {"point", '.'},      {"dot", '.'},       {"period", '.'},   {"apostrophe", '\''},
    {"underscore", '_'}, {"none", none},     {"newline", none}, {"\\n", none}};

char mark_of(std::string_view value, std::string_view option, std::string_view allowed,
             std::string_view choices) {
  if (value.empty()) return 0;
  char mark = value.size() == 1 ? value[0] : '\0';
  for (const named_mark& known : named_marks) {
    if (lower_case(value) == known.name) mark = known.mark;
  }
  if (mark == 0 || allowed.find(mark) == std::string_view::npos) {
    throw error(fmt::format("{} takes {}, not {}", option, choices, quote(value)));
  }
  return mark;
}

}  // namespace

options options_of(const request& wanted) {
  options chosen;
  static_cast<request&>(chosen) = wanted;
  chosen.keep_gaps = wanted.keep_gaps || wanted.as_matrix || !wanted.by.empty();
  chosen.only_sums = wanted.only_sums && wanted.by.empty();
  chosen.codes = typed_codes(wanted.missing);
  if (!wanted.declared_type.empty()) {
    const std::optional<dtype> type = parse_dtype(wanted.declared_type);
    if (!type) {
      throw error(fmt::format("text is read as f16, bf16, f32 or f64, not as --dtype {}",
                              quote(wanted.declared_type)));
    }
    chosen.type = *type;
  }
  chosen.separator = mark_of(wanted.delimiter, "--delimiter", ",;\t |:\n!$&*/=@\\^_~\x01\x1f",
                             "comma, semicolon, tab, pipe, space, none or a punctuation mark");
  marks& given = chosen.given;
  given.decimal = mark_of(wanted.decimal, "--decimal", ".,", "point or comma");
  given.thousands = mark_of(wanted.thousands, "--thousands", ".,' _\n",
                            "comma, point, space, apostrophe, underscore or none");
  if (given.decimal != 0 && given.decimal == given.thousands) {
    throw error("--decimal and --thousands name the same mark");
  }
  if (given.thousands == ',') given.decimal = '.';
  if (given.thousands == '.') given.decimal = ',';
  if (wanted.totals == "keep" || wanted.totals == "drop") return chosen;
  for (const std::string_view piece : split(wanted.totals, ',')) {
    if (chosen.total_lines.emplace_back(parse_count(piece).value_or(0)) != 0) continue;
    throw error("--totals takes keep, drop or line numbers such as 4,9, not " +
                quote(wanted.totals));
  }
  std::ranges::sort(chosen.total_lines);
  chosen.total_lines.erase(std::ranges::unique(chosen.total_lines).begin(),
                           chosen.total_lines.end());
  return chosen;
}

std::string name_of_mark(char mark) {
  for (const named_mark& known : named_marks) {
    if (known.mark == mark) return std::string(known.name);
  }
  return quote({&mark, 1});
}

}  // namespace sumscope::io::text
