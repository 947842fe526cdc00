#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/layout.hpp"
#include "io/binary/npy.hpp"
#include "io/binary/pytorch.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

std::string_view type_of_storage(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> types[] = {
      {"Float", "float32"},
      {"Double", "float64"},
      {"Half", "float16"},
      {"BFloat16", "bfloat16"},
      {"Long", "int64"},
      {"Int", "int32"},
      {"Short", "int16"},
      {"Char", "int8"},
      {"Byte", "uint8"},
      {"Bool", "bool"},
      {"ComplexFloat", "complex64"},
      {"ComplexDouble", "complex128"},
      {"Untyped", "uint8"},
      {"QInt8", "int8"},
      {"QUInt8", "uint8"},
      {"QInt32", "int32"},
      {"QUInt4x2", "uint8"},
      {"QUInt2x4", "uint8"}};
  for (const auto& [prefix, type] : types) {
    if (name.starts_with(prefix) && name.substr(prefix.size()) == "Storage") return type;
  }
  return name;
}

/// Returns the bytes that PyTorch counts as one element, or 0 for an unknown type.
std::uint64_t set_pytorch_type(entry& e, std::string_view name) {
  e.type = find_element_type(name);
  if (e.type != nullptr) return std::max(e.type->bits / 8, 1U);
  if (name.starts_with("complex")) e.compound = find_compound_type(name);
  e.contents = e.compound ? "complex numbers" : "type " + quote(name);
  return e.compound ? e.compound->part->bytes_of(e.compound->parts) : 0;
}

bool is_count(const pickled& object) { return object.is == kind::integer && object.number >= 0; }

bool is_numpy(const pickled& object, std::string_view name) {
  return object.function().starts_with("numpy.") && last_word(object.function()) == name;
}

/// From `numpy.dtype('f4', ...)` and its state (3, '<', ...). Returns an element's size, or 0.
std::uint64_t set_numpy_type(entry& e, const pickled& type, std::string_view context) {
  if (!is_numpy(type, "dtype") || type.arguments->items.empty() || type.state == nullptr ||
      type.state->items.size() < 2) {
    return 0;
  }
  const pickled& code = *type.arguments->items[0];
  if (code.is == kind::global) {  // one of ml_dtypes
    e.type = find_element_type(last_word(code.text));
    return e.type == nullptr ? 0 : e.type->bits / 8;
  }
  const std::string_view order = type.state->items[1]->text;
  if (order.size() > 1 || code.text.size() > 16 || code.text.find_first_of("biufcSU") != 0)
    return 0;
  const std::string descr = fmt::format("{}{}", order, code.text);
  return set_npy_type(e, descr, context);
}

}  // namespace

std::optional<storage_reference> storage_reference::in(const pickled& object) {
  if (object.is != kind::persistent) return std::nullopt;
  // ('storage', its class, its key, its device, its length), and in legacy files a view or None.
  const std::vector<const pickled*>& fields = object.arguments->items;
  if (fields.size() < 5 || fields[0]->text != "storage" || !is_count(*fields[4]) ||
      std::max(fields[1]->text.size(), fields[2]->text.size()) > limits::pickle_name.most) {
    return std::nullopt;
  }
  storage_reference found{fields[2]->text, type_of_storage(last_word(fields[1]->text)),
                          static_cast<std::uint64_t>(fields[4]->number)};
  if (fields.size() > 5 && fields[5]->items.size() == 3 && is_count(*fields[5]->items[1])) {
    found.first = static_cast<std::uint64_t>(fields[5]->items[1]->number);
  }
  return found;
}

std::uint64_t storage_reference::element_bytes() const {
  entry unused;
  return set_pytorch_type(unused, type);
}

void tensor_builder::fail(std::string_view problem) const {
  throw error(fmt::format("{}: {}", context_, problem));
}

std::vector<std::uint64_t> tensor_builder::lengths(const pickled& list) const {
  const bool is_size = list.function() == "torch.Size" && list.arguments->items.size() == 1;
  const pickled& plain = is_size ? *list.arguments->items[0] : list;
  if (plain.is != kind::list) fail("a shape is not a tuple");
  limits::dimensions.check(plain.items.size(), context_);
  std::vector<std::uint64_t> numbers;
  for (const pickled* item : plain.items) {
    if (!is_count(*item)) fail("a shape or stride is not a whole number");
    numbers.push_back(static_cast<std::uint64_t>(item->number));
  }
  return numbers;
}

