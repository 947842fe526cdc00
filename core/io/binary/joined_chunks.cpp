#include "io/binary/joined_chunks.hpp"

#include <algorithm>
#include <map>

#include "io/binary/element_stream.hpp"

namespace sumscope::io {
namespace {

std::string_view type_name(const entry& e) {
  return e.type != nullptr ? e.type->name : e.compound ? std::string_view(e.compound->name) : "";
}

/// C order through the whole meets each chunk's elements in that chunk's own C order. So each is
/// read straight through, in runs, and only those that the current position lies among are open.
class chunk_merger {
 public:
  chunk_merger(std::vector<tensor_chunk> chunks, std::vector<std::uint64_t> shape,
               std::uint64_t element_bytes, std::string label)
      : shape_(std::move(shape)), element_bytes_(element_bytes), label_(std::move(label)) {
    for (tensor_chunk& chunk : chunks) wait({std::move(chunk)});
  }

  std::size_t operator()(std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size() && (left_ != 0 || start_run())) {
      const std::size_t size = std::min<std::uint64_t>(left_, buffer.size() - filled);
      if (current_.read(buffer.subspan(filled, size)) != size) fail();
      filled += size;
      left_ -= size;
      if (left_ == 0) end_run();
    }
    return filled;
  }

 private:
  struct cursor {
    tensor_chunk chunk;
    std::uint64_t done = 0;  ///< elements
    byte_reader read = {};
  };

  [[noreturn]] void fail() const { throw error(label_ + ": its chunks overlap"); }

  void wait(cursor next) {
    const std::vector<std::uint64_t>& lengths = next.chunk.stored.shape;
    std::uint64_t index = 0, stride = 1, rest = next.done;
    for (std::size_t d = shape_.size(); d-- != 0; stride *= shape_[d]) {
      index += (next.chunk.corner[d] + rest % lengths[d]) * stride;
      rest /= lengths[d];
    }
    if (!waiting_.emplace(index, std::move(next)).second) fail();
  }

  bool start_run() {
    if (waiting_.empty()) return false;
    auto first = waiting_.extract(waiting_.begin());
    if (first.key() != position_) fail();
    current_ = std::move(first.mapped());
    if (!current_.read) current_.read = read_elements(current_.chunk.stored, label_);
    std::uint64_t run = 1;
    for (std::size_t d = shape_.size(); d-- != 0;) {
      run *= current_.chunk.stored.shape[d];
      if (current_.chunk.stored.shape[d] != shape_[d]) break;
    }
    current_.done += run;
    position_ += run;
    left_ = run * element_bytes_;
    return true;
  }

  void end_run() {
    if (current_.done != count_of(current_.chunk.stored)) return wait(std::move(current_));
    char beyond = 0;
    current_.read({&beyond, 1});  // which compares its checksum
  }

  std::vector<std::uint64_t> shape_;
  std::uint64_t element_bytes_;
  std::string label_;
  std::map<std::uint64_t, cursor> waiting_;  // by the index of the next element in the whole
  cursor current_;
  std::uint64_t position_ = 0;
  std::uint64_t left_ = 0;  // bytes of the current run
};

}  // namespace

std::optional<entry> joined_chunks(std::vector<tensor_chunk> chunks,
                                   const std::vector<std::uint64_t>& shape,
                                   const std::string& label) {
  if (chunks.empty()) return std::nullopt;
  entry first = chunks[0].stored;
  if (chunks.size() == 1 && first.shape == shape) return first;
  if (type_name(first).empty()) return std::nullopt;
  const std::uint64_t element_bytes = first.type != nullptr
                                          ? first.type->bits / 8
                                          : first.compound->part->bytes_of(first.compound->parts);
  if (element_bytes == 0) return std::nullopt;
  const std::uint64_t count = checked_count(shape, element_bytes, label);
  uint128 covered = 0;
  for (const auto& [corner, stored] : chunks) {
    if (type_name(stored) != type_name(first) || stored.meaning || corner.size() != shape.size() ||
        stored.shape.size() != shape.size()) {
      return std::nullopt;
    }
    for (std::size_t d = 0; d < shape.size(); ++d) {
      if (corner[d] > shape[d] || stored.shape[d] > shape[d] - corner[d]) return std::nullopt;
    }
    covered += count_of(stored);
  }
  if (covered != count) return std::nullopt;
  std::erase_if(chunks, [](const tensor_chunk& chunk) { return count_of(chunk.stored) == 0; });
  entry whole;
  whole.type = first.type;
  whole.compound = first.compound;
  whole.contents = first.contents;
  whole.shape = shape;
  whole.source = std::make_shared<byte_source>(byte_source{count * element_bytes});
  whole.source->open = [chunks = std::move(chunks), shape, element_bytes, label]() -> byte_reader {
    return [merger = std::make_shared<chunk_merger>(chunks, shape, element_bytes, label)](
               std::span<char> buffer) { return (*merger)(buffer); };
  };
  return whole;
}

}  // namespace sumscope::io
