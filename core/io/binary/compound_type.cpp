#include <fmt/format.h>

#include <charconv>

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

std::optional<compound_type> compound_of_code(char letter, std::uint64_t size,
                                              std::string_view unit) {
  const auto row = [&](std::string_view prefix, stored_type part) {
    return compound_type{fmt::format("{}{}", prefix, size), &element_type_of(part), size};
  };
  switch (letter) {
    case 'c': {
      if (size != 4 && size != 8 && size != 16 && size != 32) return std::nullopt;
      const element_type* part = size == 32 ? &element_type_of(stored_type::long_double)
                                            : find_element_type(fmt::format("f{}", 4 * size));
      return compound_type{fmt::format("c{}", 8 * size), part, 2, true};
    }
    case 'S': return row("bytes", stored_type::u8);
    case 'U': return row("str", stored_type::u32);
    case 'V': return row("void", stored_type::u8);
    case 'M':
    case 'm':
      if (size != 8) return std::nullopt;
      return compound_type{fmt::format("{}64{}", letter == 'M' ? "datetime" : "timedelta", unit),
                           &element_type_of(stored_type::i64)};
    default: return std::nullopt;
  }
}

std::optional<compound_type> find_compound_type(std::string_view name) {
  constexpr std::pair<std::string_view, char> prefixes[] = {
      {"complex", 'c'}, {"c", 'c'},        {"bytes", 'S'},    {"str", 'U'},
      {"void", 'V'},    {"datetime", 'M'}, {"timedelta", 'm'}};
  for (const auto& [prefix, letter] : prefixes) {
    if (!name.starts_with(prefix)) continue;
    std::uint32_t number = 0;
    const auto [end, status] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
    const bool dated = letter == 'M' || letter == 'm';
    const bool in_bits = dated || letter == 'c';
    if (status != std::errc{} || (!dated && end != name.end()) || (in_bits && number % 8 != 0)) {
      return std::nullopt;
    }
    return compound_of_code(letter, in_bits ? number / 8 : number, {end, name.end()});
  }
  return std::nullopt;
}

}  // namespace sumscope::io
