// Text in an encoding other than UTF-8, by iconv.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sumscope {

/// Converts a stream, piece by piece. Encodings have the names that `iconv -l` lists.
class transcoder {
 public:
  /// Empty if iconv does not know both names.
  static std::optional<transcoder> open(const std::string& from, const std::string& to);

  /// Moves the whole characters of `bytes` to the end of `out`, and leaves one that is cut short.
  /// False if it stopped at bytes that are no character, or at one that the target lacks.
  bool convert(std::string_view& bytes, std::string& out);

  /// Appends the last character, which some encodings hold back in case an accent follows.
  void finish(std::string& out);

 private:
  explicit transcoder(void* state);

  std::shared_ptr<void> state_;
};

/// All of `bytes` in another encoding. Empty if they are not text in `from` that `to` can hold.
std::optional<std::string> transcode(std::string_view bytes, const std::string& from,
                                     const std::string& to);

}  // namespace sumscope
