// Sums of slices, and the exact accumulator.
#include <algorithm>
#include <mutex>

#include "arguments.hpp"
#include "base/error.hpp"
#include "base/number_text.hpp"
#include "strategy/job.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "study/operands.hpp"
#include "sum/environment.hpp"
#include "sum/exact.hpp"
#include "sum/removable_sum.hpp"
#include "sum/serialize.hpp"

namespace sumscope::python {
namespace {

using text = const std::string&;

/// The elements, and the NumPy type to read them as.
using results = std::tuple<nb::bytearray, std::string>;

// Rounded here, since NumPy's casts flush subnormals where the caller's flags say so.
results results_of(std::span<const double> found, dtype type) {
  type = holder_of(type);
  nb::bytearray bytes;
  bytes.resize(found.size() * size_of(type));
  with_type(type, [&]<class T>(T) {
    std::ranges::transform(found, static_cast<T*>(bytes.data()), convert<T, double>);
  });
  return {bytes, "f" + std::to_string(size_of(type))};
}

/// By the kernels that skip as they read: a slice is one window, or the rows of one key. A window
/// takes 250 ns to start, so many short slices side by side go by key.
void reduce_skipping(plan p, slices x, skipping rule, output_array out) {
  const bool by_key = x.inner > x.length;
  const std::vector<std::int64_t> zeros(by_key ? x.length : 0);
  if (by_key) {
    p.op.set_keyed();
    x.keys = zeros;
    x.key_count = 1;
  } else {
    p.op.set_window(x.length);
  }
  compute_exactly(p, x, rule, out);
}

/// Reduces the middle axis of three. Only the exact kernels can skip all NaNs.
results reduce_slices(const buffer& data, text type, const study::question& asked, text skip) {
  const slices x = slices_of(data, type);
  const plan p = make_plan(asked.strategies.at(0), x.all.type, asked.chosen);
  if (x.count() == 0) return results_of({}, p.types.round_to);
  const skipping rule = skipping_named(skip, x.all.type);
  std::vector<double> found(x.count());
  without_gil([&](progress&) {
    if (!rule.any() || x.length == 0) {
      reduce(p, x, asked.with_array ? asked.with_array->data : values{}, found.data());
    } else if (p.how.info().installed == installed_sum::exact && p.op.takes_groups()) {
      reduce_skipping(p, x, rule, {found.data()});
    } else {
      study::operands of{array_of(data, type, "x"), asked.with_array.value_or(io::array()), x};
      of.x.info.has_gaps = true;
      found = study::reduce_slicewise(p, of);
    }
  });
  return results_of(found, p.types.round_to);
}

/// The bytes of the exact sum or mean of a packed and aligned NumPy array of f32 or f64, and None
/// for any other. It takes a tenth of the time of the general way in.
nb::object plain_result(nb::handle array, bool mean) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_ANY_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return nb::none();
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&view, PyBuffer_Release);
  // NumPy marks an unaligned or swapped type with a prefix.
  const std::string_view format = view.format;
  if (format != "f" && format != "d") return nb::none();
  const values x{view.buf, format == "f" ? dtype::f32 : dtype::f64,
                 static_cast<std::uint64_t>(view.len / view.itemsize)};
  std::optional<nb::gil_scoped_release> released;
  if (x.count > 16384) released.emplace();
  const std::uint64_t bits = exact_bits(x, x.type, mean ? ending::mean : ending::sum);
  released.reset();
  return nb::bytes(&bits, size_of(x.type));
}

/// Why `reduce_slices` may not give the bits of the library that the strategy models.
std::optional<std::string> doubt(const buffer& data, text type, const study::question& asked) {
  if (data.ndim() != 3) throw error("the buffer must have three axes");
  if (data.shape(0) == 0 || data.shape(2) == 0) return std::nullopt;
  const plan p = make_plan(asked.strategies.at(0), type_named(type), asked.chosen);
  return doubt_about(placed(p, {data.shape(0), data.shape(2), 0}), data.shape(1));
}

