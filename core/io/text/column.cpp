#include "io/text/column.hpp"

#include <cmath>

#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "io/gaps.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::string_view lost_digits =
    "The sum as typed leaves out digits that are thousands of places below the point";

}  // namespace

void output::add_missing(std::uint64_t cells) {
  skipped_ += cells;
  while (to_.chosen.keep_gaps && cells-- != 0) push(gap_bits(to_.chosen.type));
}

void output::make_room() {
  flush();
  capacity_ = to_.chunk_values;
  chunk_.resize(capacity_ * width_ + sizeof(std::uint64_t));
}

void output::flush() {
  if (used_ != 0) to_.sink(index_, {chunk_.data(), to_.chosen.type, used_});
  flushed_ += std::exchange(used_, 0);
}

description output::finish(std::string name) {
  flush();
  description info;
  info.name = std::move(name);
  info.type = to_.chosen.type;
  info.source_type = "text";
  info.shape = {flushed_};
  info.count = flushed_;
  info.skipped = skipped_;
  info.has_gaps = to_.chosen.keep_gaps && skipped_ != 0;
  if (to_.chosen.sum_as_typed) info.source_sum = as_typed.total();
  whole_.finish(info);
  return info;
}

column::column(std::size_t position, bool required, output& out, const destination& to)
    : plan_(to.plan.columns[position]),
      plain_(plan_.unit.empty() && plan_.decimal != to.plan.delimiter),
      careful_(to.chosen.sum_as_typed || !to.chosen.codes.empty()),
      required_(required || plan_.holds == role::numbers),
      mark_(plan_.decimal),
      type_(to.chosen.type),
      sign_bit_(format_of(type_).sign_bit()),
      infinity_(format_of(type_).infinity()),
      out_(out),
      position_(position),
      to_(to) {}

/// False if the number is a code for a missing value.
bool column::take_care(std::string_view text) {
  if (!to_.chosen.codes.empty() && to_.chosen.codes.matches(text, mark_)) {
    add_missing(1);
    return false;
  }
  if (to_.chosen.sum_as_typed) out_.as_typed.add_decimal(text);
  return true;
}

void column::add_missing(std::uint64_t cells) {
  if (cells != 0) last_ = NAN;
  skipped_ += cells;
  out_.add_missing(cells);
}

void column::add(std::string_view text, place where) {
  if (text.empty()) return add_missing(1);
  const spelling said = spell(text, to_.chosen);
  if (said.kind == content::missing) return add_missing(1);
  if (is_ellipsis(text)) {
    to_.log.fail(where,
                 "{} stands for values that were not printed; save them all, as numpy.save does, "
                 "or if it means no value pass --missing {}",
                 excerpt(text), text);
  }
  if (said.kind == content::several) {
    return reject(text, where, "is more than one number; give each a cell of its own");
  }
  if (said.kind == content::text) {
    const bool first = where.line == 1 || (so_far_.count == 0 && !to_.plan.named);
    const std::string skip =
        first ? fmt::format(", or --skip {} if this line is a title", where.line)
        : has_digit(text)
            ? ""
            : fmt::format(", or --skip {} if a new table starts here", where.line - 1);
    return reject(text, where,
                  "is not a number; correct it, or pass --missing if it means no value" + skip);
  }
  has_numbers_ = true;
  if (said.form == notation::decimal) return add_decimal(said, text, where);
  if (said.form != notation::hex) {
    last_ = NAN;
    return out_.add(text, (said.negative ? sign_bit_ : 0) |
                              (said.form == notation::nan ? format_of(type_).nan() : infinity_));
  }
  const std::uint64_t bits = hex_bits(said.body, said.negative, type_);
  check_range(bits, spells_zero(said.body, 'p'), text, where);
  if (to_.chosen.sum_as_typed && !out_.as_typed.add_hex(said.body, said.negative)) {
    to_.log.mention(lost_digits, where, text);
  }
  if (said.body.find_first_of(".p") == npos) {
    to_.log.mention("Read as a hexadecimal integer, not as the bits of a float", where, text);
  }
  add_finite(text, bits);
}

