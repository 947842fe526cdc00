#include "io/generators/generated_input.hpp"

#include <algorithm>

#include "base/array_buffer.hpp"
#include "base/number_text.hpp"
#include "io/generators/sequence.hpp"
#include "io/select.hpp"

namespace sumscope::io {
namespace {

/// Enough to share among 32 threads, and made in well under a tenth of a second by one.
constexpr std::uint64_t chunk_length = 1 << 22;

class generated_input final : public input {
 public:
  generated_input(const request& wanted, dtype type, progress& monitor)
      : source_(wanted.path, type), monitor_(monitor) {
    select_names({source_.name()}, wanted.select, "array", wanted.path);
    info_.name = source_.name();
    info_.type = type;
    info_.source_type = name_of(type);
    info_.shape = source_.shape();
    info_.count = source_.count();
  }

  void load_each(const std::function<void(array)>& use) override {
    auto buffer = std::make_shared<array_buffer>(info_.type, info_.count);
    for (std::uint64_t first = 0; first < info_.count; first += chunk_length) {
      fill_chunk(first, static_cast<std::byte*>(buffer->data()) + first * size_of(info_.type));
    }
    const values all = buffer->view();
    use({info_, all, std::move(buffer)});
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    array_buffer buffer(info_.type, std::min(info_.count, chunk_length));
    for (std::uint64_t first = 0; first < info_.count; first += chunk_length) {
      sink(0, buffer.view().part(0, fill_chunk(first, buffer.data())));
    }
    return {info_};
  }

  std::vector<std::string> notes() const override { return {}; }

 private:
  std::uint64_t fill_chunk(std::uint64_t first, void* out) {
    monitor_.report("generating", static_cast<double>(first) / static_cast<double>(info_.count));
    const std::uint64_t length = std::min(chunk_length, info_.count - first);
    source_.fill(first, length, out);
    return length;
  }

  sequence source_;
  progress& monitor_;
  description info_;
};

}  // namespace

std::unique_ptr<input> open_generator(const request& wanted, dtype type, progress& monitor) {
  return std::make_unique<generated_input>(wanted, type, monitor);
}

}  // namespace sumscope::io
