// The JSON forms, which docs/command-line.md defines. Their fields are a promise.
#pragma once

#include "os/output_file.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

/// The significant digits of an error.
inline constexpr int error_digits = 17;

/// What one study adds to the shape. Each is the text of a JSON object, whose members are taken.
struct json_extras {
  std::string report;
  std::function<std::string(std::size_t input)> input;
};

/// The shape that all the studies share. It is written piece by piece, since with an axis it can
/// be far larger than the data.
void write_json(const data_report& done, const byte_sink& sink, const json_extras& extras = {});

/// The members of the shape's `machine`, as plain text.
std::vector<std::pair<std::string, std::string>> machine_fields(const data_report& done);

}  // namespace sumscope::report
