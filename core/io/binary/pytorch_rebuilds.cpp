// The functions by which PyTorch rebuilds its kinds of tensor, from torch/_utils.py and _tensor.py.
#include <fmt/format.h>

#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/binary/pickle_walker.hpp"
#include "io/binary/quantised.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

constexpr std::string_view storage_loader = "torch.storage._load_from_bytes";

entry number_as_tensor(const pickled& number) {
  entry e;
  e.type = &element_type_of(number.is == kind::real ? stored_type::f64 : stored_type::i64);
  e.source = byte_source::of(region::holding(
      std::string(reinterpret_cast<const char*>(&number.number), sizeof number.number)));
  return e;
}

}  // namespace

std::optional<storage_reference> pickle_walker::storage_in(const pickled& object) {
  if (object.function() != storage_loader || object.arguments->items.size() != 1) {
    return storage_reference::in(object);
  }
  const auto [known, is_new] = storages_.try_emplace(&object);
  if (const auto bytes =
          is_new ? saved_.bytes_of(*object.arguments->items[0], in_.room) : std::nullopt) {
    known->second = read_pickled_storage(in_, *bytes);
  }
  return known->second;
}

entry pickle_walker::view_in(const arguments& given, const pickled* type) {
  const auto storage = given.size() < 4 ? std::nullopt : storage_in(*given[0]);
  if (!storage) builder_.fail("a tensor has no storage");
  entry e = builder_.view(*storage, given, type);
  return storage->code_bits == 0 || e.type == nullptr
             ? e
             : unpacked_codes(e, storage->code_bits, found_.label);
}

bool pickle_walker::add_tensor(std::string_view function, const arguments& given,
                               const std::string& name, surroundings at) {
  constexpr std::string_view mark = "._rebuild_";
  const std::size_t start = function.find(mark);
  if (!function.starts_with("torch.") || start == npos || given.empty()) return false;
  // Protocol 0 escapes the bytes of a storage, which are then compared as they are spelled.
  if (given[0]->function() == storage_loader && !storage_in(*given[0])) return false;
  const std::string_view what = function.substr(start + mark.size());
  in_.room.spend(8 * given.back()->items.size());  // A view searches these flags.
  if (what.starts_with("from_type") && given.size() == 4) return add_subclass(given, name, at);
  if (what == "tensor" || what == "tensor_v2") {
    add(view_in(given), name, at);
  } else if (what == "tensor_v3" && given.size() > 6) {
    add(view_in(given, given[6]), name, at);
  } else if (what.starts_with("parameter")) {  // (tensor, requires_grad, hooks, attributes)
    walk(*given[0], name, at);
    at.describing = true;
    if (given.size() > 3) walk_later(*given[3], name, at);
  } else if (what.starts_with("device_tensor")) {
    walk(*given[0], name, at);
  } else if (what == "qtensor" && given.size() > 4) {
    add_quantised(given, name, at);
  } else if (what == "sparse_tensor" && given.size() == 2) {
    add_sparse(given, name, at);
  } else if (what == "meta_tensor_no_storage" && given.size() > 1) {
    const std::string form =
        fmt::format("{} {}", given[0]->text, plain_text(*given[1], in_.room).value_or(""));
    add(not_understood(name, "a meta tensor, which has no data",
                       byte_source::of(region::holding(form))),
        name, at);
  } else {
    at = refuse_sum(fmt::format("a tensor that {} makes; save it as a plain one", quote(function)),
                    name, at);
    at.in_object = true;
    add_value({child(name, "__class__"), std::string(function), true});
    for (std::size_t i = 0; i < given.size(); ++i)
      walk(*given[i], child(name, std::to_string(i)), at);
  }
  return true;
}

/// From (function, class, the function's arguments, attributes).
bool pickle_walker::add_subclass(const arguments& given, const std::string& name, surroundings at) {
  const std::string_view inner = given[0]->is == kind::global ? given[0]->text : "";
  const std::string_view type = given[1]->text;
  // One that only wraps others keeps them in its attributes. Only a DTensor's are its own numbers.
  if (inner.ends_with("_rebuild_wrapper_subclass")) {
    if (last_word(type) != "DTensor") {
      at = refuse_sum(
          fmt::format("a {}, whose values are worked out from its parts; save it as a plain tensor",
                      quote(last_word(type))),
          name, at);
    }
    walk(*given[3], name, at);
    at.describing = true;
    walk_later(*given[2], child(name, "__form__"), at);
  } else if (inner.find("from_type") == npos && add_tensor(inner, given[2]->items, name, at)) {
    if (!given[3]->items.empty()) walk_later(*given[3], name, at);
  } else {
    return false;
  }
  add_class(*given[1], name, at);
  return true;
}

/// From (storage, offset, shape, strides, (scheme, scale, zero point, axis), ...).
void pickle_walker::add_quantised(const arguments& given, const std::string& name,
                                  surroundings at) {
  const std::size_t place = found_.entries.size();
  const entry codes = view_in({given.begin(), given.begin() + 4});
  add(codes, name, at);
  at.auxiliary = true;
  const arguments& scheme = given[4]->items;
  constexpr const char* fields[] = {"scheme", "scale", "zero_point", "axis"};
  for (std::size_t i = 1; i < std::min(scheme.size(), std::size(fields)); ++i) {
    const pickled& field = *scheme[i];
    if (field.is == kind::real || field.is == kind::integer) {
      add(number_as_tensor(field), child(name, fields[i]), at);  // so that the digest covers it
    } else {
      walk(field, child(name, fields[i]), at);
    }
  }
  std::optional<entry> values;
  if ((scheme.size() == 3 || scheme.size() == 4) &&
      found_.entries.size() == place + scheme.size()) {
    const auto axis =
        scheme.size() == 4 ? std::optional<std::uint64_t>(scheme[3]->number) : std::nullopt;
    values = dequantised(codes, found_.entries[place + 1], found_.entries[place + 2], axis,
                         found_.label);
  }
  in_.room.spend(5 * sizeof(entry));
  found_.entries[place].meaning = std::make_shared<entry>(values.value_or(not_understood(
      name, "a quantised tensor of an unusual kind; save it after dequantize()", nullptr)));
}

/// From (layout, parts).
void pickle_walker::add_sparse(const arguments& given, const std::string& name, surroundings at) {
  at = refuse_sum(
      fmt::format("a sparse tensor; save it after to_dense(), or sum what it stores with {}",
                  option_text("select", quote(child(name, "values")))),
      name, at);
  static constexpr const char* coordinates[] = {"indices", "values", "size"};
  static constexpr const char* compressed[] = {"compressed_indices", "plain_indices", "values",
                                               "size"};
  const arguments& parts = given[1]->items;
  const bool is_compressed = parts.size() > 2 && parts[2]->function().find("._rebuild_") != npos;
  const auto fields = is_compressed ? std::span<const char* const>(compressed) : coordinates;
  if (parts.size() < fields.size()) builder_.fail("a sparse tensor lacks a part");
  for (std::size_t i = 0; i < fields.size(); ++i) walk(*parts[i], child(name, fields[i]), at);
  walk(*given[0], child(name, "layout"), at);
}

}  // namespace sumscope::io
