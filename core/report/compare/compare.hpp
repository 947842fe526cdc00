// Fingerprints and comparisons, for people and for programs. docs/comparing-runs.md defines the
// JSON.
#pragma once

#include "compare/fingerprint.hpp"
#include "compare/repeat.hpp"
#include "os/output_file.hpp"
#include "report/document.hpp"

namespace sumscope::report {

document fingerprint_document(const compare::fingerprint_report& done);
/// With `all`, no tensor or step is left out.
document diff_document(const compare::diff_report& done, bool all);
document repeat_document(const compare::repeat_report& done);

/// A sentence may say what a gap is like, but never what caused it.
struct verdict_words {
  std::string headline;
  std::vector<std::string> evidence;
  std::vector<std::string> try_next;
};

/// `threads_varied` leaves out the advice to vary them.
verdict_words put_in_words(const compare::diff_report& done, bool threads_varied = false);
verdict_words put_in_words(const compare::repeat_report& done);

// Cells of the table of tensors. All are safe to print, and empty where there is no such figure.

/// Never empty.
std::string tensor_label(const std::string& name);
/// Never 0% or 100% unless it is exactly that.
std::string share_text(const compare::gap& apart);
std::string max_ulps_text(const compare::gap& apart);
std::string relative_text(const compare::gap& apart);
/// The first difference, or how the tensor's form changed.
std::string remark_on(const compare::tensor_diff& t);

void write_fingerprint_json(const compare::fingerprint_report& done, const byte_sink& sink);
void write_diff_json(const compare::diff_report& done, const byte_sink& sink);
void write_repeat_json(const compare::repeat_report& done, const byte_sink& sink);

}  // namespace sumscope::report
