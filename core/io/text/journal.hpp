#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope::io::text {

/// Both count from 1. A column is a cell of its line, not a character; 0 means the whole line.
struct place {
  std::uint64_t line = 0;
  std::uint64_t column = 0;
};

/// Words the errors and gathers the notes of one input.
class journal {
 public:
  explicit journal(std::string_view path);

  const std::string& path() const { return path_; }

  [[noreturn]] void fail(std::string_view message) const;
  template <class... Args>
  [[noreturn]] void fail(place where, fmt::format_string<Args...> message, Args&&... args) const {
    fail_at(where, fmt::format(message, std::forward<Args>(args)...));
  }

  void note(std::string sentence);
  /// Counts one more case of `what`, a literal. Its note shows the first case and the count.
  void mention(std::string_view what, place where, std::string_view text);

  std::vector<std::string> notes() const;

 private:
  struct entry {
    std::string_view what;
    std::string sentence;
    std::uint64_t more = 0;
  };

  [[noreturn]] void fail_at(place where, std::string_view message) const;

  std::string path_;
  std::vector<entry> entries_;
};

/// A cell or line in quotes, short and safe to print.
std::string excerpt(std::string_view text);

/// "1 cell", "2 cells".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace sumscope::io::text
