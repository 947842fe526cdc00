#include "io/text/column.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::string_view lost_digits =
    "The sum as typed leaves out digits that are thousands of places below the point";

template <element T>
double rough_sum_of(values x) {
  // Four chains keep this from slowing the reader.
  double sums[4] = {};
  std::uint64_t i = 0;
  for (; i + 4 <= x.count; i += 4) {
    for (std::uint64_t k = 0; k < 4; ++k) sums[k] += widen(x.as<T>()[i + k]);
  }
  for (; i < x.count; ++i) sums[0] += widen(x.as<T>()[i]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

column::column(const column_plan& plan, std::size_t index, bool required, const destination& to)
    : plain_(plan.unit.empty() && plan.decimal != to.plan.delimiter),
      as_typed_(to.chosen.sum_as_typed),
      required_(required || plan.holds == role::numbers),
      mark_(plan.decimal),
      type_(to.chosen.type),
      width_(size_of(type_)),
      sign_bit_(format_of(type_).sign_bit()),
      infinity_(format_of(type_).infinity()),
      plan_(plan),
      index_(index),
      to_(to) {}

void column::add(std::string_view text, place where) {
  if (text.empty()) {
    ++skipped_;
    return;
  }
  // The cell is spelled without the given marks, so that a clash with them gets its own message.
  const spelling said = spell(text, {});
  if (said.kind == content::number) {
    add_number(said, text, where);
  } else if (said.kind == content::text) {
    const bool first_row =
        !to_.plan.named && to_.plan.form == arrangement::table && count() + skipped_ == 0;
    const bool several = to_.plan.columns.size() > 1;
    reject(text, where, "is not a number",
           first_row
               ? fmt::format("if this line is a header or a title, pass --header or --skip {}",
                             where.line)
           : several ? "correct it, or choose other columns with --select"
                     : "correct it, or check --delimiter and --skip");
  } else {
    ++skipped_;
    if (said.kind == content::word && required_) {
      to_.log.mention("Counted a word as a missing value", where, text);
    }
  }
}

void column::add_number(const spelling& said, std::string_view text, place where) {
  journal& log = to_.log;
  const std::uint64_t sign = said.negative ? sign_bit_ : 0;
  if (said.form == notation::nan) return push(sign | format_of(type_).nan());
  if (said.form == notation::infinity) return push(sign | infinity_);
  if (said.unit != plan_.unit) {
    return reject(text, where,
                  plan_.unit.empty()
                      ? "is not a plain number like the others"
                      : fmt::format("is not in {} like the others", excerpt(plan_.unit)),
                  "correct it, or choose other columns with --select");
  }
  if (said.form == notation::hex) {
    add_finite(hex_bits(said.body, said.negative, type_), spells_zero(said.body, 'p'), text, where);
    if (as_typed_ && !typed_.add_hex(said.body, said.negative))
      log.mention(lost_digits, where, text);
    if (said.body.find_first_of(".p") == std::string::npos) {
      log.mention("Read as a hexadecimal integer, not as the bits of a float", where, text);
    }
    return;
  }

  const marks given = to_.chosen.given;
  std::optional<plain_decimal> plain = without_marks(said.body, {mark_, given.thousands});
  if (!plain) {
    return reject(text, where,
                  fmt::format("does not fit the decimal {} {}", name_of_mark(mark_),
                              given.decimal != 0    ? "that was asked for"
                              : plan_.decimal_known ? "of the other numbers"
                                                    : "that was assumed"),
                  "correct it, or pass --decimal, --thousands or --delimiter");
  }
  if (plain->thousands != 0 && given.thousands == 0) {
    const bool doubtful =
        plain->thousands == ' ' ? !plan_.spaces_group : said.two_readings() && !plan_.decimal_known;
    if (doubtful) {
      return reject(text, where, "has a mark that the lines above do not explain",
                    "pass --thousands, --decimal or --delimiter");
    }
    log.mention("Read with a thousands mark (see --thousands)", where, text);
  }
  if (said.accounting) log.mention("Read as negative", where, text);
  if (!said.unit.empty()) log.mention("Read the number as written, without its unit", where, text);

  if (said.negative) plain->text.insert(0, 1, '-');
  const std::string& digits = plain->text;
  std::uint64_t bits = 0;
  read_decimal(digits.data(), digits.data() + digits.size(), '.', type_, bits);
  add_finite(bits, spells_zero(digits, 'e'), text, where);
  if (as_typed_ && !typed_.add_decimal(digits)) log.mention(lost_digits, where, text);
}

void column::add_finite(std::uint64_t bits, bool zero, std::string_view text, place where) {
  const std::uint64_t magnitude = bits & (sign_bit_ - 1);
  if (magnitude == infinity_) {
    to_.log.fail(where, fmt::format("{} is too large for {}; {}", excerpt(text), name_of(type_),
                                    type_ == dtype::f64 ? "write inf if that is meant"
                                                        : "pass a wider --dtype"));
  }
  if (magnitude == 0 && !zero)
    to_.log.mention("Too small for the type, and read as 0", where, text);
  push(bits);
}

void column::reject(std::string_view text, place where, std::string_view problem,
                    std::string_view advice) {
  if (bad_cells_++ != 0) return;
  first_bad_ = where;
  first_complaint_ =
      fmt::format("{}{} {}; {}", excerpt(text), to_.plan.named ? " in " + excerpt(plan_.name) : "",
                  problem, advice);
  if (required_) to_.log.fail(where, first_complaint_);
}

std::optional<double> column::peek(std::string_view text) const {
  const spelling said = spell(text, {});
  if (said.kind != content::number || said.form != notation::decimal) return std::nullopt;
  const std::optional<plain_decimal> plain = without_marks(said.body, {mark_, 0});
  if (!plain) return std::nullopt;
  std::uint64_t bits = 0;
  read_decimal(plain->text.data(), plain->text.data() + plain->text.size(), '.', dtype::f64, bits);
  return said.negative ? -from_bits<double>(bits) : from_bits<double>(bits);
}

double column::rough_sum() const {
  return flushed_sum_ + with_type(type_, [&]<class T>(T) {
           return rough_sum_of<T>({chunk_.data(), type_, used_});
         });
}

void column::make_room() {
  flush();
  capacity_ = to_.chunk_values;
  chunk_.resize(capacity_ * width_);
}

void column::flush() {
  if (used_ == 0) return;
  flushed_sum_ = rough_sum();
  to_.sink(index_, {chunk_.data(), type_, used_});
  flushed_ += used_;
  used_ = 0;
}

std::optional<description> column::finish() {
  if (bad_cells_ != 0 && bad_cells_ <= 2 * count()) to_.log.fail(first_bad_, first_complaint_);
  if (bad_cells_ != 0 || (count() == 0 && !required_)) return std::nullopt;
  flush();
  description info;
  info.name = plan_.name;
  info.type = type_;
  info.source_type = "text";
  info.shape = {count()};
  info.count = count();
  info.skipped = skipped_;
  if (as_typed_) info.source_sum = typed_.total();
  return info;
}

}  // namespace sumscope::io::text
