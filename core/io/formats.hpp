// The table of file formats.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/file.hpp"

namespace sumscope::io {

enum class file_format : std::uint8_t {
  npy,
  zip,
  safetensors,
  safetensors_index,
  legacy_pytorch,
  pickle,
  distributed_checkpoint,
  hdf5,
  keras_index,
  classic_netcdf,
  arrow,
  raw,
  text
};

struct format_info {
  file_format id;
  std::string_view name = {};  ///< by which the user can choose it, if at all
  /// Of the names of files, in lower case, that are taken for it even with no signature.
  std::string_view endings = {};
  bool (*has_signature)(std::string_view head) = nullptr;
  /// Null for text, which is read as it arrives.
  catalogue (*read)(const file& source, const request& wanted, progress& monitor) = nullptr;
};

/// In the order in which signatures are tried.
std::span<const format_info> all_formats();
const format_info& info_of(file_format id);

/// `npy, npz, safetensors, text or raw`.
std::string format_names();

std::optional<file_format> format_by_magic(std::string_view head);
std::optional<file_format> format_by_ending(std::string_view lower_case_path);

inline bool has_at(std::string_view head, std::size_t offset, std::string_view mark) {
  return offset <= head.size() && head.substr(offset).starts_with(mark);
}

/// Before protocol 4 a pickle's signature is only two bytes, which raw data can have by chance.
bool starts_like_pickle(std::string_view head);

}  // namespace sumscope::io
