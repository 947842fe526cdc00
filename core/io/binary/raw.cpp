// Little-endian elements with no header.
#include <fmt/format.h>

#include "base/error.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::io {

catalogue read_raw(const file& source, const request& wanted) {
  entry all;
  all.name = source.stem;
  all.unnamed = true;
  all.type = parse_declared_type(wanted.declared_type);
  if (all.type == nullptr) {
    throw error(
        fmt::format("{}: raw binary data needs its type, such as --dtype f32", source.label));
  }
  const auto check_size = [&type = *all.type, label = source.label](std::uint64_t size) {
    if (type.bytes_of(type.count_in(size)) == size) return;
    throw error(
        fmt::format("{}: {} bytes are not a whole number of {}-byte {} values; check --dtype",
                    label, size, type.bits / 8, type.name));
  };
  if (source.mapped) {
    check_size(source.mapped->size());
    all.shape = {all.type->count_in(source.mapped->size())};
    all.source = byte_source::of(*source.mapped);
  } else {
    const auto read_checked = [read = source.read, check_size,
                               total = std::uint64_t{0}](std::span<char> buffer) mutable {
      const std::size_t got = read(buffer);
      total += got;
      if (got < buffer.size()) check_size(total);
      return got;
    };
    all.shape = {0};
    all.source = byte_source::of_pipe(read_checked, std::nullopt);
  }
  catalogue found{source.label, {all}};
  if (wanted.format.empty()) {
    found.notes->push_back(fmt::format("{}: read as raw little-endian {} with no header",
                                       source.label, all.type->name));
  }
  return found;
}

}  // namespace sumscope::io
