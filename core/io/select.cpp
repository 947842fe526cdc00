#include "io/select.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

/// Where the UTF-8 character that starts at `at` ends.
std::size_t after_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && (text[at] & 0xc0) == 0x80) ++at;
  return at;
}

std::string folded(std::string_view text) {
  std::string lower(text.substr(0, 200));
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string nearest_names(const std::vector<std::string>& names, std::string_view pattern) {
  constexpr std::size_t max_shown = 5;
  if (names.empty()) return "it has none";
  const std::string wanted = folded(pattern);
  // A name that contains the pattern comes first: people type the tail of a long name.
  std::vector<std::pair<std::size_t, std::size_t>> ranked;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string name = folded(names[i]);
    const bool contains = name.find(wanted) != std::string::npos;
    ranked.emplace_back(edit_distance(wanted, name) + (contains ? 0 : 1000), i);
  }
  const bool all = names.size() <= max_shown;
  if (!all) std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(ranked.size(), max_shown));
  std::vector<std::string> shown;
  shown.reserve(ranked.size());
  for (const auto& [distance, i] : ranked) shown.push_back(quote(names[i]));
  if (all) return "it has " + join_words(shown, "and");
  return fmt::format("the nearest of its {} are {}", names.size(), join_words(shown, "and"));
}

// Only the latest star is ever retried, so no pattern takes more than quadratic time. fnmatch would
// give a meaning to brackets and backslashes, which occur in names: `time [s]`.
bool name_matches(std::string_view pattern, std::string_view name) {
  std::size_t p = 0;
  std::size_t n = 0;
  std::size_t after_star = 0;
  std::size_t star_end = 0;
  while (n < name.size()) {
    const bool more = p < pattern.size();
    if (more && pattern[p] == '*') {
      after_star = ++p;
      star_end = n;
    } else if (more && (pattern[p] == '?' || pattern[p] == name[n])) {
      n = pattern[p++] == '?' ? after_character(name, n) : n + 1;
    } else if (after_star != 0) {
      p = after_star;
      n = star_end = after_character(name, star_end);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::vector<std::size_t> find_names(const std::vector<std::string>& names,
                                    std::string_view pattern) {
  const bool exact = std::ranges::find(names, pattern) != names.end();
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (exact ? names[i] == pattern : name_matches(pattern, names[i])) found.push_back(i);
  }
  return found;
}

void fail_to_select(const std::vector<std::string>& names, std::string_view pattern,
                    std::string_view noun, std::string_view path) {
  throw error(fmt::format("{}: no {} matches {}; {}", printable(path), noun,
                          option_text("select", quote(pattern)), nearest_names(names, pattern)));
}

std::vector<std::size_t> select_names(const std::vector<std::string>& names,
                                      const std::vector<std::string>& patterns,
                                      std::string_view noun, std::string_view path) {
  std::vector<std::size_t> picked;
  std::vector<bool> taken(names.size());
  for (const std::string& pattern : patterns) {
    const std::vector<std::size_t> found = find_names(names, pattern);
    for (const std::size_t i : found) {
      if (!taken[i]) picked.push_back(i);
      taken[i] = true;
    }
    if (found.empty()) fail_to_select(names, pattern, noun, path);
  }
  return picked;
}

}  // namespace sumscope::io
