#pragma once

#include "study/fingerprint.hpp"

namespace sumscope::cli {

/// The digest, and a line for each tensor.
std::string fingerprint_text(const study::fingerprint_report& done);

}  // namespace sumscope::cli
