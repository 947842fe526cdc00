#include "io/binary/piece_reader.hpp"

#include <algorithm>

#include "io/binary/layout.hpp"

namespace sumscope::io {

region source_cache::bytes_of(const std::shared_ptr<byte_source>& source) {
  if (source->mapped) {
    if (source->open) drain(source->open(), *source->size, monitor_);
    source->open = nullptr;  // Views of one storage would otherwise each check all of it.
    return *source->mapped;
  }
  if (!holds(*source)) {
    latest_bytes_ = spool(source->open(), label_, monitor_);
    latest_source_ = source;
  }
  return *latest_bytes_;
}

piece_reader::piece_reader(const entry& e, source_cache& cache, std::uint64_t length)
    : entry_(e), length_(length), total_(count_of(e)), packed_(is_packed(e)) {
  const byte_source& source = *e.source;
  const bool fills_source = !source.size || *source.size == e.type->bytes_of(total_);
  if (packed_ && fills_source && source.open && !cache.holds(source)) {
    if (source.crc) {
      bytes_ = source.mapped;
      crc_ = source.crc;
    } else {
      read_ = source.open();
    }
  } else {
    bytes_ = cache.bytes_of(e.source);
  }
}

piece_reader::piece piece_reader::next() { return read_ ? next_in_order() : next_in_place(); }

char* piece_reader::scratch(std::uint64_t count) {
  const std::uint64_t words = entry_.type->bytes_of(count) / sizeof(double) + 1;
  if (scratch_.view().count < words) scratch_ = array_buffer(dtype::f64, words);
  return static_cast<char*>(scratch_.data());
}

piece_reader::piece piece_reader::next_in_order() {
  const element_type& type = *entry_.type;
  const std::uint64_t most = entry_.source->size ? std::min(length_, total_ + 2) : length_;
  char* buffer = scratch(most);
  const std::uint64_t count = type.count_in(read_({buffer, type.bytes_of(most)}));
  make_native(entry_, buffer, count);
  return {buffer, count};
}

piece_reader::piece piece_reader::next_in_place() {
  const element_type& type = *entry_.type;
  if (packed_ && count_ != 0) {
    // Only now, when the piece has been used and is in the cache.
    if (crc_) crc_->add(bytes_->bytes().substr(type.bytes_of(first_), type.bytes_of(count_)));
    bytes_->done_with(entry_.offset + type.bytes_of(first_), type.bytes_of(count_));
  }
  first_ += count_;
  count_ = std::min(length_, total_ - first_);
  if (count_ == 0 && crc_) crc_->finish();
  if (count_ == 0) return {};
  const char* in_place = bytes_->bytes().data() + entry_.offset;
  if (packed_ && is_native(entry_)) return {in_place + type.bytes_of(first_), count_};
  char* copy = scratch(count_);
  if (packed_) {
    std::memcpy(copy, in_place + type.bytes_of(first_), type.bytes_of(count_));
  } else {
    gather(entry_, *bytes_, first_, count_, copy);
  }
  make_native(entry_, copy, count_);
  return {copy, count_};
}

}  // namespace sumscope::io
