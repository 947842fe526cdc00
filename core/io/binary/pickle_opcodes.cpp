#include "io/binary/pickle_opcodes.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"

namespace sumscope::io {
namespace {

struct argument_form {
  enum class kind : std::uint8_t { unknown, bytes, counted, lines };
  kind is = kind::unknown;
  std::uint8_t size = 0;  ///< in bytes, of the count in bytes, or in lines
};

constexpr std::array<argument_form, 256> argument_forms = [] {
  using enum argument_form::kind;
  std::array<argument_form, 256> forms{};
  const auto set = [&](argument_form form, std::string_view codes) {
    for (const char code : codes) forms[static_cast<unsigned char>(code)] = form;
  };
  set({bytes, 0}, ".(012N)]}tldaesuRobQ\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94\x97\x98");
  set({bytes, 1}, "Kqh\x80\x82");
  set({bytes, 2}, "M\x83");
  set({bytes, 4}, "Jrj\x84");
  set({bytes, 8}, "G\x95");
  set({counted, 1}, "UC\x8a\x8c");
  set({counted, 4}, "TXB\x8b");
  set({counted, 8}, "\x8d\x8e\x96");
  set({lines, 1}, "ILFSVPpg");
  set({lines, 2}, "ci");
  return forms;
}();

}  // namespace

std::uint64_t opcode::number() const {
  std::uint64_t value = 0;
  argument.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

opcode opcode_reader::next() {
  const char code = take(1)[0];
  const argument_form form = argument_forms[static_cast<unsigned char>(code)];
  switch (form.is) {
    case argument_form::kind::bytes: return {code, take(form.size)};
    case argument_form::kind::counted: return {code, take(opcode{code, take(form.size)}.number())};
    case argument_form::kind::lines: return {code, take_lines(form.size)};
    default: fail(fmt::format("unknown opcode 0x{:02x}", static_cast<unsigned char>(code)));
  }
}

void opcode_reader::fail(std::string_view problem) const {
  throw error(fmt::format("{}: damaged pickle or PyTorch checkpoint: {} at byte {} of the pickle",
                          label_, problem, position_));
}

std::string_view opcode_reader::take(std::uint64_t size) {
  if (size > bytes_.size() - position_) fail("it is cut short");
  position_ += size;
  return {bytes_.data() + position_ - size, size};
}

std::string_view opcode_reader::take_lines(int count) {
  const std::size_t start = position_;
  for (; count != 0; --count) {
    take(bytes_.substr(position_).find('\n'));
    take(1);
  }
  return bytes_.substr(start, position_ - 1 - start);
}

}  // namespace sumscope::io
