#include "io/text/label.hpp"

#include <algorithm>
#include <array>

#include "io/text/cells.hpp"

namespace sumscope::io::text {
namespace {

struct known_word {
  std::string_view word;
  label kind;
};

constexpr known_word known_words[] = {
    {"total", label::total},   {"totals", label::total},      {"subtotal", label::total},
    {"summe", label::total},   {"grand total", label::total}, {"gesamt", label::total},
    {"totale", label::total},  {"totaal", label::total},      {"合计", label::total},
    {"合計", label::total},    {"Итого", label::total},       {"sum", label::sum},
    {"overall", label::sum},   {"mean", label::mean},         {"average", label::mean},
    {"avg", label::mean},      {"median", label::statistic},  {"min", label::statistic},
    {"max", label::statistic}, {"std", label::statistic},     {"count", label::statistic}};

constexpr std::size_t key_of(std::string_view text) {
  return static_cast<std::size_t>((text[0] & 31) << 5 | (text[1] & 31));
}

/// The first two letters turn most labels away at once.
constexpr std::array<bool, 1024> possible_starts = [] {
  std::array<bool, 1024> possible{};
  for (const known_word& known : known_words) possible[key_of(known.word)] = true;
  return possible;
}();

}  // namespace

label label_of(std::string_view text) {
  if (text.size() < 3 || !possible_starts[key_of(text)]) return label::ordinary;
  for (const auto& [word, kind] : known_words) {
    if (!std::ranges::equal(text.substr(0, word.size()), word,
                            [](char a, char b) { return lower_case(a) == b; })) {
      continue;
    }
    const std::string_view rest = text.substr(word.size());
    if (rest.empty() || rest == ":") return kind;
    if (rest.find_first_of(" :=(") == 0) return kind == label::total ? label::sum : kind;
  }
  return label::ordinary;
}

}  // namespace sumscope::io::text
