// What the bindings share. The Python modules check and arrange arguments before they come here.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "page.hpp"
#include "study/results.hpp"
#include "sum/output_rule.hpp"

namespace sumscope::python {

namespace nb = nanobind;

/// Untyped and with any strides, so that nanobind never has a reason to convert or copy it.
using buffer = nb::ndarray<nb::ro, nb::device::cpu>;
using index_buffer = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Throws `error` for an unknown name.
dtype type_named(const std::string& name);
/// NumPy has no bfloat16, so that travels in the float32 that holds it.
inline dtype holder_of(dtype type) { return type == dtype::bf16 ? dtype::f32 : type; }
/// `nothing`, `gaps` or `nans`.
skipping skipping_named(const std::string& name, dtype type);

/// `type` names the elements, since a buffer has no bfloat16. Throws `error` unless `data` is
/// aligned and packed in C order.
values values_of(const buffer& data, const std::string& type);
/// Along the middle axis of three.
slices slices_of(const buffer& data, const std::string& type);
/// Also takes integers, as from a file. A `>` before `type` says that `data` is a copy of an array
/// that is big-endian or unaligned.
io::array array_of(const buffer& data, const std::string& type, const std::string& name);

/// Runs `work` without the GIL and in the default floating-point environment. Its progress reports
/// run Python's signal handlers, and what they raise is raised from here.
void without_gil(const std::function<void(progress&)>& work);

void bind_question(nb::module_& m);
void bind_checkpoints(nb::module_& m);
void bind_digest(nb::module_& m);
void bind_sums(nb::module_& m);
void bind_outputs(nb::module_& m);
void bind_products(nb::module_& m);
void bind_torch(nb::module_& m);
void bind_studies(nb::module_& m);

}  // namespace sumscope::python
