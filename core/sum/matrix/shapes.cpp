// NumPy's rules for the shapes of a matrix product.
#include <sumscope/matmul.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "sum/matrix/product.hpp"

namespace sumscope {
namespace {

using extents = std::span<const std::size_t>;

std::string extents_text(extents shape) {
  std::string text;
  for (const std::size_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return '(' + text + (shape.size() == 1 ? ",)" : ")");
}

[[noreturn]] void refuse_factors(extents a, extents b, const std::string& reason) {
  throw std::invalid_argument("cannot multiply shapes " + extents_text(a) + " and " +
                              extents_text(b) + ": " + reason);
}

// Counting from 1 at the last axis. An array has as many axes of size 1 before its first as needed.
std::size_t size_from_end(extents shape, std::size_t place) {
  return place <= shape.size() ? shape[shape.size() - place] : 1;
}

// The same for its steps, which are 0 wherever it is broadcast.
std::ptrdiff_t step_from_end(const strided_array& x, std::size_t place) {
  if (size_from_end(x.shape, place) == 1) return 0;
  if (!x.strides.empty()) return x.strides[x.shape.size() - place];
  std::size_t step = 1;
  for (std::size_t later = 1; later < place; ++later) step *= size_from_end(x.shape, later);
  return static_cast<std::ptrdiff_t>(step);
}

bool broadcasts_to(extents from, extents to) {
  bool fits = from.size() <= to.size();
  for (std::size_t place = 1; fits && place <= from.size(); ++place) {
    const std::size_t size = size_from_end(from, place);
    fits = size == 1 || size == size_from_end(to, place);
  }
  return fits;
}

}  // namespace

std::vector<std::size_t> matmul_shape(extents a, extents b) {
  if (a.empty() || b.empty()) refuse_factors(a, b, "a factor needs at least one axis");
  const std::size_t rows_of_b = size_from_end(b, std::min<std::size_t>(b.size(), 2));
  if (a.back() != rows_of_b) {
    refuse_factors(a, b,
                   "a row of the first has " + std::to_string(a.back()) +
                       " values, and a column of the second " + std::to_string(rows_of_b));
  }
  std::vector<std::size_t> shape;
  for (std::size_t place = std::max(a.size(), b.size()); place > 2; --place) {
    const std::size_t left = size_from_end(a, place);
    const std::size_t right = size_from_end(b, place);
    if (left != right && left != 1 && right != 1) {
      refuse_factors(a, b,
                     "batches of " + std::to_string(left) + " and " + std::to_string(right) +
                         " cannot be broadcast together");
    }
    shape.push_back(left == 1 ? right : left);
  }
  if (a.size() > 1) shape.push_back(size_from_end(a, 2));
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

void matrix::copy_row(std::size_t count, void* to) const {
  with_type(type, [&]<class T>(T) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(i * sizeof(T)) * column_step;
      std::memcpy(static_cast<T*>(to) + i, static_cast<const std::byte*>(data) + at, sizeof(T));
    }
  });
}

product_batch::product_batch(const strided_array& a, const strided_array& b,
                             const strided_array& bias, const strided_array& out)
    : shape_(matmul_shape(a.shape, b.shape)) {
  for (const strided_array* x : {&a, &b, &bias, &out}) {
    if (x->strides.empty() || x->strides.size() == x->shape.size()) continue;
    throw std::invalid_argument("an array of shape " + extents_text(x->shape) + " has " +
                                std::to_string(x->strides.size()) + " strides");
  }
  const auto refuse = [&](const std::string& what, extents found) {
    throw std::invalid_argument("the product of shapes " + extents_text(a.shape) + " and " +
                                extents_text(b.shape) + " has shape " + extents_text(shape_) +
                                ", but " + what + " has shape " + extents_text(found));
  };
  if (out.data != nullptr && out.shape != shape_) refuse("its output", out.shape);
  if (!broadcasts_to(bias.shape, shape_)) refuse("its bias", bias.shape);

  // A vector's axis is missing from the result, and so from the bias.
  const std::size_t has_rows = a.shape.size() > 1 ? 1 : 0;
  const std::size_t has_columns = b.shape.size() > 1 ? 1 : 0;
  const auto as_result = [&](const strided_array& x) {
    return matrix{x.data, x.type, has_rows != 0 ? step_from_end(x, has_columns + 1) : 0,
                  has_columns != 0 ? step_from_end(x, 1) : 0};
  };
  first_ = {size_from_end(a.shape, 2),
            has_columns != 0 ? b.shape.back() : 1,
            a.shape.back(),
            {a.data, a.type, step_from_end(a, 2), step_from_end(a, 1)},
            {b.data, b.type, step_from_end(b, has_columns + 1),
             has_columns != 0 ? step_from_end(b, 1) : 0},
            as_result(bias),
            as_result(out)};
  const std::size_t own = has_rows + has_columns;
  for (std::size_t place = shape_.size() - own; place != 0; --place) {
    const std::size_t size = size_from_end(shape_, own + place);
    if (size == 1) continue;
    axes_.push_back({size, step_from_end(a, 2 + place), step_from_end(b, 2 + place),
                     step_from_end(bias, own + place), step_from_end(out, own + place)});
  }
}

std::size_t product_batch::count() const {
  std::size_t all = 1;
  for (const axis& each : axes_) all *= each.size;
  return all;
}

matrix_product product_batch::operator[](std::size_t index) const {
  matrix_product p = first_;
  for (auto each = axes_.rbegin(); each != axes_.rend(); index /= each++->size) {
    const auto at = static_cast<std::ptrdiff_t>(index % each->size);
    p.a = p.a.moved(at * each->a);
    p.b = p.b.moved(at * each->b);
    p.bias = p.bias.moved(at * each->bias);
    p.out = p.out.moved(at * each->out);
  }
  return p;
}

void product_batch::join_rows() {
  for (; !axes_.empty() && axes_.back().b == 0; axes_.pop_back()) {
    const axis& last = axes_.back();
    if (first_.rows == 1) {
      first_.a.row_step = last.a;
      first_.bias.row_step = last.bias;
      first_.out.row_step = last.out;
    }
    const auto rows = static_cast<std::ptrdiff_t>(first_.rows);
    if (last.a != rows * first_.a.row_step || last.bias != rows * first_.bias.row_step ||
        last.out != rows * first_.out.row_step)
      return;
    first_.rows *= last.size;
  }
}

}  // namespace sumscope
