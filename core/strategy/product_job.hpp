// Plans for dot and matrix products.
#pragma once

#include "base/progress.hpp"
#include "operation/product_terms.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

/// Whether it keeps a factor or a partial sum in fewer bits than its accumulator has.
bool narrows(const plan& p);

/// The variants of the strategies for products that suit `op` on such data, in the order of the
/// table. With `others`, the rest that are worth trying in a search.
std::vector<strategy> product_variants(const operation& op, dtype storage, bool others = false);

/// `strategy::all`, with those variants before the reproducible sums.
std::vector<strategy> strategies_for(const operation& op, dtype storage);

/// The dot product of each slice, for a strategy with `products`.
void multiply_slices(const plan& p, const slices& x, values with, double* results);

/// Writes every entry, as a packed array of the plan's result type.
void multiply(const plan& p, const product_terms& of, void* out,
              progress& monitor = progress::none());

}  // namespace sumscope
