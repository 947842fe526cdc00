// What there is to choose from.
#pragma once

#include "report/facts.hpp"

namespace sumscope::report {

document catalogue_document();
std::string catalogue_json();

}  // namespace sumscope::report
