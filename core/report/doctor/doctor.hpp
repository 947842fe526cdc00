// This machine and the checks of its kernels.
#pragma once

#include "doctor/card_check.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

document checks_document(const std::vector<doctor::kernel_check>& checks,
                         const std::optional<doctor::card_report>& gpu);
std::string checks_json(const std::vector<doctor::kernel_check>& checks,
                        const std::optional<doctor::card_report>& gpu);

}  // namespace sumscope::report
