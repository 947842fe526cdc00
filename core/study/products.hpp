// Matrix products in the studies, which take each entry as a slice of a dot product.
#pragma once

#include "study/operands.hpp"

namespace sumscope::study {

/// The operands of a·b + bias, which have one type, with no entry laid out yet. `bias` may have no
/// data. Throws `error` for shapes that do not fit, and for values that are missing or that f64
/// cannot hold.
operands product_operands(io::array a, io::array b, io::array bias, const question& asked);

/// What `sum` gives for them.
result compute_product(const plan& p, const operands& of, progress& monitor);

/// The entries that a study takes: all of a small product. Otherwise some that are spread evenly,
/// and those in which `fused` and `exact` err most.
std::optional<std::vector<std::uint64_t>> entries_to_study(const operands& of,
                                                           const question& asked,
                                                           progress& monitor);

/// Makes a slice of each of these entries, or of all.
void lay_out_entries(operands& of, std::optional<std::vector<std::uint64_t>> studied);

}  // namespace sumscope::study
