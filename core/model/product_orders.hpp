// How the kernels of dot and matrix products order and round their terms. Unlike a sum's orders,
// these see both factors.
#pragma once

#include <optional>

#include "model/model.hpp"

namespace sumscope {

/// How an f32 loses the 13 bits that TF32 lacks.
enum class tf32_rounding : std::uint8_t { away, even, zero };

double to_tf32(double factor, tf32_rounding how);

/// The terms are cut into consecutive parts. A part deals its terms round robin to lanes, chains
/// each lane, and folds the lanes by halves. The parts are then stored and joined. With all its
/// defaults, it is `fused`.
struct product_order {
  arithmetic types;
  std::optional<tf32_rounding> tf32 = {};
  /// Whether a part is the true sum of its products, rounded once, in place of lanes.
  bool exact_parts = false;
  std::uint64_t lanes = 1;  ///< a power of two
  bool fuses = true;        ///< otherwise each product is rounded before it is added
  std::uint64_t parts = 1;
  std::uint64_t part_length = 0;  ///< if not 0, it sets the number of parts
  dtype store = types.accumulate;
  dtype join = store;
  /// Set if the parts are joined as they arrive: which outcome of that race.
  std::optional<std::uint64_t> run = {};
  /// Whether the first term is a bias, and the start of the joining rather than of a part.
  bool joins_onto_bias = false;

  double result(values x, values y) const;

  /// As `model::trace`, where a term is a true product. Absent unless every rounding is to the
  /// accumulator's type, which holds the factors, and two doubles hold each product.
  std::optional<traced> trace(values x, values y, trace_sink& sink) const;

  /// As `model::bound`. Absent where the accumulator does not hold the factors.
  std::optional<double> bound(values x, values y, double value) const;

  /// Whether it keeps some number in fewer bits than the accumulator has.
  bool narrows(dtype storage) const {
    return (tf32 && size_of(storage) != 2) || !holds(store, types.accumulate) ||
           !holds(join, types.accumulate);
  }
};

}  // namespace sumscope
