// Generated data as the bytes of a file.
#pragma once

#include <span>

#include "base/progress.hpp"
#include "io/generators/sequence.hpp"
#include "os/output_file.hpp"

namespace sumscope::io {

enum class output_format : std::uint8_t { npy, safetensors, raw, text, csv, tsv };

/// The format that `name` spells or, if that is empty, the one that the extension of `path` stands
/// for. No extension means text. Throws `error`.
output_format choose_output_format(std::string_view name, std::string_view path);

/// Whether a reader can tell the type from the file alone.
bool records_type(output_format format, dtype type);

/// What comes before the elements of a binary array. Nothing for the other formats.
std::string array_header(output_format format, std::span<const std::uint64_t> shape,
                         std::uint64_t count, dtype type);

/// Writes in bounded memory. Text has one value a line. CSV and TSV have a line for each row of an
/// array with several axes, under a header that numbers the columns.
void write_generated(const sequence& source, dtype type, output_format format,
                     const byte_sink& sink, progress& monitor = progress::none());

}  // namespace sumscope::io
