#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sumscope::io {

/// Whether `name` fits a pattern with the wildcards `*` and `?`.
bool name_matches(std::string_view pattern, std::string_view name);

/// The positions in `names` that --select picks, in the order asked for and without repeats. A
/// pattern is an exact name or, failing that, a wildcard with `*` and `?`. One that matches nothing
/// throws `error` with the nearest names; `noun` is "tensor" or "column".
std::vector<std::size_t> select_names(const std::vector<std::string>& names,
                                      const std::vector<std::string>& patterns,
                                      std::string_view noun, std::string_view path);

}  // namespace sumscope::io
