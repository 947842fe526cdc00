#include "io/binary/hdf5_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "io/binary/element_stream.hpp"
#include "io/limits.hpp"

namespace sumscope::io {
class hdf5_file::reader {
 public:
  reader(std::shared_ptr<hdf5_file> from, std::string path)
      : file_(std::move(from)), path_(std::move(path)) {}
  reader(const reader&) = delete;
  reader& operator=(const reader&) = delete;
  // The helper works in order, so a slab that is still to come cannot overwrite a later one.
  ~reader() {
    for (const std::size_t number : slots_) file_->free_slot(number);
  }

  std::string_view next() {
    while (!latest_.is_last) {
      if (taken_ == 0) order_next();
      latest_ = file_->collect(ticket_, slots_[taken_++ % 2]);
      if (!latest_.is_last) order_next();
      if (!latest_.in_slot.empty()) return latest_.in_slot;
      if (!latest_.rest.empty()) return latest_.rest;
    }
    return {};
  }

 private:
  void order_next() {
    if (slots_.size() < 2) slots_.push_back(file_->take_slot());
    ticket_ = file_->order(path_, taken_, slots_[taken_ % 2]);
  }

  std::shared_ptr<hdf5_file> file_;
  std::string path_;
  std::vector<std::size_t> slots_;
  std::uint64_t taken_ = 0;
  std::uint64_t ticket_ = 0;
  slab latest_;
};

hdf5_file::hdf5_file(const region& bytes, std::string label, const std::string& library,
                     progress& monitor)
    : label_(std::move(label)),
      monitor_(monitor),
      shared_memory_(memfd_create("sumscope", MFD_CLOEXEC)) {
  if (shared_memory_.get() < 0) fail_to_share(label_);
  const region::place_in_file place = shareable(bytes, label_);
  std::string request;
  write_message(request, hdf5_word::open, place.offset, bytes.size());
  std::string ready;
  write_message(ready, hdf5_word::ready, hdf5_protocol);
  const auto is_ready = [&] {
    helper_->send(request, monitor_, std::array{place.source->get(), shared_memory_.get()});
    return helper_->receive(monitor_) == std::string_view(ready).substr(sizeof(std::uint64_t));
  };
  helper_ = helper_process::reuse("sumscope-hdf5", library);
  if (helper_ && is_ready()) return;
  helper_ = std::make_unique<helper_process>("sumscope-hdf5", library);
  if (is_ready()) return;
  throw error(label_ +
              ": sumscope-hdf5, which reads HDF5 files, did not start, or is of another version");
}

// NOLINTNEXTLINE(bugprone-exception-escape): a helper that is waiting takes so short a message.
hdf5_file::~hdf5_file() {
  if (!is_sound_ || answered_ != ordered_) return;
  std::string request;
  write_message(request, hdf5_word::close);
  helper_->send(request, progress::none());
  helper_process::set_aside(std::move(helper_));
}

void hdf5_file::fail_as_crashed() {
  is_sound_ = false;
  throw error(fmt::format(
      "{}: damaged HDF5 file: {}", label_,
      helper_->end() ? limits::hdf5_time.for_size(0).excess() : "the HDF5 library crashed on it"));
}

std::string_view hdf5_file::receive() {
  const std::optional<std::string_view> message = helper_->receive(monitor_);
  if (!message) fail_as_crashed();
  return *message;
}

std::string_view hdf5_file::fields_of(std::string_view message, hdf5_word expected) {
  const auto word = read_field<hdf5_word>(message);
  if (word == expected) return message;
  is_sound_ = false;
  if (word != hdf5_word::failed && word != hdf5_word::too_new) throw garbled_message();
  const std::string said = printable(read_field<std::string>(message));
  if (word == hdf5_word::failed) throw error(fmt::format("{}: {}", label_, said));
  throw hdf5_too_new(fmt::format(
      "{}: it needs a newer HDF5 library than {}, which says: {}. Activate a Python environment "
      "that has the h5py that wrote it, or set SUMSCOPE_HDF5_LIBRARY to a newer libhdf5.so",
      label_, said, printable(read_field<std::string>(message))));
}

std::optional<hdf5_object> hdf5_file::next_object() try {
  std::string_view message = receive();
  if (std::string_view rest = message; read_field<hdf5_word>(rest) == hdf5_word::listed) {
    is_sound_ = true;
    return std::nullopt;
  }
  message = fields_of(message, hdf5_word::object);
  return read_field<hdf5_object>(message);
} catch (const garbled_message&) {
  fail_as_crashed();
}

byte_reader hdf5_file::read(std::string path) {
  return read_pieces([slabs = std::make_shared<reader>(shared_from_this(), std::move(path))] {
    return slabs->next();
  });
}

std::size_t hdf5_file::take_slot() {
  const std::lock_guard lock(turn_);
  if (const auto free = std::ranges::find_if(slots_, &slot::is_free); free != slots_.end()) {
    free->is_free = false;
    return free - slots_.begin();
  }
  const auto start = static_cast<off_t>(slots_.size() * hdf5_slot_bytes);
  if (ftruncate(shared_memory_.get(), start + off_t{hdf5_slot_bytes}) != 0) fail_to_share(label_);
  void* memory = mmap(nullptr, hdf5_slot_bytes, PROT_READ, MAP_SHARED, shared_memory_.get(), start);
  if (memory == MAP_FAILED) fail_to_share(label_);
  slots_.push_back({{static_cast<char*>(memory), [](char* m) { munmap(m, hdf5_slot_bytes); }}});
  return slots_.size() - 1;
}

void hdf5_file::free_slot(std::size_t number) {
  const std::lock_guard lock(turn_);
  slots_[number].is_free = true;
}

std::uint64_t hdf5_file::order(const std::string& path, std::uint64_t number, std::size_t into) {
  const std::lock_guard lock(turn_);
  std::string request;
  write_message(request, hdf5_word::read, path, number, into);
  const std::uint64_t ticket = ordered_++;
  helper_->send(request, monitor_);
  return ticket;
}

hdf5_file::slab hdf5_file::collect(std::uint64_t ticket, std::size_t from) try {
  const std::lock_guard lock(turn_);
  for (; answered_ <= ticket; ++answered_) early_answers_.emplace(answered_, receive());
  const auto answer = early_answers_.extract(ticket);
  if (!answer) throw garbled_message();
  std::string_view fields = fields_of(answer.mapped(), hdf5_word::slab);
  const bool is_last = read_field<bool>(fields);
  const auto size = read_field<std::uint64_t>(fields);
  if (size > hdf5_slot_bytes) throw garbled_message();
  return {is_last, {slots_[from].memory.get(), size}, read_field<std::string>(fields)};
} catch (const garbled_message&) {
  fail_as_crashed();
}

}  // namespace sumscope::io
