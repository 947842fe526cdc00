#include "io/binary/array_reader.hpp"

#include <algorithm>

#include "base/array_buffer.hpp"
#include "io/binary/layout.hpp"
#include "io/chunk_store.hpp"

namespace sumscope::io {
namespace {

/// Elements in a piece that is copied in order: few enough to stay in the cache until they are
/// used.
constexpr std::uint64_t short_piece = 1 << 16;
/// And in one that is not copied, or is gathered from all over the file.
constexpr std::uint64_t long_piece = 1 << 20;

bool is_aligned(const char* bytes, dtype type) {
  return reinterpret_cast<std::uintptr_t>(bytes) % size_of(type) == 0;
}

constexpr std::uint64_t most_rows_in_memory = 1 << 22;

bool usable_in_place(const entry& e, const region& bytes) {
  const dtype type = e.type->widened;
  return e.type->is(type) && is_native(e) && is_packed(e) &&
         is_aligned(bytes.bytes().data() + e.offset, type);
}

description describe(const entry& e, const request& wanted) {
  description info;
  info.name = e.name;
  info.source_type = e.type->name;
  info.shape = e.shape;
  info.transposed = is_transposed(e);
  const std::uint64_t size = size_of(e.type->widened);
  const bool unaligned =
      std::ranges::any_of(e.strides, [&](auto step) { return step % size != 0; });
  // Converting makes a new array, as astype does.
  info.needs_copy = e.read_as_stored && e.type->is(wanted.convert.value_or(e.type->widened)) &&
                    (e.big_endian || unaligned);
  return info;
}

}  // namespace

array_reader::array_reader(const catalogue& found, request wanted, progress& monitor)
    : found_(found), wanted_(std::move(wanted)), monitor_(monitor), sources_(found.label, monitor) {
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

intake array_reader::intake_for(const entry& e) const {
  return intake::of_stored(*e.type, wanted_, e.missing, found_.label);
}

std::uint64_t array_reader::each_piece(const entry& e, const piece_sink& use) {
  const byte_source& source = *e.source;
  const bool long_pieces = !is_packed(e) || (!source.open && usable_in_place(e, *source.mapped));
  piece_reader pieces(e, sources_, long_pieces ? long_piece : short_piece);
  const byte_reader read_nulls = e.nulls ? e.nulls->open() : nullptr;
  std::string nulls;
  std::uint64_t total = 0;
  for (auto piece = pieces.next(); piece.count != 0; piece = pieces.next()) {
    if (read_nulls) {
      nulls.resize(piece.count);
      read_nulls(nulls);
    }
    // A NaN that looks like a gap must be changed even in a piece that has none.
    const bool masked = read_nulls && (wanted_.keep_gaps || nulls.find('\1') != std::string::npos);
    use(piece.bytes, piece.count, masked ? nulls.data() : nullptr);
    advance(piece.count);
    total += piece.count;
  }
  return total;
}

array array_reader::load(entry e) {
  if (e.source->is_pipe) {
    const region bytes = sources_.bytes_of(e.source);
    if (!e.source->size) e.shape = {e.type->count_in(bytes.size())};
    e.source = byte_source::of(bytes);
  }
  description info = describe(e, wanted_);
  intake taker = intake_for(e);
  const std::uint64_t stored = count_of(e);
  if (e.source->mapped && usable_in_place(e, *e.source->mapped)) {
    const region bytes = sources_.bytes_of(e.source);
    const values all{bytes.bytes().data() + e.offset, taker.type(), stored};
    if (taker.passes_whole(all)) {
      advance(stored);
      taker.finish(info, notes_);
      return {std::move(info), all, bytes.owner()};
    }
  }
  if (wanted_.by_rows && stored > most_rows_in_memory) {
    chunk_store store;
    info = stream(e, [&](values chunk) { store.append(0, chunk); });
    const region kept = store.gather(1, monitor_)[0];
    const std::span<const char> bytes = kept.bytes();
    const values all{bytes.data(), info.type, info.count};
    return {std::move(info), all, kept.owner()};
  }
  auto buffer = std::make_shared<array_buffer>(taker.type(), stored);
  taker.expect(stored);
  auto* next = static_cast<char*>(buffer->data());
  each_piece(e, [&](const char* piece, std::size_t count, const char* nulls) {
    next += taker.write(piece, count, next, nulls) * size_of(taker.type());
  });
  taker.finish(info, notes_);
  const values all = buffer->view().part(0, info.count);
  return {std::move(info), all, std::move(buffer)};
}

description array_reader::stream(const entry& e, const std::function<void(values)>& sink) {
  description info = describe(e, wanted_);
  intake taker = intake_for(e);
  const std::uint64_t stored =
      each_piece(e, [&](const char* piece, std::size_t count, const char* nulls) {
        taker.pass(piece, count, sink, nulls);
      });
  if (!e.source->size) info.shape = {stored};
  taker.finish(info, notes_);
  return info;
}

}  // namespace sumscope::io
