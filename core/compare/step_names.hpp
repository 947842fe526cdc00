// What the names of a run's checkpoints say about when each was saved.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope::compare {

/// When something was saved, as far as its name tells.
struct save_time {
  /// Epochs cannot be placed among steps, and the first is likely to end after the first steps.
  enum class era : std::uint8_t { start, steps, epochs, end };
  era in = era::end;
  std::vector<std::uint64_t> numbers;  ///< such as an epoch and a step within it

  auto operator<=>(const save_time&) const = default;
};

/// What the word before a whole number says that it counts. `saves` may be steps or epochs.
enum class counts : std::uint8_t { unknown, steps, saves, epochs, other };

/// A file, or a numbered folder with the files in it.
struct saved_item {
  std::string name;
  std::string series;  ///< `name` with `#` for each number, so the same at every step
  save_time time;
  counts unit = counts::unknown;             ///< of the last of `time.numbers`
  std::map<std::string, std::string> files;  ///< by the part of the path after `name`
};

/// Sorts one folder's files into items, earliest first.
std::vector<saved_item> saved_items(const std::vector<std::string>& paths);

/// `name` less an extension such as `.h5` or `.bin.index.json`, whose digit numbers nothing.
std::string_view without_extension(std::string_view name);

inline constexpr std::string_view index_suffix = ".index.json";

}  // namespace sumscope::compare
