// --convert and --missing, for values that another input has handed out.
#include <algorithm>
#include <map>

#include "io/intake.hpp"

namespace sumscope::io {
namespace {

constexpr std::uint64_t chunk_length = 1 << 16;

class converted_input final : public input {
 public:
  /// Goes by `convert`, `missing` and `keep_gaps` alone.
  converted_input(std::unique_ptr<input> source, request wanted, progress& monitor)
      : source_(std::move(source)), wanted_(std::move(wanted)), monitor_(monitor) {}

  void load_each(const std::function<void(array)>& use) override {
    notes_.clear();
    source_->load_each([&](array next) {
      if (next.data.type != wanted_.convert) take_whole(next);
      use(std::move(next));
    });
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    notes_.clear();
    std::map<std::size_t, intake> takers;
    // One for all, since a table can have a million columns.
    array_buffer buffer(dtype::f64, chunk_length);
    auto found = source_->stream([&](std::size_t index, values chunk) {
      if (chunk.type == wanted_.convert) return sink(index, chunk);
      auto place = takers.find(index);
      if (place == takers.end()) place = takers.emplace(index, intake_for(chunk.type)).first;
      intake& taker = place->second;
      for (std::uint64_t first = 0; first < chunk.count; first += chunk_length) {
        const values part = chunk.part(first, std::min(chunk_length, chunk.count - first));
        const std::size_t kept = taker.write(part.data, part.count, buffer.data());
        if (kept != 0) sink(index, {buffer.data(), taker.type(), kept});
      }
    });
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (!found[index]) continue;
      found[index]->type = wanted_.convert.value_or(found[index]->type);
      const auto taker = takers.find(index);
      if (taker != takers.end()) taker->second.finish(*found[index], notes_);
    }
    return found;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all = source_->notes();
    all.insert(all.end(), notes_.begin(), notes_.end());
    return all;
  }

  std::shared_ptr<const row_keys> keys() const override { return source_->keys(); }

 private:
  intake intake_for(dtype from) const {
    return {element_type_of(from), wanted_.convert.value_or(from), wanted_.missing,
            wanted_.keep_gaps};
  }

  void take_whole(array& whole) {
    const values from = whole.data;
    intake taker = intake_for(from.type);
    auto buffer = std::make_shared<array_buffer>(taker.type(), from.count);
    auto* next = static_cast<std::byte*>(buffer->data());
    for (std::uint64_t first = 0; first < from.count; first += chunk_length) {
      monitor_.report("converting", static_cast<double>(first) / static_cast<double>(from.count));
      const values part = from.part(first, std::min(chunk_length, from.count - first));
      next += taker.write(part.data, part.count, next) * size_of(taker.type());
    }
    taker.finish(whole.info, notes_);
    whole.data = buffer->view().part(0, whole.info.count);
    whole.owner = std::move(buffer);
  }

  std::unique_ptr<input> source_;
  request wanted_;
  progress& monitor_;
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<input> convert_input(std::unique_ptr<input> source, dtype to, progress& monitor) {
  request wanted;
  wanted.convert = to;
  return std::make_unique<converted_input>(std::move(source), std::move(wanted), monitor);
}

std::unique_ptr<input> skip_missing(std::unique_ptr<input> source, const request& wanted,
                                    progress& monitor) {
  if (wanted.missing.empty()) return source;
  request unconverted = wanted;
  unconverted.convert.reset();
  return std::make_unique<converted_input>(std::move(source), std::move(unconverted), monitor);
}

}  // namespace sumscope::io
