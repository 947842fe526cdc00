// Every limit on input. Each lies above anything real, and docs/input.md states them all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace sumscope::io {

struct limit {
  std::uint64_t most;
  std::string_view words;

  std::string excess() const { return "over the limit of " + std::string(words); }

  /// Throws `error`, starting with `context`.
  void check(std::uint64_t found, std::string_view context) const {
    if (found > most) throw error(std::string(context) + ": " + excess());
  }
};

/// A limit on what a file can multiply, which therefore grows with the file.
struct growing_limit {
  std::uint64_t base;
  std::uint64_t per_byte;
  std::string_view words;

  constexpr limit for_size(std::uint64_t bytes) const { return {base + per_byte * bytes, words}; }
};

namespace limits {

inline constexpr std::uint64_t mebibyte = 1 << 20;
inline constexpr std::uint64_t gibibyte = 1 << 30;

/// A mixture of experts has a few hundred thousand tensors, and its optimiser triples that.
inline constexpr limit arrays{2'000'000, "2,000,000 arrays in a file"};
/// NumPy's own.
inline constexpr limit dimensions{64, "64 dimensions"};
/// Deflate reaches 1,032 to 1, so only a zero stride, a tensor under many names, or a dataset that
/// was never written can pass this.
inline constexpr growing_limit expanded_size{
    64 * gibibyte, 2048, "64 GiB plus 2,048 times the file's size for its values"};
/// Uncompressed, a pickle takes at most half of this to hold, which leaves half for its names.
inline constexpr growing_limit listing{256 * mebibyte, 128,
                                       "256 MiB plus 128 times its size for listing what it holds"};

/// Room for a structured type of 200,000 fields. NumPy itself stops at 10,000 bytes by default.
inline constexpr limit npy_header{4 * mebibyte, "4 MiB for a .npy header"};
/// Every field below repeats its parents' names, which would multiply a header's size.
inline constexpr limit field_name{1024, "1,024 bytes for a field's name"};
inline constexpr limit header_depth{32, "32 levels of nesting"};

/// The safetensors library's own.
inline constexpr limit safetensors_header{100'000'000,
                                          "100,000,000 bytes for a safetensors header or index"};
/// A header of that size that lists tensors has at most 12,000,000.
inline constexpr limit safetensors_values{16'000'000,
                                          "16,000,000 values in a safetensors header or index"};
inline constexpr limit json_keys{arrays.most, "2,000,000 keys in a JSON object"};
/// A sweep of the most rows writes some hundreds of MB.
inline constexpr limit document{2 * gibibyte, "2 GiB for results, a tree or a set-up"};

/// A tensor takes about 35, and a number in a list one.
inline constexpr limit pickle_opcodes{50'000'000, "50,000,000 opcodes in a pickle"};
/// Python's own recursion limit stops pickle at about a third of this.
inline constexpr limit pickle_depth{1000, "1,000 levels of nesting"};
inline constexpr limit pickle_name{4096, "4,096 bytes for the name of a class or a storage"};

inline constexpr limit hdf5_links{10'000'000, "10,000,000 links in an HDF5 file"};
inline constexpr limit hdf5_depth{256, "256 levels of groups"};
/// For one step of the helper: an object, an attribute or a slab. In microseconds, by the bytes
/// that it unpacks.
inline constexpr growing_limit hdf5_time{
    10'000'000, 1, "10 s of CPU time plus 1 s for each MB for one step of the HDF5 library"};
/// By the bytes that a step must hold. Undoing a filter takes a second copy, in a buffer that
/// grows.
inline constexpr growing_limit hdf5_memory{2 * gibibyte, 4,
                                           "2 GiB plus 4 times a step's data for the HDF5 library"};
/// Each takes a pass over the data.
inline constexpr limit netcdf_codes{256, "256 missing values for a variable"};

inline constexpr limit text_row{16 * mebibyte, "16 MiB for a cell or a row of a table"};
inline constexpr limit text_columns{1 << 20, "1,048,576 columns"};
inline constexpr limit list_item{1 << 16, "64 KiB for an item of a list"};

inline constexpr limit keys{UINT32_MAX, "4,294,967,295 distinct keys"};
inline constexpr limit key_size{text_row.most, "16 MiB for a key"};

/// drift holds its images in memory, twice.
inline constexpr limit image_values{std::uint64_t{1} << 32, "2^32 values in a file of images"};

}  // namespace limits

/// What is left of `limits::listing`. Work that a reference or compression can repeat is paid for
/// from it, in bytes kept or scanned, before it is done again.
class allowance {
 public:
  allowance(std::string label, std::uint64_t file_size)
      : label_(std::move(label)), file_size_(file_size) {}

  const std::string& label() const { return label_; }

  /// Says that only so many bytes of the file, with those of earlier calls, describe it, and the
  /// rest are values.
  void narrow_to(std::uint64_t bytes) { counted_ = std::min(describing_ += bytes, file_size_); }

  /// Throws `error` once it is used up.
  void spend(std::uint64_t bytes) {
    spent_ += bytes;
    limits::listing.for_size(counted_).check(spent_, label_);
  }

 private:
  std::string label_;
  std::uint64_t file_size_;
  std::uint64_t counted_ = file_size_;
  std::uint64_t describing_ = 0;
  std::uint64_t spent_ = 0;
};

}  // namespace sumscope::io
