#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/layout.hpp"
#include "io/binary/pytorch.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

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

}  // namespace

std::optional<storage_reference> storage_reference::in(const pickled& object) {
  if (object.is != kind::persistent) return std::nullopt;
  // ('storage', its class, its key, its device, its length), and in legacy files a view or None.
  const std::vector<const pickled*>& fields = object.arguments->items;
  if (fields.size() < 5 || fields[0]->text != "storage" || !is_count(*fields[4]) ||
      std::max(fields[1]->text.size(), fields[2]->text.size()) > limits::pickle_name.most) {
    return std::nullopt;
  }
  const std::string_view type = last_word(fields[1]->text);
  storage_reference found{std::string(fields[2]->text), std::string(type_of_storage(type)),
                          static_cast<std::uint64_t>(fields[4]->number)};
  found.code_bits = type == "QUInt4x2Storage" ? 4 : type == "QUInt2x4Storage" ? 2 : 0;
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

entry tensor_builder::place(const storage_reference& storage, std::string_view type,
                            std::uint64_t first, std::vector<std::uint64_t> shape,
                            std::vector<std::uint64_t> steps) const {
  entry e;
  const std::uint64_t size = set_pytorch_type(e, type);
  if (steps.size() != shape.size()) fail("a tensor does not have one stride for each dimension");
  e.shape = std::move(shape);
  e.big_endian = shelf_.big_endian && size > 1;
  e.source = storage.bytes ? storage.bytes : shelf_.find(storage.key);
  if (size == 0) {
    e.strides = std::move(steps);
    e.offset = first;
    return e;
  }
  if (checked_count(e.shape, size, context_) != 0) {
    const uint128 room =
        uint128{*e.source->size / size} * (storage.code_bits == 0 ? 1 : 8 / storage.code_bits);
    uint128 last = uint128{storage.first} + first;
    for (std::size_t d = 0; d < steps.size(); ++d) {
      if (last < room) last += uint128{e.shape[d] - 1} * steps[d];
      e.strides.push_back(steps[d] * size);
    }
    if (last >= room) fail(fmt::format("a tensor reaches beyond storage {}", quote(storage.key)));
    e.offset = (storage.first + first) * size;
  }
  if ((e.type != nullptr && e.type->bits < 8 && !unpair(e)) ||
      (storage.code_bits != 0 && (e.offset != 0 || !is_packed(e)))) {
    e.type = nullptr;
    e.contents = "a view of values that share bytes";
  }
  return e;
}

entry tensor_builder::view(const storage_reference& storage, const arguments& given,
                           const pickled* type) const {
  if (!is_count(*given[1])) fail("a tensor has no offset");
  if (type != nullptr && (type->is != kind::global || storage.code_bits != 0))
    fail("a tensor has no type");
  const std::string_view type_name = type != nullptr ? last_word(type->text) : storage.type;
  entry e = place(storage, type_name, static_cast<std::uint64_t>(given[1]->number),
                  lengths_in(*given[2], context_), lengths_in(*given[3], context_));
  // These flags leave the storage as it was, so its bits are not the tensor's.
  const auto has = [&](std::string_view flag) {
    const pickled* value = given.size() > 6 ? given.back()->find(flag) : nullptr;
    return value != nullptr && value->text == "True";
  };
  e.negated = has("neg") && e.type != nullptr && e.type->is(e.type->widened);
  if (has("conj") || has("neg") != e.negated) {
    e.type = nullptr;
    e.compound.reset();
    e.contents =
        fmt::format("a lazy view of {}; save it after {}{}{}", quote(type_name),
                    has("conj") ? "resolve_conj()" : "", has("conj") && has("neg") ? " and " : "",
                    has("neg") ? "resolve_neg()" : "");
  }
  return e;
}

entry tensor_builder::whole(const storage_reference& storage) const {
  storage_reference plain = storage;
  plain.code_bits = 0;  // The count is of bytes.
  return place(plain, storage.type, 0, {storage.count}, {1});
}

}  // namespace sumscope::io
