// --convert, for any input.
#include <algorithm>
#include <map>

#include "base/array_buffer.hpp"
#include "io/converter.hpp"

namespace sumscope::io {
namespace {

constexpr std::uint64_t chunk_length = 1 << 16;

class converted_input final : public input {
 public:
  converted_input(std::unique_ptr<input> source, dtype to, progress& monitor)
      : source_(std::move(source)), to_(to), monitor_(monitor) {}

  void load_each(const std::function<void(array)>& use) override {
    notes_.clear();
    source_->load_each([&](array next) {
      if (next.data.type != to_) convert_whole(next);
      use(std::move(next));
    });
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    notes_.clear();
    std::map<std::size_t, converter> converters;
    array_buffer buffer(to_, chunk_length);
    auto found = source_->stream([&](std::size_t index, values chunk) {
      if (chunk.type == to_) return sink(index, chunk);
      converter& rounder =
          converters.try_emplace(index, element_type_of(chunk.type), to_).first->second;
      for (std::uint64_t first = 0; first < chunk.count; first += chunk_length) {
        const values part = chunk.part(first, std::min(chunk_length, chunk.count - first));
        rounder.run(part.data, part.count, buffer.data());
        sink(index, buffer.view().part(0, part.count));
      }
    });
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (!found[index]) continue;
      found[index]->type = to_;
      const auto rounder = converters.find(index);
      if (rounder != converters.end()) rounder->second.finish(*found[index], notes_);
    }
    return found;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all = source_->notes();
    all.insert(all.end(), notes_.begin(), notes_.end());
    return all;
  }

 private:
  void convert_whole(array& whole) {
    const values from = whole.data;
    converter rounder(element_type_of(from.type), to_);
    auto buffer = std::make_shared<array_buffer>(to_, from.count);
    for (std::uint64_t first = 0; first < from.count; first += chunk_length) {
      monitor_.report("converting", static_cast<double>(first) / static_cast<double>(from.count));
      const values part = from.part(first, std::min(chunk_length, from.count - first));
      rounder.run(part.data, part.count,
                  static_cast<std::byte*>(buffer->data()) + first * size_of(to_));
    }
    rounder.finish(whole.info, notes_);
    whole.data = buffer->view();
    whole.owner = std::move(buffer);
  }

  std::unique_ptr<input> source_;
  dtype to_;
  progress& monitor_;
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<input> convert_input(std::unique_ptr<input> source, dtype to, progress& monitor) {
  return std::make_unique<converted_input>(std::move(source), to, monitor);
}

}  // namespace sumscope::io
