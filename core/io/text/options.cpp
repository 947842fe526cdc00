#include "io/text/options.hpp"

#include <fmt/format.h>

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
  chosen.header = wanted.header;
  chosen.sum_as_typed = wanted.sum_as_typed;
  if (!wanted.declared_type.empty()) {
    const std::optional<dtype> type = parse_dtype(wanted.declared_type);
    if (!type) {
      throw error(fmt::format("text is read as f16, bf16, f32 or f64, not as --dtype {}",
                              quote(wanted.declared_type)));
    }
    chosen.type = *type;
  }
  chosen.delimiter = mark_of(wanted.delimiter, "--delimiter", ",;\t |:\n!$&*/=@\\^_~\x01\x1f",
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
  return chosen;
}

std::string name_of_mark(char mark) {
  for (const named_mark& known : named_marks) {
    if (known.mark == mark) return std::string(known.name);
  }
  return quote({&mark, 1});
}

}  // namespace sumscope::io::text
