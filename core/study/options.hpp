// Options as text, which every front end reads through these functions.
//
// An option is named as the user spells it: `--round-to`, or `round_to` in Python. A value that it
// cannot take throws an `error` with that spelling.
#pragma once

#include "study/report.hpp"

namespace sumscope::study {

struct demands;
struct drift_question;

/// select, dtype, convert, format, missing, encoding, skip, delimiter, decimal, thousands, totals,
/// comment, header and no-header. The value of `header` is `yes`, `no`, or empty for yes.
void set_option(io::request& into, std::string_view option, std::string_view value);

/// strategy, op, ddof, with, with-select, axis, accumulate, round-to, at, backend and thorough.
void set_option(question& into, std::string_view option, std::string_view value);

/// same-across, max-ulp, max-error, target and code.
void set_option(demands& into, std::string_view option, std::string_view value);

/// strategy, at, against, accumulate, backend, data, images, labels, seed, steps, batch, hidden and
/// learning-rate.
void set_option(drift_question& into, std::string_view option, std::string_view value);

dtype read_type(std::string_view option, std::string_view value);

/// A finite number that is not negative.
double read_amount(std::string_view option, std::string_view value);

[[noreturn]] void refuse_value(std::string_view option, std::string_view allowed,
                               std::string_view value);

}  // namespace sumscope::study
