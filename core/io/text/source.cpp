#include "io/text/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/text/words.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::size_t block = std::size_t{256} << 10;

}  // namespace

source::source(byte_reader read, std::optional<std::uint64_t> size, const journal& log,
               progress& monitor)
    : read_(std::move(read)), size_(size), log_(log), monitor_(monitor) {}

bool source::read_more() {
  constexpr std::size_t most = limits::text_row.most;
  const std::size_t kept = end_ - begin_;
  if (ended_ || kept >= most) return false;
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  // Doubling keeps the rescans of one long row linear.
  append_decoded(std::max(block, std::min(kept, most - kept)));
  unify_line_ends(kept);
  buffer_[end_] = '\n';

  const double fraction =
      size_.value_or(0) == 0 ? -1 : static_cast<double>(bytes_read_) / static_cast<double>(*size_);
  monitor_.report("reading text", std::min(fraction, 1.0));
  return true;
}

bool source::skip_line() {
  bool any = false;
  do {
    const std::size_t line_end = text().find('\n');
    if (line_end != std::string_view::npos) {
      consume(line_end + 1);
      return true;
    }
    any = any || begin_ != end_;
    begin_ = end_;
  } while (read_more());
  return any;
}

std::size_t source::fill(char* to, std::size_t bytes) {
  std::size_t filled = 0;
  while (filled < bytes && !ended_) {
    const std::size_t got = read_({to + filled, bytes - filled});
    ended_ = got == 0;
    filled += got;
  }
  bytes_read_ += filled;
  return filled;
}

void source::append_decoded(std::size_t bytes) {
  if (buffer_.size() <= end_ + bytes) buffer_.resize(end_ + bytes + 1);
  char* const fresh = buffer_.data() + end_;
  std::string_view got(fresh, fill(fresh, bytes));
  if (!encoding_) {
    encoding_ = detect_encoding(got);
    got.remove_prefix(encoding_->mark_bytes);
    std::memmove(fresh, got.data(), got.size());
    got = {fresh, got.size()};
  }
  if (encoding_->unit == 1) {
    end_ += got.size();
    return;
  }
  undecoded_ += got;
  buffer_.resize(end_);
  undecoded_.erase(0, transcode(undecoded_, *encoding_, buffer_));
  end_ = buffer_.size();
  buffer_ += '\n';
  if (ended_ && !undecoded_.empty()) {
    log_.fail(fmt::format("the UTF-{} text ends inside a character, so it was cut short",
                          8 * encoding_->unit));
  }
}

void source::unify_line_ends(std::size_t from) {
  char* const first = buffer_.data() + from;
  const char* const last = buffer_.data() + end_;
  if (first == last) return;
  const char* in = after_return_ && *first == '\n' ? first + 1 : first;
  after_return_ = last[-1] == '\r';
  char* out = first;
  while (in != last) {
    const auto left = static_cast<std::size_t>(last - in);
    // For short lines, calls cost more than the copy. A whole word may be copied once enough has
    // been dropped for it to end before the text that is still to be read.
    const bool by_word = in - out >= word::size && left >= word::size;
    const std::size_t run =
        by_word ? word(in).find('\r') : std::min(std::string_view(in, left).find('\r'), left);
    if (by_word) {
      std::memcpy(out, in, word::size);
    } else if (out != in) {
      std::memmove(out, in, run);
    }
    out += run;
    in += run;
    if (in == last || *in != '\r') continue;
    in += in + 1 != last && in[1] == '\n' ? 2 : 1;
    *out++ = '\n';
  }
  end_ = static_cast<std::size_t>(out - buffer_.data());
}

}  // namespace sumscope::io::text
