#include "io/generators/write.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <utility>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/number_text.hpp"

namespace sumscope::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the binary formats are little-endian");

using enum output_format;

constexpr std::pair<std::string_view, output_format> output_names[] = {
    {"npy", npy},   {"safetensors", safetensors},
    {"raw", raw},   {"bin", raw},
    {"text", text}, {"txt", text},
    {"csv", csv},   {"tsv", tsv}};

// The length of `header`, in `width` bytes, and then the header, padded so that the data is
// aligned.
std::string framed(std::string_view magic, std::size_t width, std::string header, char last) {
  constexpr std::size_t alignment = 64;
  header.append(alignment - 1 - (magic.size() + width + header.size()) % alignment, ' ');
  header += last;
  std::string bytes(magic);
  for (std::size_t i = 0; i < width; ++i) bytes += static_cast<char>(header.size() >> (8 * i));
  return bytes + header;
}

std::string npy_header(std::span<const std::uint64_t> shape, dtype type) {
  // NumPy has no bfloat16. This is how ml_dtypes saves it.
  constexpr std::string_view descriptions[] = {"<f2", "<V2", "<f4", "<f8"};
  return framed({"\x93NUMPY\x01\x00", 8}, 2,
                fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                            descriptions[static_cast<int>(type)], fmt::join(shape, ", "),
                            shape.size() == 1 ? "," : ""),
                '\n');
}

std::string safetensors_header(std::span<const std::uint64_t> shape, std::uint64_t count,
                               dtype type) {
  constexpr std::string_view names[] = {"F16", "BF16", "F32", "F64"};
  return framed(
      "", 8,
      fmt::format(R"({{"values":{{"dtype":"{}","shape":[{}],"data_offsets":[0,{}]}}}})",
                  names[static_cast<int>(type)], fmt::join(shape, ","), count * size_of(type)),
      ' ');
}

}  // namespace

output_format choose_output_format(std::string_view name, std::string_view path) {
  std::string extension = std::filesystem::path(path).extension().string();
  if (name.empty() && extension.empty()) return text;
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  for (const auto& [spelling, format] : output_names) {
    if (spelling == (name.empty() ? std::string_view(extension).substr(1) : name)) return format;
  }
  throw error(fmt::format("{}: the formats are npy, safetensors, raw, text, csv and tsv",
                          name.empty() ? "cannot write " + quote(extension) + " files"
                                       : "unknown format " + quote(name)));
}

bool records_type(output_format format, dtype type) {
  return format == safetensors || (format == npy && type != dtype::bf16);
}

std::string array_header(output_format format, std::span<const std::uint64_t> shape,
                         std::uint64_t count, dtype type) {
  if (format == npy) return npy_header(shape, type);
  return format == safetensors ? safetensors_header(shape, count, type) : "";
}

void write_generated(const sequence& source, dtype type, output_format format,
                     const byte_sink& sink, progress& monitor) {
  const bool table = format == csv || format == tsv;
  const bool binary = !table && format != text;
  const char separator = format == csv ? ',' : '\t';
  const std::uint64_t columns = table && source.shape().size() > 1 ? source.shape().back() : 1;
  sink(array_header(format, source.shape(), source.count(), type));

  const std::uint64_t piece = std::uint64_t{1} << (binary ? 20 : 16);
  std::string lines;
  // Without a header, the row `1,5` could also be one and a half.
  for (std::uint64_t i = 0; columns > 1 && i < columns; ++i) {
    lines += fmt::format("c{}{}", i, i + 1 == columns ? '\n' : separator);
    if (i + 1 == columns || lines.size() > piece) sink(std::exchange(lines, {}));
  }

  array_buffer buffer(type, std::min(piece, source.count()));
  for (std::uint64_t first = 0; first < source.count(); first += piece) {
    monitor.report("generating", static_cast<double>(first) / static_cast<double>(source.count()));
    const values x = buffer.view().part(0, std::min(piece, source.count() - first));
    source.fill(first, x.count, buffer.data());
    if (binary) {
      sink({static_cast<const char*>(x.data), x.bytes()});
      continue;
    }
    lines.clear();
    for (std::uint64_t i = 0; i < x.count; ++i) {
      lines += shortest_text(x[i], type);
      lines += (first + i + 1) % columns == 0 ? '\n' : separator;
    }
    sink(lines);
  }
}

}  // namespace sumscope::io