entry tensor_builder::place(const storage_reference& storage, std::string_view type,
                            std::uint64_t first, std::vector<std::uint64_t> shape,
                            std::vector<std::uint64_t> steps) const {
  entry e;
  const std::uint64_t size = set_pytorch_type(e, type);
  if (size == 0) return e;
  if (steps.size() != shape.size()) fail("a tensor does not have one stride for each dimension");
  e.shape = std::move(shape);
  e.big_endian = shelf_.big_endian && size > 1;
  e.source = shelf_.find(storage.key);
  if (checked_count(e.shape, size, context_) != 0) {
    const std::uint64_t room = *e.source->size / size;
    uint128 last = uint128{storage.first} + first;
    for (std::size_t d = 0; d < steps.size(); ++d) {
      if (last < room) last += uint128{e.shape[d] - 1} * steps[d];
      e.strides.push_back(steps[d] * size);
    }
    if (last >= room) fail(fmt::format("a tensor reaches beyond storage {}", quote(storage.key)));
    e.offset = (storage.first + first) * size;
  }
  if (e.type != nullptr && e.type->bits < 8 && !unpair(e)) {
    e.type = nullptr;
    e.contents = "a strided view of 4-bit values";
  }
  return e;
}

entry tensor_builder::view(const arguments& given, const pickled* type) const {
  const auto storage = given.size() < 4 ? std::nullopt : storage_reference::in(*given[0]);
  if (!storage || !is_count(*given[1])) fail("a tensor has no storage or no offset");
  if (type != nullptr && type->is != kind::global) fail("a tensor has no type");
  entry e =
      place(*storage, type != nullptr ? last_word(type->text) : storage->type,
            static_cast<std::uint64_t>(given[1]->number), lengths(*given[2]), lengths(*given[3]));
  // These flags leave the storage as it was, so its bits are not the tensor's.
  for (const std::string_view flag : {"neg", "conj"}) {
    const pickled* value = given.size() > 6 ? given.back()->find(flag) : nullptr;
    if (value == nullptr || value->text != "True") continue;
    if (flag == "neg" && e.type != nullptr && e.type->is(e.type->widened)) {
      e.negated = true;
      continue;
    }
    e = {};
    e.contents = fmt::format("a lazy view; save it after resolve_{}()", flag);
  }
  return e;
}

entry tensor_builder::whole(const storage_reference& storage) const {
  return place(storage, storage.type, 0, {storage.count}, {1});
}

std::optional<entry> tensor_builder::numpy_array(const pickled& object) const {
  const pickled* type = nullptr;
  const pickled* data = nullptr;
  const pickled* shape = nullptr;
  bool fortran = false;
  if (is_numpy(object, "_reconstruct") && object.state != nullptr &&
      object.state->items.size() == 5) {
    const arguments& state = object.state->items;
    shape = state[1], type = state[2], fortran = state[3]->text == "True", data = state[4];
  } else if (is_numpy(object, "_frombuffer") && object.arguments->items.size() == 4) {
    const arguments& given = object.arguments->items;
    data = given[0], type = given[1], shape = given[2], fortran = given[3]->text == "F";
  } else if (is_numpy(object, "scalar") && object.arguments->items.size() == 2) {
    type = object.arguments->items[0], data = object.arguments->items[1];
  } else {
    return std::nullopt;
  }
  entry e;
  std::uint64_t stride = set_numpy_type(e, *type, context_);
  if (stride == 0) return std::nullopt;
  // Python 2 wrote bytes as a string.
  auto bytes = data->is == kind::string ? std::string(data->text) : bytes_in(*data);
  if (!bytes) return std::nullopt;
  if (shape != nullptr) e.shape = lengths(*shape);
  if (checked_count(e.shape, stride, context_) * stride != bytes->size()) {
    fail("a NumPy array's shape does not fit its data");
  }
  for (std::size_t d = 0; fortran && d < e.shape.size(); stride *= e.shape[d++]) {
    e.strides.push_back(stride);
  }
  e.source = byte_source::of(region::holding(std::move(*bytes)));
  return e;
}

}  // namespace sumscope::io