/// None unless every item is a plain float. NumPy takes ten times as long to find that out.
nb::object packed_floats(const nb::list& items) {
  nb::bytearray bytes;
  bytes.resize(items.size() * sizeof(double));
  auto* out = static_cast<double*>(bytes.data());
  for (const nb::handle item : items) {
    if (!PyFloat_CheckExact(item.ptr())) return nb::none();
    *out++ = PyFloat_AS_DOUBLE(item.ptr());
  }
  return bytes;
}

/// Several threads may use one at once, since `add` gives up the GIL.
class accumulator {
 public:
  void add(const buffer& data, text type, unsigned threads) {
    const values x = values_of(data, type);
    removable_sum part;
    without_gil([&](progress&) { part.add(x, {.threads = threads}); });
    take(part);
  }

  /// Adds the total of `count` integers, as a sign and at most 64 digits of 32 bits, lowest first.
  void add_integers(bool negative, const std::vector<std::uint32_t>& digits, std::uint64_t count) {
    if (digits.size() > 64)
      throw error("an accumulator takes integers that total less than 2^2048");
    long_accumulator part;
    part.note(count == 0 ? 0 : seen::not_minus_zero, count);
    for (int i = 0; i < std::ssize(digits); ++i)
      part.add_part({negative, digits[i], i * digit_bits});
    take(removable_sum(part));
  }

  /// The whole part of the finite total, in the same form.
  std::tuple<bool, std::vector<std::uint32_t>> whole_part() const {
    const long_accumulator::magnitude total = state().finite().finite_total();
    const auto* const units = total.digits.begin() - long_accumulator::base_exponent / digit_bits;
    return {total.negative, {units, total.digits.end()}};
  }

  void merge(const accumulator& other) { take(other.state()); }

  void remove(const accumulator& other) {
    const removable_sum part = other.state();
    const std::lock_guard guard(lock_);
    total_.remove(part);
  }

  void load(const nb::bytes& bytes) {
    take(removable_sum(from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()})));
  }

  nb::bytes save() const {
    const std::vector<std::byte> bytes = to_bytes(state().total());
    return nb::bytes(bytes.data(), bytes.size());
  }

  std::uint64_t count() const { return state().count(); }

  bool is_finite() const { return state().non_finite() == 0; }

  results round(text type, bool mean) const {
    const dtype to = type_named(type);
    const double value = to_double(state().round(to, mean ? ending::mean : ending::sum), to);
    return results_of({&value, 1}, to);
  }

 private:
  void take(const removable_sum& part) {
    const std::lock_guard guard(lock_);
    if (part.count() > ~total_.count()) throw error("an accumulator holds at most 2^64 - 1 terms");
    total_.merge(part);
  }

  removable_sum state() const {
    const std::lock_guard guard(lock_);
    return total_;
  }

  mutable std::mutex lock_;
  removable_sum total_;
};

/// For Python's `with`, on one thread.
struct environment_block {
  std::optional<default_environment> held;
};

}  // namespace

void bind_sums(nb::module_& m) {
  m.def("reduce", reduce_slices);
  m.def("plain_result", plain_result);
  m.def("doubt", doubt);
  m.def("packed_floats", packed_floats);
  nb::class_<environment_block>(m, "DefaultEnvironment")
      .def(nb::init<>())
      .def("__enter__", [](environment_block& block) { block.held.emplace(); })
      .def("__exit__", [](environment_block& block, const nb::args&) { block.held.reset(); });
  nb::class_<accumulator>(m, "Accumulator")
      .def(nb::init<>())
      .def("add", &accumulator::add)
      .def("add_integers", &accumulator::add_integers)
      .def("whole_part", &accumulator::whole_part)
      .def("is_finite", &accumulator::is_finite)
      .def("merge", &accumulator::merge)
      .def("remove", &accumulator::remove)
      .def("load", &accumulator::load)
      .def("save", &accumulator::save)
      .def("count", &accumulator::count)
      .def("round", &accumulator::round);
}

}  // namespace sumscope::python
