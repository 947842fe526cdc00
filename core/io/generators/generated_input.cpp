#include "io/generators/generated_input.hpp"

#include <algorithm>

#include "base/array_buffer.hpp"
#include "base/number_text.hpp"
#include "io/generators/sequence.hpp"
#include "io/select.hpp"
#include "number/pieces.hpp"

namespace sumscope::io {
namespace {

/// Enough to share among 32 threads, and made in well under a tenth of a second by one.
constexpr std::uint64_t threaded_chunk = 1 << 22;
/// Too short to be given threads, for readers that already have a process on each core.
constexpr std::uint64_t unthreaded_chunk = 1 << 16;

class generated_input final : public input {
 public:
  generated_input(const request& wanted, dtype type, progress& monitor, share mine)
      : source_(wanted.path, type),
        monitor_(monitor),
        start_(piece_start(source_.count(), mine.count, mine.index)),
        chunk_length_(mine.count == 1 ? threaded_chunk : unthreaded_chunk) {
    select_names({source_.name()}, wanted.select, "array", wanted.path);
    info_.name = source_.name();
    info_.type = type;
    info_.source_type = name_of(type);
    info_.count = piece_start(source_.count(), mine.count, mine.index + 1) - start_;
    info_.shape = mine.count == 1 ? source_.shape() : std::vector{info_.count};
  }

  void load_each(const std::function<void(array)>& use) override {
    auto buffer = std::make_shared<array_buffer>(info_.type, info_.count);
    for (std::uint64_t first = 0; first < info_.count; first += chunk_length_) {
      fill_chunk(first, static_cast<std::byte*>(buffer->data()) + first * size_of(info_.type));
    }
    const values all = buffer->view();
    use({info_, all, std::move(buffer)});
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    array_buffer buffer(info_.type, std::min(info_.count, chunk_length_));
    for (std::uint64_t first = 0; first < info_.count; first += chunk_length_) {
      sink(0, buffer.view().part(0, fill_chunk(first, buffer.data())));
    }
    return {info_};
  }

  std::vector<std::string> notes() const override { return {}; }

 private:
  std::uint64_t fill_chunk(std::uint64_t first, void* out) {
    monitor_.report("generating", static_cast<double>(first) / static_cast<double>(info_.count));
    const std::uint64_t length = std::min(chunk_length_, info_.count - first);
    source_.fill(start_ + first, length, out);
    return length;
  }

  sequence source_;
  progress& monitor_;
  std::uint64_t start_;
  std::uint64_t chunk_length_;
  description info_;
};

}  // namespace

std::unique_ptr<input> open_generator(const request& wanted, dtype type, progress& monitor,
                                      share mine) {
  return std::make_unique<generated_input>(wanted, type, monitor, mine);
}

}  // namespace sumscope::io
