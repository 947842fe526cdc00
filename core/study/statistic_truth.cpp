#include "study/statistic_truth.hpp"

#include <limits>

#include "model/reference_products.hpp"
#include "sum/exact_products.hpp"

namespace sumscope::study {

exact_number true_result(values x, values with, operation op, statistic stat) {
  if (!stat) return true_result(x, op);
  long_accumulator products;
  exact_add_products(products, x, stat.is_dot() ? with : x);
  exact_number total = true_result(products);
  if (stat.is_dot()) return total;
  if (!total.finite || x.count <= stat.ddof) {
    return exact_number::of(std::numeric_limits<double>::quiet_NaN());
  }
  const rational variance = variance_of(*true_result(x).finite, *total.finite, x.count, stat.ddof);
  return {stat.is_std() ? square_root(variance) : variance};
}

}  // namespace sumscope::study
