// A drift study for people and for programs.
#pragma once

#include "drift/drift.hpp"
#include "report/document.hpp"

namespace sumscope::report {

document drift_document(const drift::drift_report& done);

/// The data, the network and the three runs, a line each.
std::vector<std::string> drift_setup(const drift::drift_report& done);
/// For a training that has ended. The verdict comes first.
std::vector<finding> drift_findings(const drift::drift_report& done);

/// docs/drift.md defines the fields.
void write_drift_json(const drift::drift_report& done, const byte_sink& sink);

}  // namespace sumscope::report
