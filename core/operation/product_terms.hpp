// A matrix product as the dot products that its entries are.
#pragma once

#include <optional>

#include "sum/matrix/product.hpp"

namespace sumscope {

/// Which entries of a matrix product a result has.
struct product_entries {
  std::vector<std::uint64_t> shape;  ///< of the whole product
  std::uint64_t length = 0;          ///< of an entry's terms, with the bias as the first
  /// Their numbers in C order, rising, where a study takes only some.
  std::optional<std::vector<std::uint64_t>> studied = {};

  std::uint64_t total() const;
  std::uint64_t count() const { return studied ? studied->size() : total(); }
  std::uint64_t entry(std::uint64_t slice) const { return studied ? (*studied)[slice] : slice; }
};

class product_terms {
 public:
  /// All have one type, and `bias` is optional. Throws `error` if the shapes do not fit.
  product_terms(strided_array a, strided_array b, strided_array bias);

  product_entries entries;

  const strided_array& a() const { return a_; }
  const strided_array& b() const { return b_; }

  /// The products that write a packed array of `type` at `out`.
  product_batch into(void* out, dtype type) const;

  /// Writes an entry's two vectors of factors. That of the bias is 1.
  void copy_factors(std::uint64_t entry, void* x, void* with) const;

 private:
  strided_array a_;
  strided_array b_;
  strided_array bias_;
  product_batch batch_;
};

}  // namespace sumscope
