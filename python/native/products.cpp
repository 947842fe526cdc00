// Matrix products, written into an array of the caller's.
#include "arguments.hpp"
#include "base/error.hpp"
#include "strategy/library.hpp"
#include "strategy/product_job.hpp"

namespace sumscope::python {
namespace {

strided_array strided_of(const buffer& x, dtype type) {
  if (x.itemsize() != size_of(type)) throw error("the buffers do not suit the product");
  return {x.data(),
          type,
          {x.shape_ptr(), x.shape_ptr() + x.ndim()},
          {x.stride_ptr(), x.stride_ptr() + x.ndim()}};
}

/// `out` has the product's shape and the plan's result type. Returns why a library's model may not
/// have that library's bits.
std::optional<std::string> write_product(const buffer& a, const buffer& b,
                                         const std::optional<buffer>& bias, const std::string& name,
                                         const study::question& asked,
                                         const nb::ndarray<nb::c_contig, nb::device::cpu>& out) {
  const dtype type = type_named(name);
  choices chosen = asked.chosen;
  if (bias) chosen.op.set_biased();
  const plan p = make_plan(asked.strategies.at(0), type, chosen);
  const product_terms terms(strided_of(a, type), strided_of(b, type),
                            bias ? strided_of(*bias, type) : strided_array());
  if (out.size() != terms.entries.total() || out.itemsize() != size_of(p.types.round_to))
    throw error("the buffers do not suit the product");
  if (out.size() != 0)
    without_gil([&](progress& monitor) { multiply(p, terms, out.data(), monitor); });
  return doubt_about(p, terms.entries.length);
}

}  // namespace

void bind_products(nb::module_& m) {
  const nb::arg any;
  m.def("product_shape", [](const std::vector<std::size_t>& a, const std::vector<std::size_t>& b) {
    return product_terms({.shape = a}, {.shape = b}, {}).entries.shape;
  });
  m.def("write_product", write_product, any, any, nb::arg().none(), any, any,
        nb::arg().noconvert());
}

}  // namespace sumscope::python
