#include "io/input.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/quantised.hpp"
#include "io/converter.hpp"
#include "io/detect.hpp"
#include "io/generators/generated_input.hpp"
#include "io/keyed_input.hpp"
#include "io/names.hpp"

namespace sumscope::io {
namespace {

/// Ignoring --skip 16 on raw data, say, would sum the very bytes that the user meant to leave out.
void refuse_text_options(const request& wanted, std::string_view label) {
  const char* given = wanted.skip != 0            ? "--skip"
                      : !wanted.delimiter.empty() ? "--delimiter"
                      : !wanted.decimal.empty()   ? "--decimal"
                      : !wanted.thousands.empty() ? "--thousands"
                      : !wanted.encoding.empty()  ? "--encoding"
                      : !wanted.totals.empty()    ? "--totals"
                      : !wanted.comment.empty()   ? "--comment"
                      : wanted.header             ? (*wanted.header ? "--header" : "--no-header")
                                                  : nullptr;
  if (given != nullptr) throw error(fmt::format("{}: {} applies only to text", label, given));
}

/// The declared type of text or generated data, which can only be one of the four that are summed.
std::optional<dtype> declared_float(const request& wanted, std::string_view subject) {
  const element_type* type = parse_declared_type(wanted.declared_type);
  if (type == nullptr) return std::nullopt;
  if (type->is(type->widened)) return type->widened;
  throw error(fmt::format("{} takes --dtype f16, bf16, f32 or f64; {} is for --format raw", subject,
                          type->name));
}

}  // namespace

std::variant<catalogue, std::unique_ptr<input>> open_any(request wanted, progress& monitor) {
  if (wanted.path.starts_with("gen:")) {
    refuse_text_options(wanted, printable(wanted.path));
    if (!wanted.format.empty()) throw error("--format does not apply to a generator");
    const dtype type = declared_float(wanted, "a generator").value_or(dtype::f32);
    return skip_missing(open_generator(wanted, type, monitor), wanted, monitor);
  }
  std::error_code ignored;
  if (wanted.path != "-" && std::filesystem::is_directory(wanted.path, ignored)) {
    wanted.path = model_file_in(wanted.path);
  }
  return open_any(open_file(wanted.path, monitor), wanted, monitor);
}

std::variant<catalogue, std::unique_ptr<input>> open_any(const file& source, const request& wanted,
                                                         progress& monitor) {
  const file_format format = choose_format(source, wanted);
  if (format == file_format::text) {
    declared_float(wanted, source.label + ": text");
    const auto size = source.mapped ? std::optional(source.mapped->size()) : std::nullopt;
    return open_text(source.read, size, wanted, monitor);
  }
  refuse_text_options(wanted, source.label);
  catalogue found = info_of(format).read(source, wanted, monitor);
  if (wanted.declared_type.empty()) refuse_scaled_codes(found.entries);
  return found;
}

std::unique_ptr<input> open(const request& wanted, progress& monitor) {
  request asked = wanted;
  asked.keep_gaps = wanted.keep_gaps || !wanted.by.empty();
  auto opened = open_any(asked, monitor);
  auto* found = std::get_if<catalogue>(&opened);
  std::unique_ptr<input> source =
      found != nullptr
          ? with_keys(std::move(*found), asked, monitor)
          : with_keys(std::move(std::get<std::unique_ptr<input>>(opened)), asked, monitor);
  if (!wanted.convert) return source;
  return convert_input(std::move(source), *wanted.convert, monitor);
}

std::vector<std::string> array_names(const request& wanted, progress& monitor) {
  auto opened = open_any(wanted, monitor);
  auto* found = std::get_if<catalogue>(&opened);
  if (found == nullptr) return {};
  std::vector<std::string> names;
  for (entry& e : found->entries) {
    if (!e.auxiliary && (e.meaning ? *e.meaning : e).is_numeric())
      names.push_back(std::move(e.name));
  }
  return names;
}

}  // namespace sumscope::io
