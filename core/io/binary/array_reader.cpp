#include "io/binary/array_reader.hpp"

#include <algorithm>
#include <numeric>

#include "base/array_buffer.hpp"
#include "io/binary/layout.hpp"
#include "io/converter.hpp"

namespace sumscope::io {
namespace {

/// Elements in a piece that is copied in order: few enough to stay in the cache until they are
/// used.
constexpr std::uint64_t short_piece = 1 << 16;
/// And in one that is not copied, or is gathered from all over the file.
constexpr std::uint64_t long_piece = 1 << 20;

std::uint64_t count_of(const entry& e) {
  return std::accumulate(e.shape.begin(), e.shape.end(), std::uint64_t{1}, std::multiplies());
}

bool is_aligned(const char* bytes, dtype type) {
  return reinterpret_cast<std::uintptr_t>(bytes) % size_of(type) == 0;
}

bool usable_in_place(const entry& e, const region& bytes) {
  const dtype type = e.type->widened;
  return e.type->is(type) && !e.big_endian && is_packed(e) &&
         is_aligned(bytes.bytes().data() + e.offset, type);
}

/// Room for `count` elements as they are stored.
array_buffer scratch_for(const entry& e, std::uint64_t count) {
  return {dtype::f64, e.type->bytes_of(count) / sizeof(double) + 1};
}

}  // namespace

array_reader::array_reader(const catalogue& found, std::optional<dtype> convert, progress& monitor)
    : found_(found), convert_(convert), monitor_(monitor) {
  for (const entry& e : found.entries) {
    if (e.source->size) total_ += static_cast<double>(count_of(e));
  }
}

void array_reader::restart() {
  notes_.clear();
  done_ = 0;
}

void array_reader::advance(std::uint64_t count) {
  done_ += static_cast<double>(count);
  monitor_.report("reading", total_ == 0 ? -1 : std::min(done_ / total_, 1.0));
}

description array_reader::describe(const entry& e) const {
  description info;
  info.name = e.name;
  info.type = e.type->may_round ? convert_.value_or(e.type->widened) : e.type->widened;
  info.source_type = e.type->name;
  info.shape = e.shape;
  info.count = count_of(e);
  return info;
}

region array_reader::bytes_of(const entry& e) {
  const byte_source& source = *e.source;
  if (!source.open) return *source.mapped;
  if (latest_source_ != &source) {
    if (source.mapped) drain(source.open(), *source.size, monitor_);
    latest_bytes_ = source.mapped ? *source.mapped : spool(source.open(), found_.label, monitor_);
    latest_source_ = &source;
  }
  return *latest_bytes_;
}

std::uint64_t array_reader::each_piece_in_order(const entry& e, const piece_sink& use) {
  const byte_reader read = e.source->open();
  array_buffer scratch = scratch_for(e, short_piece);
  const std::span buffer(static_cast<char*>(scratch.data()), e.type->bytes_of(short_piece));
  std::uint64_t total = 0;
  while (const std::size_t got = read(buffer)) {
    const std::uint64_t count = e.type->count_in(got);
    if (e.big_endian) reverse_bytes(buffer.data(), count, e.type->bits / 8);
    use(buffer.data(), count);
    advance(count);
    total += count;
  }
  return total;
}

std::uint64_t array_reader::each_piece(const entry& e, const piece_sink& use) {
  const std::uint64_t total = count_of(e);
  const bool packed = is_packed(e);
  const std::optional<std::uint64_t> size = e.source->size;
  const bool fills_source = !size || *size == e.type->bytes_of(total);
  if (packed && fills_source && e.source->open && latest_source_ != e.source.get()) {
    return each_piece_in_order(e, use);
  }
  const region bytes = bytes_of(e);
  const std::uint64_t most = !packed || usable_in_place(e, bytes) ? long_piece : short_piece;
  array_buffer scratch = scratch_for(e, !packed || e.big_endian ? std::min(most, total) : 0);
  auto* copy = static_cast<char*>(scratch.data());
  for (std::uint64_t first = 0; first < total; first += most) {
    const std::uint64_t count = std::min(most, total - first);
    const std::uint64_t start = e.offset + e.type->bytes_of(first);
    const char* piece = copy;
    if (!packed) {
      gather(e, bytes, first, count, copy);
    } else if (e.big_endian) {
      std::memcpy(copy, bytes.bytes().data() + start, e.type->bytes_of(count));
    } else {
      piece = bytes.bytes().data() + start;
    }
    if (e.big_endian) reverse_bytes(copy, count, e.type->bits / 8);
    use(piece, count);
    if (packed) bytes.done_with(start, e.type->bytes_of(count));
    advance(count);
  }
  return total;
}

array array_reader::load(entry e) {
  if (e.source->is_pipe) {
    const region bytes = bytes_of(e);
    if (!e.source->size) e.shape = {e.type->count_in(bytes.size())};
    e.source = byte_source::of(bytes);
  }
  description info = describe(e);
  if (e.source->mapped && usable_in_place(e, *e.source->mapped)) {
    const region bytes = bytes_of(e);
    const values all{bytes.bytes().data() + e.offset, info.type, info.count};
    advance(info.count);
    return {std::move(info), all, bytes.owner()};
  }
  auto buffer = std::make_shared<array_buffer>(info.type, info.count);
  auto* next = static_cast<char*>(buffer->data());
  converter widener(*e.type, info.type, found_.label);
  each_piece(e, [&](const char* piece, std::size_t count) {
    widener.run(piece, count, next);
    next += count * size_of(info.type);
  });
  widener.finish(info, notes_);
  const values all = buffer->view();
  return {std::move(info), all, std::move(buffer)};
}

description array_reader::stream(const entry& e, const std::function<void(values)>& sink) {
  description info = describe(e);
  converter widener(*e.type, info.type, found_.label);
  array_buffer buffer;
  info.count = each_piece(e, [&](const char* piece, std::size_t count) {
    if (e.type->is(info.type) && is_aligned(piece, info.type)) {
      return sink({piece, info.type, count});
    }
    if (buffer.view().count < count) buffer = array_buffer(info.type, count);
    widener.run(piece, count, buffer.data());
    sink(buffer.view().part(0, count));
  });
  if (!e.source->size) info.shape = {info.count};
  widener.finish(info, notes_);
  return info;
}

}  // namespace sumscope::io
