#include "study/statistic_truth.hpp"

#include <limits>

#include "model/reference_products.hpp"
#include "sum/exact.hpp"
#include "sum/exact_products.hpp"

namespace sumscope::study {

exact_number true_result(values x, values with, operation op, statistic stat) {
  if (!stat) return true_result(x, op);
  long_accumulator sum;
  if (!stat.is_dot()) exact_add(sum, x);
  long_accumulator products;
  exact_add_products(products, x, stat.is_dot() ? with : x);
  return true_result(sum, products, op, stat);
}

exact_number true_result(const long_accumulator& sum, const long_accumulator& products,
                         operation op, statistic stat) {
  if (!stat) return true_result(sum, op);
  exact_number total = true_result(products);
  if (stat.is_dot()) return total;
  if (!total.finite || sum.count() <= stat.ddof) {
    return exact_number::of(std::numeric_limits<double>::quiet_NaN());
  }
  const rational variance =
      variance_of(*true_result(sum).finite, *total.finite, sum.count(), stat.ddof);
  return {stat.is_std() ? square_root(variance) : variance};
}

}  // namespace sumscope::study
