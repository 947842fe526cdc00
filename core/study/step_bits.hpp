// One step of a trace, taken apart into its roundings and their bits.
#pragma once

#include "study/trace.hpp"

namespace sumscope::study {

/// One operation of the hardware. With no `right` it converts `left` to the accumulator's type.
struct rounding {
  std::string name;
  double left = 0;
  std::optional<double> right;
  double result = 0;
  /// Whether its error goes into the correction, and so is not the step's.
  bool is_compensated = false;
  /// The low bits of the last operand, where that is a product which no double holds.
  double rest = 0;

  /// The operands must be finite.
  rational exact() const {
    return rational::of(left) + rational::of(right.value_or(0)) + rational::of(rest);
  }
  /// The result less that. Both must be finite.
  rational error() const { return rational::of(result) - exact(); }
};

/// One for a plain step, four for one of Kahan's loop, and so on. None for a step that only drops
/// its correction.
std::vector<rounding> roundings_in(const trace_step& step, dtype accumulator);

/// Places are powers of two.
struct bit_places {
  int highest = 0;
  int lowest = 0;
};

/// Those of a value's significand in `type`, and any lower set bits of a term that is wider.
/// Nothing for a zero, or for what is not finite.
std::optional<bit_places> places_of(double value, dtype type);

/// The bits of |value| at these places, the highest first. It must have none above them.
std::vector<bool> bits_at(const rational& value, bit_places places);

/// What a rounding with a finite result did.
struct rounding_loss {
  int last_place = 0;      ///< that the type has at the exact sum
  bool swallowed = false;  ///< whether one operand left the other unchanged
  /// For a tie, the neighbour that lost it.
  std::optional<double> tied_with;
};

rounding_loss loss_in(const rounding& done, dtype accumulator);

/// In the shortest digits of `accumulator`, or of f64 for a term that it cannot hold.
std::string operand_text(double value, dtype accumulator);

}  // namespace sumscope::study
