#include "io/detect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/hdf5_superblock.hpp"
#include "io/text/cells.hpp"

namespace sumscope::io {
namespace {

using namespace std::string_view_literals;

struct foreign_format {
  std::string_view mark;  ///< the bytes at `offset`, or the end of a zip member's name
  std::string_view what;
  std::string_view advice;
  std::size_t offset = 0;
};

constexpr std::string_view save_arrays = "save its arrays with numpy.savez";
constexpr std::string_view export_csv = "export it as CSV";

constexpr foreign_format foreign_files[] = {
    {"\x1f\x8b\x08", "a gzip file", "pipe it in with `gzip -dc FILE | sumscope sum -`"},
    {"1AY&SY", "a bzip2 file", "pipe it in with `bzip2 -dc FILE | sumscope sum -`", 4},
    {"\xfd\x37zXZ", "an xz file", "pipe it in with `xz -dc FILE | sumscope sum -`"},
    {"\x28\xb5\x2f\xfd", "a Zstandard file", "pipe it in with `zstd -dc FILE | sumscope sum -`"},
    {"\x04\x22\x4d\x18", "an LZ4 file", "pipe it in with `lz4 -dc FILE | sumscope sum -`"},
    {"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "unpack it first"},
    {"ustar\0"sv, "a tar archive", "unpack it first", 257},
    {"ustar  \0"sv, "a tar archive", "unpack it first", 257},
    {"FEA1\0"sv, "a Feather file of version 1", "save it as version 2"},
    {"SQLite format 3\0"sv, "an SQLite database", export_csv},
    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old Excel or Office file", export_csv},
    {"\x0e\x03\x13\x01", "an HDF4 file", "convert it with h4toh5"},
    {"\xcd\xf3\0\x01"sv, "a file in NASA's Common Data Format", save_arrays},
    {"GRIB\0"sv, "a GRIB file", "convert it with grib_to_netcdf"},
    {"GRIB\xff\xff", "a GRIB file", "convert it with grib_to_netcdf"},
    {"SIMPLE  =  ", "a FITS file", save_arrays},
    {"MATLAB 5.0 MAT-file", "a MATLAB file", save_arrays},
    {"MATLAB 7.3 MAT-file", "a MATLAB file", save_arrays},
    {"GGUF\x02\0"sv, "a GGUF model", "use the model's safetensors files"},
    {"GGUF\x03\0"sv, "a GGUF model", "use the model's safetensors files"},
    {"version https://git-lfs", "a Git LFS pointer, not the data",
     "fetch that with `git lfs pull`"},
    {"<!DOCTYPE html", "a web page", "if it should be data, download it again"},
    {"<!doctype html", "a web page", "if it should be data, download it again"},
    {"%PDF-1", "a PDF document", "copy its numbers into a text file"},
    {"\x89PNG\r\n", "a PNG image", "save its pixels with numpy.save"},
};

constexpr foreign_format foreign_archives[] = {
    {"xl/workbook.xml", "an Excel workbook", export_csv},
    {"META-INF/manifest.xml", "an OpenDocument file", export_csv},
    {"/archive_format", "an exported PyTorch program", "save the state dict with torch.save"},
    {"/data.pkl", "a package of several pickles", "save the state dict with torch.save"},
    {"model.weights.h5", "a Keras model in a folder", "unpack it first"},
};

constexpr foreign_format compressed_joblib = {".joblib", "a compressed joblib file",
                                              "save it with pickle.dump"};

/// Formats that have no fixed first bytes.
constexpr foreign_format foreign_extensions[] = {
    {".pt", "a file that torch.save did not write", save_arrays},
    {".pth", "a file that torch.save did not write", save_arrays},
    compressed_joblib,
    {".msgpack", "a MessagePack file, such as Flax writes", save_arrays},
    {".pdiparams", "a PaddlePaddle inference model", "save the state dict with paddle.save"},
    {".data-00000-of-00001", "a TensorFlow checkpoint", save_arrays},
    {".ocdbt", "an Orbax checkpoint", save_arrays},
    {".tflite", "a LiteRT model", save_arrays},
    {".keras", "a file that is not the archive that Keras saves", "if it should be, copy it again"},
    {".mat", "a MATLAB file", save_arrays},
    {".grib", "a GRIB file", "convert it with grib_to_netcdf"},
    {".grb", "a GRIB file", "convert it with grib_to_netcdf"},
    {".onnx", "an ONNX model", save_arrays},
    {".pb", "a protocol buffer", save_arrays},
};

[[noreturn]] void refuse(std::string_view label, const foreign_format& found) {
  throw unread_format(fmt::format("{}: cannot read {}; {}", label, found.what, found.advice));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Zero bytes are set aside, so that text in UTF-16 still counts as text. No encoding is guessed:
/// the text reader refuses whatever is not UTF-8, and names --encoding.
struct byte_counts {
  std::size_t zeros = 0;
  std::size_t others = 0;
  std::size_t ascii = 0;
  std::size_t controls = 0;  ///< those that text has no use for
  std::size_t lines = 0;
  std::size_t lines_of_numbers = 0;  ///< those that end in a digit
  bool digit = false;
  bool separator = false;
  bool marked;

  explicit byte_counts(std::string_view head)
      : marked(head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff") ||
               head.starts_with("\0\0\xfe\xff"sv)) {
    char previous = 0;
    for (const char c : head) {
      ++(c == 0 ? zeros : others);
      if (c == 0) continue;
      const auto code = static_cast<unsigned char>(c);
      // Tab to carriage return, DOS's end of file, the escape of colour codes, and separators.
      const bool usual = (c >= '\t' && c <= '\r') || code >= 0x1a;
      controls += usual ? 0 : 1;
      ascii += usual && code < 0x7f ? 1 : 0;
      const bool line_end = c == '\r' || (c == '\n' && previous != '\r');
      lines += line_end ? 1 : 0;
      lines_of_numbers += line_end && is_digit(previous) ? 1 : 0;
      digit |= is_digit(c);
      separator |= c == ',' || c == ';' || c == ' ' || c == '\t';
      previous = c;
    }
  }

  /// The higher bar, for a file whose name says that it is no text.
  bool plainly_text() const {
    if (!digit || lines == 0) return digit && marked && controls == 0 && zeros != 0;
    return (marked && 8 * zeros >= others) ||
           (controls == 0 && (4 * ascii >= 3 * others || others >= 256)) ||
           (3 * zeros >= others && lines_of_numbers >= 2 && 2 * lines_of_numbers > lines);
  }
};

bool looks_like_text(std::string_view head) {
  const byte_counts bytes(head);
  if (bytes.plainly_text()) return true;
  // Random bytes are 8% controls. A stray one in real text is for the text reader to point at.
  if (100 * bytes.controls > bytes.others) return false;
  // Bytes that are not UTF-8 grow fourfold when escaped; text in a legacy code page has lines.
  if (bytes.zeros == 0) return bytes.lines != 0 || printable(head).size() <= 2 * head.size();
  // Raw 16-bit data can pass for text too: a run of f16 halves reads as "8888".
  return bytes.marked || (bytes.digit && 2 * bytes.ascii > bytes.others &&
                          (bytes.lines != 0 || bytes.separator || head.size() <= 4));
}

file_format detect(const file& source, const request& wanted) {
  if (wanted.path.ends_with(".weights.json") &&
      info_of(file_format::safetensors_index).has_signature(source.head))
    return file_format::keras_index;
  if (const auto format = format_by_magic(source.head)) return *format;
  refuse_foreign_file(source);
  // HDF5's signature may come after a block of the user's.
  if (find_hdf5_superblock(source.mapped ? source.mapped->bytes() : source.head))
    return file_format::hdf5;
  const byte_counts bytes(source.head);
  if (!wanted.encoding.empty() || (bytes.zeros >= bytes.others / 8 + 1 && bytes.plainly_text()))
    return file_format::text;
  const std::string name = text::lower_case(wanted.path);
  const std::string extension = std::filesystem::path(name).extension().string();
  const std::string_view word = std::string_view(extension).substr(extension.empty() ? 0 : 1);
  if (const auto format = format_by_ending(name)) {
    // joblib compresses with zlib, whose first byte is no opcode.
    if (format == file_format::pickle && source.head.starts_with('x'))
      refuse(source.label, compressed_joblib);
    return *format;
  }
  if (is_one_of(word, {"pt", "pth", "ckpt", "keras"}) && source.head.empty()) {
    throw error(source.label + ": the file is empty");
  }
  if (starts_like_pickle(source.head) && wanted.declared_type.empty()) return file_format::pickle;
  if (is_one_of(word, {"bin", "raw"}) || find_element_type(word) != nullptr) {
    return bytes.plainly_text() ? file_format::text : file_format::raw;
  }
  if (looks_like_text(source.head)) return file_format::text;
  for (const foreign_format& known : foreign_extensions) {
    if (extension == known.mark) refuse(source.label, known);
  }
  // --dtype alone does not say that data is raw: text takes it too.
  const bool maybe_text =
      source.is_pipe || wanted.path == "-" || is_one_of(word, {"csv", "tsv", "txt"});
  if (!maybe_text && !wanted.declared_type.empty()) return file_format::raw;
  throw unread_format(fmt::format(
      "{}: this is binary data, but in no format that sumscope reads; if it is raw values, use "
      "--format raw with their type, such as --dtype f32; if it is text, name its encoding with "
      "--encoding",
      source.label));
}

}  // namespace

void refuse_foreign_file(const file& source) {
  for (const foreign_format& known : foreign_files) {
    if (has_at(source.head, known.offset, known.mark)) refuse(source.label, known);
  }
}

void refuse_foreign_archive(const std::vector<std::string>& members, std::string_view label) {
  for (const foreign_format& known : foreign_archives) {
    for (const std::string& member : members) {
      if (member.ends_with(known.mark)) refuse(label, known);
    }
  }
}

file_format choose_format(const file& source, const request& wanted) {
  if (wanted.format.empty()) return detect(source, wanted);
  const auto named = std::ranges::find(all_formats(), wanted.format, &format_info::name);
  if (named == all_formats().end()) {
    throw error(fmt::format("--format {} is not a format; choose {}", quote(wanted.format),
                            format_names()));
  }
  const bool is_index = named->id == file_format::safetensors &&
                        format_by_magic(source.head) == file_format::safetensors_index;
  return is_index ? file_format::safetensors_index : named->id;
}

}  // namespace sumscope::io
