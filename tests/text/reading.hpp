#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "io/text_input.hpp"

namespace sumscope::test {

/// Options written as on the command line, without the dashes: `select=a skip=2 no-header`.
inline io::request request_of(std::string_view words) {
  io::request wanted;
  wanted.path = "in.csv";
  for (const std::string_view word : split(words, ' ')) {
    const std::string_view key = word.substr(0, word.find('='));
    const std::string value(word.substr(std::min(key.size() + 1, word.size())));
    if (key == "select") wanted.select.push_back(value);
    if (key == "dtype") wanted.declared_type = value;
    if (key == "skip") wanted.skip = std::stoull(value);
    if (key == "delimiter") wanted.delimiter = value;
    if (key == "decimal") wanted.decimal = value;
    if (key == "thousands") wanted.thousands = value;
    if (key == "header" || key == "no-header") wanted.header = key == "header";
    if (key == "encoding") wanted.encoding = value;
    if (key == "totals") wanted.totals = value;
    if (key == "comment") wanted.comment = value;
    if (key == "missing") wanted.missing.push_back(value);
    if (key == "matrix") wanted.as_matrix = true;
    if (key == "typed") wanted.sum_as_typed = true;
  }
  return wanted;
}

/// Hands `text` over in pieces of at most `piece` bytes, as a pipe does.
inline io::byte_reader reader_of(std::string_view text, std::size_t piece) {
  return [text, piece](std::span<char> to) mutable {
    const std::size_t count = text.copy(to.data(), std::min(to.size(), piece));
    text.remove_prefix(count);
    return count;
  };
}

struct reading {
  std::vector<io::array> arrays;
  std::string notes;  ///< one a line
};

inline reading read_text(std::string_view text, std::string_view options = "") {
  const auto input =
      io::open_text(reader_of(text, 4093), text.size(), request_of(options), progress::none());
  reading result;
  input->load_each([&](io::array a) { result.arrays.push_back(std::move(a)); });
  for (const std::string& note : input->notes()) result.notes += note + '\n';
  return result;
}

}  // namespace sumscope::test
