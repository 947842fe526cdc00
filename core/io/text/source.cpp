#include "io/text/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/utf8.hpp"
#include "io/text/cells.hpp"
#include "io/text/words.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::size_t block = std::size_t{256} << 10;

}  // namespace

source::source(byte_reader read, std::optional<std::uint64_t> size, const std::string& encoding,
               const journal& log, progress& monitor)
    : read_(std::move(read)), size_(size), log_(log), monitor_(monitor), encoding_(encoding) {
  if (!encoding.empty()) decoder_ = transcoder::open(encoding, "UTF-8");
  if (!encoding.empty() && !decoder_) {
    throw error("--encoding takes a name that `iconv -l` lists, such as utf-16 or cp1252, not " +
                quote(encoding));
  }
  read_more();
  if (text().starts_with(byte_order_mark)) consume(byte_order_mark.size());
}

bool source::read_more() {
  constexpr std::size_t most = limits::text_row.most;
  const std::size_t kept = end_ - begin_;
  if (ended_ || kept >= most) return false;
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  // Doubling keeps the rescans of one long row linear.
  const bool decoded = append_decoded(std::max(block, std::min(kept, most - kept)));
  unify_line_ends(kept);
  buffer_[end_] = '\n';
  unchecked_ += end_ - kept;
  check_characters(decoded);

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
      ++line;
      return true;
    }
    any = any || begin_ != end_;
    begin_ = end_ - unchecked_;
  } while (read_more());
  line += any ? 1 : 0;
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

/// False if the text ends early, at bytes that --encoding does not explain.
bool source::append_decoded(std::size_t bytes) {
  if (buffer_.size() <= end_ + bytes) buffer_.resize(end_ + bytes + 1);
  const std::size_t got = fill(buffer_.data() + end_, bytes);
  if (!decoder_) {
    end_ += got;
    return true;
  }
  std::string_view rest = undecoded_.append(buffer_, end_, got);
  buffer_.resize(end_);
  const bool valid = decoder_->convert(rest, buffer_);
  if (ended_) decoder_->finish(buffer_);
  undecoded_.erase(0, undecoded_.size() - rest.size());
  end_ = buffer_.size();
  buffer_ += '\n';
  return valid && (undecoded_.empty() || !ended_);
}

/// A zero byte is well-formed UTF-8, but it is how UTF-16 and binary data show.
void source::check_characters(bool decoded) {
  const std::string_view all = text();
  std::size_t at = all.size() - std::min(unchecked_, all.size());
  // With no branch, this compiles to vector instructions.
  unsigned char high_bits = 0;
  for (const char c : all.substr(at)) high_bits |= c | (c - 1);
  if (high_bits < 0x80) at = all.size();
  while (at < all.size()) {
    for (int run = word::size; run == word::size && all.size() - at > word::size; at += run) {
      run = word(all.data() + at).leading_ascii();
    }
    const utf8_character c = first_character({all.data() + at, all.end()});
    if (c.code == 0) break;
    at += c.bytes;
  }
  // The rest of a character may be in the next block.
  unchecked_ = all.size() - at;
  if (decoded && unchecked_ < (ended_ ? 1 : 4)) return;
  const std::string_view before = all.substr(0, at);
  log_.fail({line + static_cast<std::uint64_t>(std::ranges::count(before, '\n'))},
            "{} is not {} text, or is cut short; name its encoding with --encoding, such as utf-16 "
            "or cp1252, or for binary numbers pass --format raw and --dtype",
            excerpt(rest_of_line(all.data() + (before.rfind('\n') + 1), all.end())),
            decoder_ ? printable(encoding_) : "UTF-8");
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
