// What one step of a trace did, in sentences.
#pragma once

#include <QString>

#include "study/step_bits.hpp"

namespace sumscope::gui {

QString roundingSentences(const study::rounding& done, dtype accumulator);

/// About the whole of a step that has a correction, or nothing.
QString compensationSentence(const trace_step& step, double error, dtype accumulator);

/// What a strategy's steps add, and what they leave out, for an operation other than a sum.
QString termsSentence(const operation& op, const strategy& how);

/// How a term that was probably typed in few digits is stored, or nothing.
QString storageSentence(const QString& name, double value, dtype storage);

}  // namespace sumscope::gui
