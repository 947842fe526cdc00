// The JSON forms, which docs/command-line.md defines. Their fields are a promise.
#pragma once

#include "study/machine.hpp"
#include "study/output_file.hpp"
#include "study/report.hpp"

namespace sumscope::study {

/// The shape that all the studies share. It is written piece by piece, since with an axis it can
/// be far larger than the data.
void write_json(const report& done, const byte_sink& sink);

/// The strategies, conditions, generators and types.
std::string catalogue_json();

std::string checks_json(const std::vector<kernel_check>& checks);

}  // namespace sumscope::study
