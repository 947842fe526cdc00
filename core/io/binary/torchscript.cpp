#include "io/binary/torchscript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace sumscope::io {
namespace {

/// It follows a `.` in a class's name, and a `/` in its file's.
constexpr std::string_view mangle_mark = "___torch_mangle_";

std::string_view number_after_mark(std::string_view text, std::size_t mark) {
  text.remove_prefix(mark + mangle_mark.size());
  return text.substr(0, text.find_first_not_of("0123456789"));
}

using class_numbers = std::map<std::string, std::size_t, std::less<>>;

void renumber(std::string& text, const class_numbers& numbers) {
  std::string out;
  std::size_t done = 0;
  for (std::size_t at = text.find(mangle_mark, 1); at != npos;
       at = text.find(mangle_mark, at + 1)) {
    const auto number = numbers.find(number_after_mark(text, at));
    if (number == numbers.end() || at <= done) continue;
    out.append(text, done, at - 1 - done);
    // The first of its name has no number, as in a process's first trace.
    if (number->second != 0)
      out += fmt::format("{}{}{}", text[at - 1], mangle_mark, number->second);
    done = at + mangle_mark.size() + number->first.size();
  }
  if (done != 0) text = out.append(text, done);
}

}  // namespace

void renumber_script_classes(std::vector<plain_value>& values) {
  std::map<std::string, std::size_t> namesakes;
  for (const plain_value& v : values) {
    if (v.name.starts_with("code/") && v.name.find(mangle_mark) == npos) namesakes[v.name] = 1;
  }
  class_numbers numbers;
  for (const plain_value& v : values) {
    const std::size_t at = v.name.find(mangle_mark);
    if (!v.name.starts_with("code/") || at == npos) continue;
    numbers.emplace(number_after_mark(v.name, at), namesakes[v.name.substr(0, at - 1) + ".py"]++);
  }
  if (numbers.empty()) return;
  for (plain_value& v : values) {
    renumber(v.name, numbers);
    renumber(v.text, numbers);
  }
}

}  // namespace sumscope::io
