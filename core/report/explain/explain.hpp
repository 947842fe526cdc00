// Explanations for people and for programs.
#pragma once

#include "os/output_file.hpp"
#include "report/facts.hpp"
#include "study/explain.hpp"

namespace sumscope::report {

/// The inputs, and each explanation with its matches.
document explain_document(const explain_report& done);

struct explanation_words {
  std::string headline;
  std::vector<finding> findings;
};

explanation_words put_in_words(const explanation& e, const explain_report& done);
explanation_words output_words(const explanation& e, const input_report& input);
finding slip_finding(const slip& s, const value_reading& r, const input_report& input);
/// `a plain loop in f32`. There must be a cause.
std::string cause_title(const explanation& e);
/// A match's settings, and any types that are not its own: `threads=4, 6`, `any threads`.
std::string settings_text(const order_match& m);

inline constexpr const char* tf32_advice =
    "NVIDIA's tensor cores do that to f32 where it is allowed, as by PyTorch's allow_tf32.";
inline constexpr const char* one_pass_advice =
    "The mean is large beside the spread, so E[x^2] - E[x]^2 cancels, and can err this much. "
    "Subtract the mean before squaring, or use Welford's method.";

void write_explain_json(const explain_report& done, const byte_sink& sink);

}  // namespace sumscope::report
