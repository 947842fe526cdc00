// Matrix products, over types that are known only at run time.
#pragma once

#include <algorithm>
#include <vector>

#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// An array with any strides, which count elements. It owns no elements, and those of an operand
/// may lie at any address.
struct strided_array {
  const void* data = nullptr;
  dtype type = dtype::f64;
  std::vector<std::size_t> shape = {};
  std::vector<std::ptrdiff_t> strides = {};  ///< none for C order
};

/// Entry (i, j) lies i·row_step + j·column_step elements from `data`.
struct matrix {
  const void* data = nullptr;
  dtype type = dtype::f64;
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t column_step = 0;

  matrix moved(std::ptrdiff_t elements) const {
    if (data == nullptr) return *this;
    const auto bytes = elements * static_cast<std::ptrdiff_t>(size_of(type));
    return {static_cast<const std::byte*>(data) + bytes, type, row_step, column_step};
  }
  matrix from(std::size_t row, std::size_t column) const {
    return moved(static_cast<std::ptrdiff_t>(row) * row_step +
                 static_cast<std::ptrdiff_t>(column) * column_step);
  }
  matrix transposed() const { return {data, type, column_step, row_step}; }

  /// Copies the first `count` entries of the first row to consecutive elements.
  void copy_row(std::size_t count, void* to) const;
};

/// The columns that are taken together.
inline constexpr std::size_t strip_width = 64;

/// out = a·b + bias, where `a` has `rows` × `depth` entries and `b` has `depth` × `columns`.
struct matrix_product {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  matrix a;
  matrix b;
  matrix bias;  ///< it may have no data
  matrix out;   ///< whose data is written

  /// The product that gives some of the entries.
  matrix_product part(std::size_t row, std::size_t column, std::size_t height,
                      std::size_t width) const {
    return {height,
            width,
            depth,
            a.from(row, 0),
            b.from(0, column),
            bias.from(row, column),
            out.from(row, column)};
  }
  matrix_product strip(std::size_t column) const {
    return part(0, column, rows, std::min(strip_width, columns - column));
  }
  /// The same entries from the same terms, since factors commute.
  matrix_product transposed() const {
    return {columns,         rows, depth, b.transposed(), a.transposed(), bias.transposed(),
            out.transposed()};
  }
};

/// The products that NumPy's broadcasting makes of two arrays.
class product_batch {
 public:
  /// `a` and `b` have one type, and `bias` is optional. With no data in `out`, only its type
  /// counts. Throws `std::invalid_argument`, showing the shapes, if they do not fit.
  product_batch(const strided_array& a, const strided_array& b, const strided_array& bias,
                const strided_array& out);

  /// Of the result.
  const std::vector<std::size_t>& shape() const { return shape_; }
  std::size_t count() const;
  /// In C order.
  matrix_product operator[](std::size_t index) const;

  /// Makes fewer and larger products with the same entries, where matrices that share a factor lie
  /// as the rows of one would.
  void join_rows();

 private:
  struct axis {
    std::size_t size;
    std::ptrdiff_t a, b, bias, out;  // steps
  };

  std::vector<std::size_t> shape_;
  std::vector<axis> axes_;
  matrix_product first_;
};

/// Each entry is the true value, rounded once.
void exact_products(product_batch batch, execution how = {});

/// Each entry is one chain of fused multiply-adds. `accumulator` is f32 or f64, and holds the
/// factors' type and the bias's.
void fused_products(product_batch batch, dtype accumulator, execution how = {});

/// One such entry, as the accumulator has it.
double fused_dot_product(values x, values y, dtype accumulator, unsigned simd = widest_simd());

}  // namespace sumscope
