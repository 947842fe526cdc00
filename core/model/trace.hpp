// An order's additions, reported one by one. Their errors add up to the error of the accumulator.
#pragma once

#include <cstdint>
#include <optional>

#include "number/compensation.hpp"

namespace sumscope {

/// A term or a partial sum. It stands for sum + correction.
struct traced {
  static constexpr std::int64_t no_node = -1;

  /// Term i is node i, and step k is node count + k. The zero that an order starts from has none.
  std::int64_t node = no_node;
  /// The greatest index among the terms below it.
  std::uint64_t last_term = 0;
  double sum = -0.0;
  /// What a compensated order carries beside the sum, or the low bits of a product of doubles.
  double correction = 0;
  /// Of the step that made it. Two compensated sums are joined as in Neumaier's.
  std::optional<compensation> method = {};
};

/// An addition. Where `right` has no node it changes one value: it rounds a term to a narrower
/// accumulator, flushes a subnormal, or applies or drops a correction.
struct trace_step {
  traced left;
  traced right;
  traced result;
};

class trace_sink {
 public:
  virtual ~trace_sink() = default;
  virtual void record(const trace_step& step) = 0;
};

}  // namespace sumscope
