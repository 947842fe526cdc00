// Telling formats apart: by content first, and by extension where the content leaves it open.
#pragma once

#include "base/error.hpp"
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
  raw,
  text
};

/// For a file that may well be sound, in a form that sumscope does not read.
class unread_format : public error {
 public:
  using error::error;
};

std::optional<file_format> format_by_magic(std::string_view head);

/// Before protocol 4 a pickle's signature is only two bytes, which raw data can have by chance.
bool starts_like_pickle(std::string_view head);

/// The format that --format names, or else the one detected. Throws `error` if there is none.
file_format choose_format(const file& source, const request& wanted);

/// Each throws `unread_format`, with advice, if it recognises a format that sumscope does not read.
void refuse_foreign_file(const file& source);
void refuse_foreign_archive(const std::vector<std::string>& members, std::string_view label);

}  // namespace sumscope::io
