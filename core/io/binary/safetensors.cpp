// safetensors: a little-endian 64-bit length, a JSON header of that length, then the tensors.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/catalogue.hpp"
#include "io/document.hpp"

namespace sumscope::io {
namespace {

using json = nlohmann::json;

[[noreturn]] void fail(std::string_view context, std::string_view problem) {
  throw error(fmt::format("{}: {}", context, problem));
}

bool is_map_of_strings(const json& value) {
  return value.is_object() &&
         std::all_of(value.begin(), value.end(), [](const json& v) { return v.is_string(); });
}

std::vector<std::uint64_t> whole_numbers(const json& tensor, const char* key,
                                         std::string_view context) {
  const auto list = tensor.find(key);
  const auto is_whole = [](const json& number) { return number.is_number_unsigned(); };
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_whole)) {
    fail(context, fmt::format("its {} is not a list of whole numbers", key));
  }
  return list->get<std::vector<std::uint64_t>>();
}

void set_type(entry& e, const std::string& name) {
  constexpr std::pair<std::string_view, stored_type> types[] = {
      {"F16", stored_type::f16},
      {"BF16", stored_type::bf16},
      {"F32", stored_type::f32},
      {"F64", stored_type::f64},
      {"BOOL", stored_type::boolean},
      {"I8", stored_type::i8},
      {"I16", stored_type::i16},
      {"I32", stored_type::i32},
      {"I64", stored_type::i64},
      {"U8", stored_type::u8},
      {"U16", stored_type::u16},
      {"U32", stored_type::u32},
      {"U64", stored_type::u64},
      {"F8_E4M3", stored_type::f8e4m3},
      {"F8_E4M3FNUZ", stored_type::f8e4m3fnuz},
      {"F8_E5M2", stored_type::f8e5m2},
      {"F8_E5M2FNUZ", stored_type::f8e5m2fnuz},
      {"F8_E8M0", stored_type::f8e8m0},
      {"F4", stored_type::f4e2m1}};
  for (const auto& [known, id] : types) {
    if (name == known) e.type = &element_type_of(id);
  }
  if (e.type != nullptr) return;
  e.contents = name == "C64" ? "complex numbers" : fmt::format("type {}", quote(name));
  if (name == "C64") e.compound = find_compound_type("c64");
  if (name.starts_with("F6_")) e.contents += ", whose packing safetensors does not define";
}

struct byte_range {
  std::uint64_t begin;
  std::uint64_t end;
  auto operator<=>(const byte_range&) const = default;
};

/// Fills in the type, shape and offset of `e`.
byte_range read_tensor(entry& e, const json& tensor, std::string_view damaged) {
  const std::string context = fmt::format("{}: tensor {}", damaged, quote(e.name));
  const auto type = tensor.find("dtype");
  if (type == tensor.end() || !type->is_string()) fail(context, "it has no dtype");
  set_type(e, type->get<std::string>());
  e.shape = whole_numbers(tensor, "shape", context);
  const std::vector<std::uint64_t> ends = whole_numbers(tensor, "data_offsets", context);
  if (ends.size() != 2 || ends[0] > ends[1]) fail(context, "its data_offsets are not a range");
  e.offset = ends[0];
  if (e.type != nullptr) {
    const std::uint64_t count = checked_count(e.shape, e.type->bits / 8, context);
    const std::uint64_t size = ends[1] - ends[0];
    if (e.type->bytes_of(count) != size || e.type->count_in(size) != count) {
      fail(context, fmt::format("{} {} values do not take the {} bytes that it has", count,
                                e.type->name, size));
    }
  }
  if (e.compound && checked_count(e.shape, 8, context) * 8 != ends[1] - ends[0]) {
    fail(context, "its shape does not fit its data_offsets");
  }
  return {ends[0], ends[1]};
}

}  // namespace

catalogue read_safetensors(const file& source, progress& monitor) {
  std::uint64_t length = 0;
  source.head.copy(reinterpret_cast<char*>(&length), sizeof length);
  const bool starts_object = source.head.find('{', sizeof length) == sizeof length;
  if (starts_object) limits::safetensors_header.check(length, source.label);
  if (source.head.size() < sizeof length || length > limits::safetensors_header.most) {
    fail(source.label,
         fmt::format(
             "not a safetensors file: {}",
             source.head.empty() ? "it is empty" : "it does not start with a header's length"));
  }
  const region all = source.contents(monitor);
  const std::uint64_t data_start = sizeof length + length;
  if (data_start > all.size()) fail_truncated(source.label, data_start, all.size());
  const std::string damaged = source.label + ": damaged safetensors header";
  const json header = parse_json(all.bytes().substr(sizeof length, length), damaged,
                                 repeated_keys::refused, limits::safetensors_values);
  if (!header.is_object()) fail(damaged, "it is not a JSON object");

  catalogue found{source.label};
  const auto data = byte_source::of(all.part(data_start, all.size() - data_start));
  std::vector<byte_range> ranges;
  for (auto item = header.begin(); item != header.end(); ++item) {
    if (item.key() == "__metadata__") {
      if (item->is_null()) continue;
      if (!is_map_of_strings(*item)) fail(damaged, "__metadata__ does not map names to strings");
      for (const auto& [key, text] : item->items()) {
        // That names only the library that wrote the file.
        if (key != "format")
          found.values.push_back({"__metadata__." + key, text.get<std::string>()});
      }
      continue;
    }
    entry& e = found.entries.emplace_back();
    e.name = item.key();
    e.source = data;
    const byte_range range = ranges.emplace_back(read_tensor(e, *item, damaged));
    if (e.type == nullptr && !e.compound && range.end <= *data->size) {
      e.source =
          byte_source::of(data->mapped->part(std::exchange(e.offset, 0), range.end - range.begin));
    }
    for (const auto& [key, field] : item->items()) {
      if (key == "dtype" || key == "shape" || key == "data_offsets") continue;
      found.values.push_back({fmt::format("{}.{}", e.name, key), field.dump()});
    }
  }

  std::sort(ranges.begin(), ranges.end());
  std::uint64_t end = 0;
  for (const byte_range& range : ranges) {
    if (range.begin != end) {
      fail(damaged, fmt::format("tensors {} at data offset {}",
                                range.begin < end ? "overlap" : "leave a gap", range.begin));
    }
    end = range.end;
  }
  if (end > *data->size) fail_truncated(source.label, end, *data->size);
  if (end < *data->size) {
    fail(damaged, fmt::format("the last {} bytes belong to no tensor", *data->size - end));
  }
  return found;
}

}  // namespace sumscope::io
