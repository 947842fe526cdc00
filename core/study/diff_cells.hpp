// The cells of a table of tensors that differ, as every front end writes them. All are safe to
// print, and empty where the figure does not exist.
#pragma once

#include "study/diff.hpp"

namespace sumscope::study {

/// Never empty.
std::string tensor_label(const std::string& name);

/// Never 0% or 100% unless it is exactly that.
std::string share_text(const gap& apart);
std::string ulps_text(const gap& apart);
std::string relative_text(const gap& apart);

/// The first difference, or how the tensor's form changed.
std::string remark_on(const tensor_diff& t);

}  // namespace sumscope::study
