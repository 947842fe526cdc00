#include "io/text/journal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope::io::text {
namespace {

std::string words_for(place where) {
  if (where.column == 0) return fmt::format("line {}", where.line);
  return fmt::format("line {}, column {}", where.line, where.column);
}

}  // namespace

journal::journal(std::string_view path) : path_(path == "-" ? "standard input" : path) {}

void journal::fail(std::string_view message) const {
  throw error(fmt::format("{}: {}", printable(path_), message));
}

void journal::fail_at(place where, std::string_view message) const {
  fail(fmt::format("{}: {}", words_for(where), message));
}

void journal::note(std::string sentence) { entries_.push_back({{}, std::move(sentence)}); }

void journal::mention(std::string_view what, place where, std::string_view text) {
  for (entry& earlier : entries_) {
    if (earlier.what != what) continue;
    ++earlier.more;
    return;
  }
  entries_.push_back({what, fmt::format("{}: {} ({})", what, excerpt(text), words_for(where))});
}

std::vector<std::string> journal::notes() const {
  std::vector<std::string> sentences;
  sentences.reserve(entries_.size());
  for (const entry& e : entries_) {
    sentences.push_back(e.more == 0 ? e.sentence + '.'
                                    : fmt::format("{} and {} more.", e.sentence, e.more));
  }
  return sentences;
}

std::string excerpt(std::string_view text) {
  std::size_t keep = std::min<std::size_t>(text.size(), 48);
  while (keep > 0 && keep < text.size() && (text[keep] & 0xc0) == 0x80) --keep;
  return quote(keep == text.size() ? std::string(text) : std::string(text.substr(0, keep)) + "...");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace sumscope::io::text
