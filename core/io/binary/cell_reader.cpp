#include "io/binary/cell_reader.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "base/encoding.hpp"
#include "base/number_text.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "io/binary/element_stream.hpp"
#include "io/stored_codes.hpp"

namespace sumscope::io {
namespace {

[[noreturn]] void refuse_keys(std::string_view subject, std::string_view found) {
  throw error(fmt::format(
      "{} holds {}, but keys are integers, booleans, strings, or floats that are all whole",
      subject, found));
}

std::string key_of_number(std::string_view bytes, const element_type& type,
                          std::string_view subject) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  if (type.id == stored_type::boolean) return bits != 0 ? "true" : "false";
  if (type.is_integer()) {
    const unsigned spare = 64 - type.bits;
    return type.id >= stored_type::u8
               ? std::to_string(bits)
               : std::to_string(static_cast<std::int64_t>(bits << spare) >> spare);
  }
  const double value = to_double(bits, type.widened);
  if (!std::isfinite(value) || std::trunc(value) != value) {
    refuse_keys(subject, shortest_text(value, type.widened));
  }
  return value == 0 ? "0" : fmt::format("{:.0f}", value);
}

/// NumPy pads a string with zeros.
std::string key_of_string(std::string_view bytes, bool wide, std::string_view subject) {
  const std::size_t used = bytes.find_last_not_of('\0') + 1;
  if (!wide) return std::string(bytes.substr(0, used));
  std::optional<std::string> text =
      transcode(bytes.substr(0, (used + 3) / 4 * 4), "UTF-32LE", "UTF-8");
  if (!text) refuse_keys(subject, "a string that is not Unicode");
  return std::move(*text);
}

}  // namespace

void cell_reader::window::fill(std::size_t bytes) {
  held_.erase(0, std::exchange(taken_, 0));
  // In steps, so that nothing is allocated for a length that the data does not bear out.
  while (held_.size() < bytes) {
    const std::size_t had = held_.size();
    held_.resize(had + (1 << 15));
    held_.resize(had + read_(std::span(held_).subspan(had)));
    if (held_.size() == had) throw error(label_ + ": a column has fewer rows than it should");
  }
}

void cell_reader::window::finish() const {
  char more = 0;
  if (taken_ != held_.size() || read_({&more, 1}) != 0) {
    throw error(label_ + ": a column has more rows than it should");
  }
}

cell_reader::cell_reader(const entry& e, const std::string& label)
    : data_(e.cells ? e.cells->open() : read_elements(e, label), label),
      is_text_(e.cells != nullptr),
      rows_left_(e.shape.empty() ? 1 : e.shape[0]),
      row_elements_(count_of(e) / std::max<std::uint64_t>(rows_left_, 1)) {
  if (is_text_) return;
  row_bytes_ = e.type != nullptr ? e.type->bytes_of(row_elements_)
                                 : e.compound->part->bytes_of(row_elements_ * e.compound->parts);
  if (e.nulls) nulls_.emplace(e.nulls->open(), label);
}

table_cell cell_reader::next() {
  const table_cell cell = take_row();
  if (--rows_left_ == 0) data_.finish();
  return cell;
}

table_cell cell_reader::take_row() {
  if (is_text_) {
    std::uint32_t mark = 0;
    std::memcpy(&mark, data_.take(sizeof mark).data(), sizeof mark);
    return mark == 0 ? std::nullopt : table_cell(data_.take(mark - 1));
  }
  const std::string_view bytes = data_.take(row_bytes_);
  if (!nulls_) return bytes;
  const std::string_view marks = nulls_->take(row_elements_);
  if (row_elements_ == 1) return marks[0] != 0 ? std::nullopt : table_cell(bytes);
  if (marks.find('\1') == npos) return bytes;
  return masked_.assign(bytes).append(marks);
}

std::function<std::optional<std::string>(std::string_view)> key_speller(const entry& e,
                                                                        const std::string& label) {
  const std::string subject = e.unnamed ? label : fmt::format("{}: {}", label, quote(e.name));
  if (e.shape.empty() || count_of(e) != e.shape[0]) {
    throw error(fmt::format("{} has the shape {}, but keys are one for each row", subject,
                            shape_text(e.shape)));
  }
  if (e.cells) return [](std::string_view text) { return std::string(text); };
  if (e.compound &&
      (e.compound->name.starts_with("str") || e.compound->name.starts_with("bytes"))) {
    return [subject, wide = e.compound->part->bits == 32](std::string_view bytes) {
      return key_of_string(bytes, wide, subject);
    };
  }
  if (e.type == nullptr) refuse_keys(subject, e.contents);
  if (!e.type->is_integer() && !e.type->is(e.type->widened)) refuse_keys(subject, e.type->name);
  return [subject, type = e.type, missing = stored_codes(e.missing, *e.type)](
             std::string_view bytes) -> std::optional<std::string> {
    if (std::uint8_t absent = 0; missing.find(bytes.data(), 1, &absent) != 0) return std::nullopt;
    return key_of_number(bytes, *type, subject);
  };
}

}  // namespace sumscope::io
