// Cuts a pickle into opcodes and their arguments, as Python's pickletools documents them.
#pragma once

#include <cstdint>
#include <string_view>

namespace sumscope::io {

struct opcode {
  char code = 0;
  /// Without its length or its line end. That of GLOBAL and INST is two lines.
  std::string_view argument = {};

  /// The argument as a little-endian number of up to eight bytes.
  std::uint64_t number() const;
};

class opcode_reader {
 public:
  /// Both must outlive this.
  opcode_reader(std::string_view bytes, std::string_view label) : bytes_(bytes), label_(label) {}

  opcode next();
  std::size_t position() const { return position_; }

  /// Throws `error`, with the position.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::string_view take(std::uint64_t size);
  std::string_view take_lines(int count);

  std::string_view bytes_;
  std::string_view label_;
  std::size_t position_ = 0;
};

}  // namespace sumscope::io
