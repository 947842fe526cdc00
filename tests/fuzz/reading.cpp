#include "fuzz/reading.hpp"

#include <map>

#include "compare/contents.hpp"
#include "fuzz/target.hpp"

namespace sumscope::fuzz {
namespace {

std::string_view bytes_of(values x) { return {static_cast<const char*>(x.data), x.bytes()}; }

std::string described(const io::description& info, std::string_view bits) {
  std::string text = info.name + ' ' + info.source_type;
  std::uint64_t count = 1;
  for (const std::uint64_t length : info.shape) {
    text += ' ' + std::to_string(length);
    count *= length;
  }
  require(count == info.count, "the shape fits the count");
  require(bits.size() == count * size_of(info.type), "the values fit the count");
  return text.append(" less ").append(std::to_string(info.skipped)).append(": ").append(bits);
}

/// As `fingerprint` and `diff` do, which also read what cannot be summed.
void read_stored_bits(io::catalogue found) {
  const compare::contents all = compare::contents_of(std::move(found));
  io::source_cache cache(all.label, progress::none());
  for (const compare::stored_tensor& t : all.tensors) {
    compare::tensor_reader reader(t, cache, compare::tensor_reader::length_for(t, t));
    std::string bits;
    for (auto piece = reader.next(); piece.count != 0; piece = reader.next()) {
      bits.append(piece.bytes, t.plain.type->bytes_of(piece.count));
    }
    require(bits.size() == t.bytes(), "a tensor has the bytes that it claims");
  }
}

}  // namespace

io::file file_of(std::string_view bytes, bool as_pipe) {
  io::file made{"x", "x", std::string(bytes.substr(0, 4096)), {}, {}, as_pipe};
  made.read = [rest = std::make_shared<std::string_view>(bytes)](std::span<char> buffer) {
    const std::size_t got = rest->copy(buffer.data(), buffer.size());
    rest->remove_prefix(got);
    return got;
  };
  if (!as_pipe) made.mapped = io::region::borrowed(bytes);
  return made;
}

std::string loaded(io::input& source) {
  std::string text;
  source.load_each([&](const io::array& a) { text += described(a.info, bytes_of(a.data)); });
  for (const std::string& note : source.notes()) require_printable(note);
  return text;
}

std::string streamed(io::input& source) {
  std::map<std::size_t, std::string> bits;
  const auto found =
      source.stream([&](std::size_t i, values chunk) { bits[i] += bytes_of(chunk); });
  std::string text;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i]) text += described(*found[i], bits[i]);
  }
  return text;
}

void read_every_way(io::catalogue found) {
  std::erase_if(found.entries, [](const io::entry& e) { return io::count_of(e) > 1 << 14; });
  found.entries.resize(std::min<std::size_t>(found.entries.size(), 64));
  read_stored_bits(found);
  io::request wanted;
  for (const io::entry& e : found.entries) {
    if (e.untagged_bytes == 1) wanted.declared_type = "f8e4m3";
    if (e.untagged_bytes == 2) wanted.declared_type = "bf16";
  }
  const auto source = io::open_catalogue(std::move(found), wanted, progress::none());
  const std::string first = streamed(*source);
  require(loaded(*source) == first, "loading equals streaming");
}

}  // namespace sumscope::fuzz
