// JSON from a file, within the limits: a safetensors header, an index, results, a tree or a set-up.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "io/file.hpp"
#include "io/limits.hpp"

namespace sumscope::io {

/// Every byte of a file that is read whole. Throws `error` beyond `limits::document`.
region read_document(const file& source);

enum class repeated_keys : std::uint8_t { refused, last_counts };

/// Throws `error`, starting with `context`.
nlohmann::json parse_json(std::string_view text, std::string_view context, repeated_keys repeats,
                          limit max_values = limits::document);

}  // namespace sumscope::io
