#include "operation/product_terms.hpp"

#include <stdexcept>

#include "base/error.hpp"

namespace sumscope {
namespace {

product_batch checked_batch(const strided_array& a, const strided_array& b,
                            const strided_array& bias) try {
  product_batch batch(a, b, bias, {});
  double count = 1;
  for (const std::size_t size : batch.shape()) count *= static_cast<double>(size);
  if (count > 0x1p56) throw error("this matrix product has more entries than any memory holds");
  return batch;
} catch (const std::invalid_argument& misfit) {
  throw error(misfit.what());
}

}  // namespace

std::uint64_t product_entries::total() const {
  std::uint64_t all = 1;
  for (const std::uint64_t size : shape) all *= size;
  return all;
}

product_terms::product_terms(strided_array a, strided_array b, strided_array bias)
    : a_(std::move(a)),
      b_(std::move(b)),
      bias_(std::move(bias)),
      batch_(checked_batch(a_, b_, bias_)) {
  entries.shape.assign(batch_.shape().begin(), batch_.shape().end());
  entries.length = a_.shape.back() + (bias_.data != nullptr ? 1 : 0);
}

product_batch product_terms::into(void* out, dtype type) const {
  return {a_, b_, bias_, {out, type, batch_.shape()}};
}

void product_terms::copy_factors(std::uint64_t entry, void* x, void* with) const {
  const matrix_product first = batch_[0];
  const std::uint64_t size = first.rows * first.columns;
  const matrix_product p =
      batch_[entry / size].part(entry % size / first.columns, entry % first.columns, 1, 1);
  with_type(a_.type, [&]<class T>(T) {
    T* left = static_cast<T*>(x);
    T* right = static_cast<T*>(with);
    if (p.bias.data != nullptr) {
      p.bias.copy_row(1, left++);
      *right++ = convert<T>(1.0);
    }
    p.a.copy_row(p.depth, left);
    p.b.transposed().copy_row(p.depth, right);
  });
}

}  // namespace sumscope
