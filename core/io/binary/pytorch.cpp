// The two containers of torch.save: a zip archive since 1.6, and before that a row of pickles.
#include "io/binary/pytorch.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/piece_reader.hpp"
#include "io/binary/zip_archive.hpp"

namespace sumscope::io {
namespace {

using shelved = std::map<std::string_view, std::shared_ptr<byte_source>>;

std::string damaged(const file& source) { return source.label + ": damaged PyTorch checkpoint"; }

[[noreturn]] void fail_missing(const file& source, std::string_view key) {
  throw error(fmt::format("{}: storage {} is missing", damaged(source), quote(key)));
}

catalogue list(const file& source, const pickle& saved, std::uint64_t file_size,
               const storage_shelf& shelf, allowance& room, progress& monitor) {
  catalogue found{source.label};
  catalogue_pickle(saved, shelf, found, room, monitor);
  for (entry& e : found.entries) {
    e.unnamed = e.name.empty();
    if (e.unnamed) e.name = source.stem;
  }
  limit_expansion(found, file_size);
  return found;
}

}  // namespace

catalogue read_pytorch_archive(const file& source, const zip_archive& archive,
                               std::size_t pickle_at, progress& monitor) {
  const std::vector<std::string>& names = archive.names();
  const std::string_view folder =
      std::string_view(names[pickle_at]).substr(0, names[pickle_at].rfind('/') + 1);
  std::map<std::string_view, std::size_t> members;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].starts_with(folder)) members[std::string_view(names[i]).substr(folder.size())] = i;
  }

  shelved opened;
  storage_shelf shelf{[&](std::string_view key) {
    std::shared_ptr<byte_source>& storage = opened[key];
    if (storage) return storage;
    const auto member = members.find(fmt::format("data/{}", key));
    if (member == members.end()) fail_missing(source, key);
    return storage = archive.source_of(member->second);
  }};
  if (const auto order = members.find("byteorder"); order != members.end()) {
    std::string word(3, '\0');
    archive.open(order->second)(word);
    shelf.big_endian = word == "big";
  }

  limits::listing.for_size(archive.size()).check(archive.size_of(pickle_at), source.label);
  allowance room(source.label, archive.size());
  const region bytes = source_cache(source.label, monitor).bytes_of(archive.source_of(pickle_at));
  std::string_view rest = bytes.bytes();
  return list(source, pickle(rest, room, monitor), archive.size(), shelf, room, monitor);
}

catalogue read_legacy_pytorch(const file& source, progress& monitor) {
  const region all = source.contents(monitor);
  const std::string context = damaged(source);
  std::string_view rest = all.bytes();
  // A magic number, a version and the sizes of C's types come first. Data is always little-endian.
  allowance small_parts(source.label, all.size());
  allowance room = small_parts;
  for (int i = 0; i < 3; ++i) const pickle preamble(rest, small_parts, monitor);
  const pickle saved(rest, room, monitor);
  const pickle keys(rest, small_parts, monitor);

  std::map<std::string_view, std::uint64_t> element_bytes;
  for (const pickled& object : saved.objects()) {
    if (const auto storage = storage_reference::in(object)) {
      element_bytes.emplace(storage->key, storage->element_bytes());
    }
  }
  shelved storages;
  for (const pickled* key : keys.root().items) {
    const std::uint64_t size = element_bytes[key->text];
    if (size == 0)
      throw error(fmt::format("{}: storage {} has no known type", context, quote(key->text)));
    std::uint64_t count = 0;
    rest.copy(reinterpret_cast<char*>(&count), sizeof count);
    const std::uint64_t start = all.size() - rest.size() + sizeof count;
    const std::uint64_t length = checked_count({count}, size, context) * size;
    if (start + length > all.size()) fail_truncated(source.label, start + length, all.size());
    storages[key->text] = byte_source::of(all.part(start, length));
    rest.remove_prefix(sizeof count + length);
  }
  const storage_shelf shelf{[&](std::string_view key) {
    if (!storages.contains(key)) fail_missing(source, key);
    return storages.at(key);
  }};
  catalogue found = list(source, saved, all.size(), shelf, room, monitor);
  if (!rest.empty()) {
    found.notes->push_back(fmt::format("{}: {} bytes follow the checkpoint, and were not read",
                                       source.label, rest.size()));
  }
  return found;
}

}  // namespace sumscope::io
