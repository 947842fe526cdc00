// Tables of texts, with what each must read as or the message that it must get.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "text/reading.hpp"

namespace sumscope::test {

/// "a: 1 2 ?1 | b: 3", where ?1 is one missing cell. The shortest decimal fixes a value's bits.
inline std::string shown(const reading& result) {
  std::string text;
  for (const io::array& a : result.arrays) {
    text += (text.empty() ? "" : " | ") + a.info.name;
    if (a.info.shape.size() > 1) text += fmt::format(" {}", fmt::join(a.info.shape, "x"));
    text += ':';
    for (std::uint64_t i = 0; i < a.data.count; ++i)
      text += ' ' + shortest_text(a.data[i], a.data.type);
    if (a.info.skipped != 0) text += " ?" + std::to_string(a.info.skipped);
  }
  return text;
}

struct readable {
  std::string_view text;
  std::string_view expected;
  std::string_view note = {};  ///< part of a note; empty means no notes, and "*" any
  std::string_view options = {};
};

inline void check(std::initializer_list<readable> cases) {
  for (const readable& c : cases) {
    SCOPED_TRACE(quote(c.text) + ' ' + std::string(c.options));
    try {
      const reading result = read_text(c.text, c.options);
      EXPECT_EQ(shown(result), c.expected);
      EXPECT_TRUE(
          c.note == "*" ||
          (c.note.empty() ? result.notes.empty() : result.notes.find(c.note) != std::string::npos))
          << result.notes;
    } catch (const error& failure) {
      ADD_FAILURE() << failure.what();
    }
  }
}

struct refused {
  std::string_view text;
  std::string_view place;
  std::string_view advice;
  std::string_view options = {};
};

inline void check_refused(std::initializer_list<refused> cases) {
  for (const refused& c : cases) {
    SCOPED_TRACE(quote(c.text) + ' ' + std::string(c.options));
    try {
      const reading result = read_text(c.text, c.options);
      ADD_FAILURE() << "read as " << shown(result) << '\n' << result.notes;
    } catch (const error& failure) {
      const std::string message = failure.what();
      EXPECT_TRUE(message.find(c.place) != std::string::npos &&
                  message.find(c.advice) != std::string::npos)
          << message;
    }
  }
}

}  // namespace sumscope::test
