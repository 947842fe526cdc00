#pragma once

#include "base/encoding.hpp"
#include "io/limits.hpp"
#include "io/text/journal.hpp"
#include "io/text_input.hpp"

namespace sumscope::io::text {

/// A window that slides over the input. It holds UTF-8, with '\n' for every line end.
class source {
 public:
  source(byte_reader read, std::optional<std::uint64_t> size, const std::string& encoding,
         const journal& log, progress& monitor);

  /// What has been read and not consumed. In memory a '\n' follows it, which stops any scan.
  std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// Whether `text` reaches the end of the input.
  bool ended() const { return ended_; }

  void consume(std::size_t bytes) { begin_ += bytes; }
  /// Lengthens `text`, which moves. False if the input has ended or the window has reached
  /// `limits::text_row`.
  bool read_more();
  /// Consumes through the next line end, however far it is. False if nothing was left.
  bool skip_line();

  /// The line at which `text` starts. Whoever consumes a line end counts it.
  std::uint64_t line = 1;

 private:
  std::size_t fill(char* to, std::size_t bytes);
  bool append_decoded(std::size_t bytes);
  void check_characters(bool decoded);
  void unify_line_ends(std::size_t from);

  byte_reader read_;
  std::optional<std::uint64_t> size_;
  const journal& log_;
  progress& monitor_;

  std::string buffer_ = "\n";
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t unchecked_ = 0;  ///< bytes at the end of the window
  std::string encoding_;
  std::optional<transcoder> decoder_;
  std::string undecoded_;
  std::uint64_t bytes_read_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace sumscope::io::text
