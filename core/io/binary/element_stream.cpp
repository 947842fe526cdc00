#include "io/binary/element_stream.hpp"

namespace sumscope::io {

entry as_parts(entry e) {
  if (e.type != nullptr) return e;
  e.type = e.compound->part;
  if (!e.strides.empty()) e.strides.push_back(e.type->bits / 8);
  e.shape.push_back(e.compound->parts);
  return e;
}

byte_reader read_pieces(std::function<std::string_view()> next) {
  struct state {
    std::function<std::string_view()> next;
    std::string_view left = {};
    bool ended = false;
  };
  return [s = std::make_shared<state>(state{std::move(next)})](std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size() && !s->ended) {
      if (s->left.empty()) s->left = s->next();
      s->ended = s->left.empty();
      const std::size_t got = s->left.copy(&buffer[filled], buffer.size() - filled);
      s->left.remove_prefix(got);
      filled += got;
    }
    return filled;
  };
}

byte_reader read_region(const region& bytes) {
  return [bytes, done = std::size_t{0}](std::span<char> buffer) mutable {
    const std::size_t got = bytes.bytes().copy(buffer.data(), buffer.size(), done);
    bytes.done_with(done, got);
    done += got;
    return got;
  };
}

byte_reader read_elements(const entry& e, const std::string& label) {
  struct state {
    state(entry array, const std::string& name)
        : parts(as_parts(std::move(array))),
          cache(name, progress::none()),
          pieces(parts, cache, 1 << 16) {}

    entry parts;
    source_cache cache;
    piece_reader pieces;
  };
  return read_pieces([s = std::make_shared<state>(e, label)] {
    const piece_reader::piece piece = s->pieces.next();
    return std::string_view(piece.bytes, s->parts.type->bytes_of(piece.count));
  });
}

}  // namespace sumscope::io
