#include "io/element_type.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

// In the order of `stored_type`.
constexpr element_type types[] = {
    {stored_type::f16, "f16", "float16", 16, dtype::f16},
    {stored_type::bf16, "bf16", "bfloat16", 16, dtype::bf16},
    {stored_type::f32, "f32", "float32", 32, dtype::f32},
    {stored_type::f64, "f64", "float64", 64, dtype::f64},
    {stored_type::boolean, "bool", "bool", 8, dtype::f32},
    {stored_type::i8, "i8", "int8", 8, dtype::f32},
    {stored_type::i16, "i16", "int16", 16, dtype::f32},
    {stored_type::i32, "i32", "int32", 32, dtype::f64},
    {stored_type::i64, "i64", "int64", 64, dtype::f64, true},
    {stored_type::u8, "u8", "uint8", 8, dtype::f32},
    {stored_type::u16, "u16", "uint16", 16, dtype::f32},
    {stored_type::u32, "u32", "uint32", 32, dtype::f64},
    {stored_type::u64, "u64", "uint64", 64, dtype::f64, true},
    {stored_type::f8e4m3, "f8e4m3", "float8_e4m3fn", 8, dtype::f32},
    {stored_type::f8e4m3fnuz, "f8e4m3fnuz", "float8_e4m3fnuz", 8, dtype::f32},
    {stored_type::f8e5m2, "f8e5m2", "float8_e5m2", 8, dtype::f32},
    {stored_type::f8e5m2fnuz, "f8e5m2fnuz", "float8_e5m2fnuz", 8, dtype::f32},
    {stored_type::f8e8m0, "f8e8m0", "float8_e8m0fnu", 8, dtype::f32},
    {stored_type::f4e2m1, "f4e2m1", "float4_e2m1fn_x2", 4, dtype::f32},
    {stored_type::f80, "f80", "f80", 128, dtype::f64, true},
    {stored_type::f128, "f128", "f128", 128, dtype::f64, true},
    {stored_type::long_double, "f80", "longdouble", 128, dtype::f64, true},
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
