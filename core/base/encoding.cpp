#include "base/encoding.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>

namespace sumscope {

transcoder::transcoder(void* state)
    : state_(state, [](void* open) { iconv_close(static_cast<iconv_t>(open)); }) {}

std::optional<transcoder> transcoder::open(const std::string& from, const std::string& to) {
  iconv_t state = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(state) == -1) return std::nullopt;
  return transcoder(state);
}

bool transcoder::convert(std::string_view& bytes, std::string& out) {
  while (!bytes.empty()) {
    std::size_t left = bytes.size();
    std::size_t room = 2 * left + 16;
    out.resize(out.size() + room);
    char* from = const_cast<char*>(bytes.data());
    char* to = out.data() + out.size() - room;
    const std::size_t result = iconv(static_cast<iconv_t>(state_.get()), &from, &left, &to, &room);
    const int cause = result == static_cast<std::size_t>(-1) ? errno : 0;
    out.resize(out.size() - room);
    bytes.remove_prefix(bytes.size() - left);
    if (cause != E2BIG) return cause == 0 || cause == EINVAL;
  }
  return true;
}

void transcoder::finish(std::string& out) {
  char last[32];
  char* to = last;
  std::size_t room = sizeof last;
  iconv(static_cast<iconv_t>(state_.get()), nullptr, nullptr, &to, &room);
  out.append(last, to);
}

std::optional<std::string> transcode(std::string_view bytes, const std::string& from,
                                     const std::string& to) {
  std::optional<transcoder> with = transcoder::open(from, to);
  std::string out;
  if (!with || !with->convert(bytes, out) || !bytes.empty()) return std::nullopt;
  with->finish(out);
  return out;
}

}  // namespace sumscope
