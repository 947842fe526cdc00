#include "io/element_type.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

// In the order of `stored_type`.
constexpr element_type types[] = {
    {"f16", "float16", 16, stored_type::f16, dtype::f16},
    {"bf16", "bfloat16", 16, stored_type::bf16, dtype::bf16},
    {"f32", "float32", 32, stored_type::f32, dtype::f32},
    {"f64", "float64", 64, stored_type::f64, dtype::f64},
    {"bool", "bool", 8, stored_type::boolean, dtype::f32},
    {"i8", "int8", 8, stored_type::i8, dtype::f32},
    {"i16", "int16", 16, stored_type::i16, dtype::f32},
    {"i32", "int32", 32, stored_type::i32, dtype::f64},
    {"i64", "int64", 64, stored_type::i64, dtype::f64, true},
    {"u8", "uint8", 8, stored_type::u8, dtype::f32},
    {"u16", "uint16", 16, stored_type::u16, dtype::f32},
    {"u32", "uint32", 32, stored_type::u32, dtype::f64},
    {"u64", "uint64", 64, stored_type::u64, dtype::f64, true},
    {"f8e4m3", "float8_e4m3fn", 8, stored_type::f8e4m3, dtype::f32},
    {"f8e4m3fnuz", "float8_e4m3fnuz", 8, stored_type::f8e4m3fnuz, dtype::f32},
    {"f8e5m2", "float8_e5m2", 8, stored_type::f8e5m2, dtype::f32},
    {"f8e5m2fnuz", "float8_e5m2fnuz", 8, stored_type::f8e5m2fnuz, dtype::f32},
    {"f8e8m0", "float8_e8m0fnu", 8, stored_type::f8e8m0, dtype::f32},
    {"f4e2m1", "float4_e2m1fn_x2", 4, stored_type::f4e2m1, dtype::f32},
    {"f80", "f80", 128, stored_type::f80, dtype::f64, true},
    {"f128", "f128", 128, stored_type::f128, dtype::f64, true},
    {"f80", "longdouble", 128, stored_type::long_double, dtype::f64, true},
};

}  // namespace

const element_type& element_type_of(stored_type id) { return types[static_cast<int>(id)]; }

const element_type* find_element_type(std::string_view name) {
  if (const std::optional<dtype> type = parse_dtype(name)) return &element_type_of(*type);
  for (const element_type& type : types) {
    if (name == type.name || name == type.library_name) return &type;
  }
  return nullptr;
}

const element_type* parse_declared_type(std::string_view name) {
  const element_type* found = find_element_type(name);
  if (found != nullptr || name.empty()) return found;
  std::vector<std::string> names;
  for (const element_type& type : types) {
    if (type.id != stored_type::long_double) names.emplace_back(type.name);
  }
  throw error(
      fmt::format("--dtype {} is not a type; choose {}", quote(name), join_words(names, "or")));
}

}  // namespace sumscope::io
