// Telling formats apart: by content first, and by extension where the content leaves it open.
#pragma once

#include "base/error.hpp"
#include "io/formats.hpp"

namespace sumscope::io {

/// For a file that may well be sound, in a form that sumscope does not read.
class unread_format : public error {
 public:
  using error::error;
};

/// The format that --format names, or else the one detected. Throws `error` if there is none.
file_format choose_format(const file& source, const request& wanted);

/// Each throws `unread_format`, with advice, if it recognises a format that sumscope does not read.
void refuse_foreign_file(const file& source);
void refuse_foreign_archive(const std::vector<std::string>& members, std::string_view label);

}  // namespace sumscope::io
