// Keys that are an array, or an input of their own.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// If `e` comes from a pipe, that is first spooled, so that it can be read again.
row_keys keys_of_entry(const entry& e, const std::string& label, progress& monitor);

struct key_input {
  row_keys keys;
  bool lines = false;  ///< whether they are lines of text, of which the first may be a header
  std::uint64_t blank_at_end = 0;  ///< lines after those, which may be rows with no key
};

/// `path` holds one array or column. `encoding` applies if it is text.
key_input read_key_input(const std::string& path, const std::string& encoding, progress& monitor);

/// Makes the first line the name of the keys if it is a header: a word that does not recur, above
/// integers or above one key for each of `rows`. Blank lines at the end are rows if keys are
/// lacking. `rows` may be off by `doubtful`. Returns a note where it had to choose, and throws
/// where it cannot.
std::optional<std::string> settle_lines(key_input& lines, std::uint64_t rows,
                                        std::uint64_t doubtful, progress& monitor);

}  // namespace sumscope::io
