#include "io/share.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "io/binary/catalogue.hpp"
#include "io/binary/layout.hpp"
#include "io/converter.hpp"
#include "io/generators/generated_input.hpp"
#include "io/generators/sequence.hpp"
#include "number/pieces.hpp"

namespace sumscope::io {
namespace {

/// Puts the dimensions in the order of the file, so that a piece of the first is one stretch of it.
/// A Fortran-order or transposed array then turns out to be packed.
void order_as_stored(entry& e) {
  if (is_packed(e)) return;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> dimensions;
  for (std::size_t d = 0; d < e.shape.size(); ++d) {
    if (e.shape[d] != 1) dimensions.emplace_back(e.strides[d], e.shape[d]);
  }
  std::ranges::sort(dimensions, std::greater());
  e.strides.clear();
  e.shape.clear();
  for (const auto& [stride, length] : dimensions) {
    e.strides.push_back(stride);
    e.shape.push_back(length);
  }
}

void keep_nothing(entry& e) {
  e.shape = {0};
  e.strides.clear();
  e.offset = 0;
  e.nulls = nullptr;
  e.source = byte_source::of(region::holding(""));
}

void keep_piece(entry& e, share mine) {
  order_as_stored(e);
  // Two 4-bit elements share a byte, and stay together.
  const std::uint64_t together = std::max<std::uint64_t>(e.type->count_in(1), 1);
  const bool packed = is_packed(e);
  if (packed) {
    e.shape = {count_of(e)};
    e.strides.clear();
  }
  const auto start = [&, length = e.shape[0]](std::uint64_t reader) {
    return std::min(piece_start(divide_up(length, together), mine.count, reader) * together,
                    length);
  };
  const std::uint64_t first = start(mine.index);
  e.offset += packed ? e.type->bytes_of(first) : first * e.strides[0];
  e.shape[0] = start(mine.index + 1) - first;
  if (e.shape[0] == 0) keep_nothing(e);
}

/// Gives each source that must be read whole to the reader with the fewest such bytes so far.
class dealer {
 public:
  explicit dealer(std::uint64_t readers) : loads_(readers) {}

  std::uint64_t reader_of(const std::shared_ptr<byte_source>& source) {
    const auto [dealt, is_new] = readers_.try_emplace(source);
    if (is_new) {
      dealt->second = std::ranges::min_element(loads_) - loads_.begin();
      loads_[dealt->second] += *source->size;
    }
    return dealt->second;
  }

 private:
  std::vector<std::uint64_t> loads_;
  std::map<std::shared_ptr<byte_source>, std::uint64_t> readers_;
};

shared_input share_catalogue(catalogue found, const request& wanted, share mine,
                             progress& monitor) {
  keep_selected(found, wanted.select);
  settle_types(found, parse_declared_type(wanted.declared_type), false);
  shared_input shared;
  dealer whole_sources(mine.count);
  std::size_t whole = 0;
  for (entry& e : found.entries) {
    // Each rank's copy of a file may have a name of its own.
    shared.layout += fmt::format("{} {} {} {}\n", e.unnamed ? "" : printable(e.name), e.type->name,
                                 fmt::join(e.shape, "x"), fmt::join(e.strides, ","));
    shared_array& array = shared.arrays.emplace_back(shared_array{e.shape, std::nullopt});
    if (!e.source->open) {
      keep_piece(e, mine);
      continue;
    }
    ++whole;
    array.sole_reader = whole_sources.reader_of(e.source);
    if (array.sole_reader != mine.index) keep_nothing(e);
    shared.layout += fmt::format("read by {}\n", *array.sole_reader);
  }
  shared.notes = std::exchange(*found.notes, {});
  if (whole != 0 && mine.count > 1) {
    shared.notes.push_back(fmt::format(
        "{}: an array that is compressed, chunked or under a checksum cannot be split, so one rank "
        "reads all of it ({} of {} here); .npy, safetensors and raw files can be split",
        found.label, whole, found.entries.size()));
  }
  request settled = wanted;
  settled.select.clear();
  settled.declared_type.clear();
  shared.part = open_catalogue(std::move(found), settled, monitor);
  return shared;
}

shared_input share_generator(const request& wanted, share mine, progress& monitor) {
  const element_type* declared = parse_declared_type(wanted.declared_type);
  const dtype type = declared == nullptr ? dtype::f32 : declared->widened;
  const sequence whole(wanted.path, type);
  return {skip_missing(open_generator(wanted, type, monitor, mine), wanted, monitor),
          {{whole.shape(), std::nullopt}},
          fmt::format("{} {}", whole.name(), element_type_of(type).name),
          {}};
}

shared_input leave_to_first(const request& wanted, share mine, std::string_view source_kind,
                            progress& monitor) {
  shared_input shared{
      mine.index == 0 ? open(wanted, monitor) : nullptr, {}, std::string(source_kind), {}};
  if (mine.count > 1) {
    shared.notes.push_back(fmt::format(
        "{} cannot be split, so rank 0 reads all of it; .npy, safetensors and raw files can",
        source_kind));
  }
  return shared;
}

// Opening a pipe takes bytes from it, so this goes by the name alone.
bool names_pipe(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::is_other(path, ignored);
}

}  // namespace

shared_input open_share(const request& wanted, share mine, progress& monitor) {
  if (names_pipe(wanted.path)) return leave_to_first(wanted, mine, "a pipe", monitor);
  auto opened = open_any(wanted, monitor);
  auto* found = std::get_if<catalogue>(&opened);
  if (found == nullptr && !wanted.path.starts_with("gen:")) {
    // Only what comes before it shows whether a line break ends a row or lies inside quotes.
    return leave_to_first(wanted, mine, "text", monitor);
  }
  const auto is_unmapped = [](const entry& e) { return e.source && e.source->is_pipe; };
  if (found != nullptr && std::ranges::any_of(found->entries, is_unmapped)) {
    return leave_to_first(wanted, mine, "a file that is empty or not mappable", monitor);
  }
  shared_input shared = found != nullptr ? share_catalogue(std::move(*found), wanted, mine, monitor)
                                         : share_generator(wanted, mine, monitor);
  if (wanted.convert) shared.part = convert_input(std::move(shared.part), *wanted.convert, monitor);
  return shared;
}

}  // namespace sumscope::io
