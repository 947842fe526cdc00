#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sumscope::io {

/// Whether `name` fits a pattern with the wildcards `*` and `?`.
bool name_matches(std::string_view pattern, std::string_view name);

/// The positions of an exact name or, failing that, of the names that fit it as a pattern.
std::vector<std::size_t> find_names(const std::vector<std::string>& names,
                                    std::string_view pattern);

/// For a pattern that matches none: "it has 'a' and 'b'", or "the nearest of its 90 are ...".
std::string nearest_names(const std::vector<std::string>& names, std::string_view pattern);

[[noreturn]] void fail_to_select(const std::vector<std::string>& names, std::string_view pattern,
                                 std::string_view noun, std::string_view path);

/// The positions in `names` that --select picks, in the order asked for and without repeats. A
/// pattern is an exact name or, failing that, a wildcard with `*` and `?`. One that matches nothing
/// throws `error` with the nearest names; `noun` is "tensor" or "column".
std::vector<std::size_t> select_names(const std::vector<std::string>& names,
                                      const std::vector<std::string>& patterns,
                                      std::string_view noun, std::string_view path);

}  // namespace sumscope::io