void column::add_decimal(const spelling& said, std::string_view text, place where) {
  journal& log = to_.log;
  const marks given = to_.chosen.given;
  std::optional<plain_decimal> plain = without_marks(said.body, {mark_, given.thousands});
  if (!plain) {
    return reject(text, where,
                  fmt::format("does not fit the decimal {} {}; correct it, or pass --decimal, "
                              "--thousands or --delimiter",
                              name_of_mark(mark_),
                              given.decimal != 0    ? "that was asked for"
                              : plan_.decimal_known ? "of the other numbers"
                                                    : "that was assumed"));
  }
  if (said.negative) plain->text.insert(0, 1, '-');
  const std::string& digits = plain->text;
  if (to_.chosen.codes.matches(digits)) return add_missing(1);
  if (said.unit != plan_.unit) {
    return reject(text, where,
                  fmt::format("is not {} like the others; correct it",
                              plan_.unit.empty() ? "a plain number" : "in " + excerpt(plan_.unit)));
  }
  if (plain->thousands != 0 && given.thousands == 0) {
    if (plain->thousands == ' ' ? !plan_.spaces_group
                                : said.two_readings() && !plan_.decimal_known) {
      return reject(text, where,
                    "has a mark that the lines above do not explain; pass --thousands, --decimal "
                    "or --delimiter");
    }
    log.mention("Read with a thousands mark (see --thousands)", where, text);
  }
  if (said.accounting) log.mention("Read as negative", where, text);
  if (!said.unit.empty()) log.mention("Read the number as written, without its unit", where, text);

  std::uint64_t bits = 0;
  read_decimal(digits.data(), digits.data() + digits.size(), '.', type_, bits);
  check_range(bits, spells_zero(digits, 'e'), text, where);
  if (to_.chosen.sum_as_typed && !out_.as_typed.add_decimal(digits)) {
    log.mention(lost_digits, where, text);
  }
  add_finite(digits, bits);
}

void column::check_range(std::uint64_t bits, bool zero, std::string_view text, place where) const {
  const std::uint64_t magnitude = bits & (sign_bit_ - 1);
  if (magnitude == infinity_) {
    to_.log.fail(where, "{} is too large for {}; {}", excerpt(text), name_of(type_),
                 type_ == dtype::f64 ? "write inf if that is meant" : "pass a wider --dtype");
  }
  if (magnitude == 0 && !zero) {
    to_.log.mention("Too small for the type, and read as 0", where, text);
  }
}

void column::reject(std::string_view text, place where, std::string_view problem) {
  if (first_bad_.line != 0) return;
  first_bad_ = where;
  first_complaint_ = fmt::format(
      "{}{} {}{}", excerpt(text), to_.plan.named ? " in " + excerpt(plan_.name) : "", problem,
      to_.plan.columns.size() > 1 ? ". " + option_text("select") + " chooses other columns" : "");
  if (required_) to_.log.fail(where, "{}", first_complaint_);
}

double column::peek(std::string_view text) const {
  const spelling said = spell(text, to_.chosen);
  if (said.kind != content::number || said.form != notation::decimal) return NAN;
  const std::optional<plain_decimal> plain = without_marks(said.body, {mark_, 0});
  if (!plain) return NAN;
  std::uint64_t bits = 0;
  read_decimal(plain->text.data(), plain->text.data() + plain->text.size(), '.', dtype::f64, bits);
  return said.negative ? -from_bits<double>(bits) : from_bits<double>(bits);
}

bool column::is_numeric() const {
  const bool numbers = has_numbers_ || so_far_.count != 0;
  if (numbers && first_bad_.line != 0) to_.log.fail(first_bad_, "{}", first_complaint_);
  return numbers || required_;
}

}  // namespace sumscope::io::text
