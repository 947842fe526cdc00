// What sumscope.torch needs besides the sums.
#include <bit>

#include "arguments.hpp"
#include "base/error.hpp"
#include "sum/borrowed_threads.hpp"
#include "sum/elementary.hpp"

namespace sumscope::python {
namespace {

void write_elementary(const std::string& name, const buffer& data, const std::string& type,
                      unsigned threads, const nb::ndarray<nb::c_contig, nb::device::cpu>& out) {
  const values x = values_of(data, type);
  if (size_of(x.type) == 2 || out.nbytes() != x.bytes())
    throw error("the buffers do not suit " + name);
  const nb::gil_scoped_release released;
  apply_elementary(name, x, out.data(), {.threads = threads});
}

}  // namespace

void bind_torch(nb::module_& m) {
  const nb::arg any;
  m.def("write_elementary", write_elementary, any, any, any, any, nb::arg().noconvert());
  m.def("borrow_threads", [](std::uintptr_t region) {
    return std::bit_cast<std::uintptr_t>(borrow_threads(std::bit_cast<parallel_region>(region)));
  });
}

}  // namespace sumscope::python
