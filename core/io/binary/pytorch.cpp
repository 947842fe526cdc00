// The containers of pickles: torch.save's zip archive since 1.6, its row of pickles before that,
// and a pickle alone.
#include "io/binary/pytorch.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/piece_reader.hpp"
#include "io/binary/torchscript.hpp"
#include "io/binary/zip_archive.hpp"

namespace sumscope::io {
namespace {

using shelved = std::map<std::string, std::shared_ptr<byte_source>, std::less<>>;

std::string damaged(const file& source) { return source.label + ": damaged PyTorch checkpoint"; }

[[noreturn]] void fail_missing(const file& source, std::string_view key) {
  throw error(fmt::format("{}: storage {} is missing", damaged(source), quote(key)));
}

/// Members that say only how, or from which lines of Python, the archive was written.
bool carries_no_data(std::string_view name, std::uint64_t size) {
  constexpr std::string_view known[] = {
      "version",       "byteorder",         ".format_version",       ".storage_alignment",
      ".data/version", "traced_inputs.pkl", ".data/serialization_id"};
  return std::ranges::count(known, name) != 0 || name.empty() || name.ends_with('/') ||
         (name.starts_with("code/") && name.ends_with(".debug_pkl")) ||
         (name.starts_with("traced_inputs/") && size == 0);
}

class pytorch_archive {
 public:
  pytorch_archive(const record_context& in, const zip_archive& archive, std::size_t pickle_at)
      : in_(in), archive_(archive), pickle_at_(pickle_at), used_(archive.names().size()) {
    const std::string_view pickle_name = archive.names()[pickle_at];
    folder_ = pickle_name.substr(0, pickle_name.rfind('/') + 1);
    for (std::size_t i = 0; i < used_.size(); ++i) members_[archive.names()[i]] = i;
    if (const auto order = find("byteorder")) {
      std::string word(3, '\0');
      archive.open (*order)(word);
      big_endian_ = word == "big";
    }
  }

  catalogue read() {
    catalogue found = catalogue_pickle(in_, *pickle_in(pickle_at_), shelf_in("data"));
    if (const auto member = find("constants.pkl")) {
      const auto constants = pickle_in(*member);
      std::vector<named_object> roots;
      for (const pickled* constant : constants->root().items) {
        roots.push_back({fmt::format("CONSTANTS.c{}", roots.size()), constant});
      }
      if (constants->root().is != pickled::kind::list) roots = {{"CONSTANTS", &constants->root()}};
      found.absorb(catalogue_pickle(in_, *constants, roots, shelf_in("constants")));
    }
    for (std::size_t i = 0; i < used_.size(); ++i) {
      if (!used_[i]) add_other(i, found);
    }
    renumber_script_classes(found.values);
    return found;
  }

 private:
  std::optional<std::size_t> find(std::string_view name) const {
    const auto member = members_.find(fmt::format("{}{}", folder_, name));
    return member == members_.end() ? std::nullopt : std::optional(member->second);
  }

  region bytes_of(std::size_t member) {
    limits::listing.for_size(archive_.size()).check(archive_.size_of(member), in_.source.label);
    return source_cache(in_.source.label, in_.monitor).bytes_of(archive_.source_of(member));
  }

  /// A member with more than its pickle in it is compared as bytes too.
  std::unique_ptr<const pickle> pickle_in(std::size_t member) {
    region rest = bytes_of(member);
    auto saved = std::make_unique<const pickle>(rest, in_.room, in_.monitor);
    used_[member] = rest.size() == 0;
    return saved;
  }

  storage_shelf shelf_in(std::string_view subfolder) {
    return {[this, subfolder](std::string_view key) {
              const std::string name = fmt::format("{}/{}", subfolder, key);
              std::shared_ptr<byte_source>& storage = opened_[name];
              if (storage) return storage;
              const std::optional<std::size_t> member = find(name);
              if (!member) fail_missing(in_.source, key);
              used_[*member] = true;
              return storage = archive_.source_of(*member);
            },
            big_endian_};
  }

  /// TorchScript's code and its user's extra files are text, and the rest is unknown.
  void add_other(std::size_t member, catalogue& found) {
    std::string name = archive_.names()[member];
    if (name.starts_with(folder_)) name.erase(0, folder_.size());
    const std::uint64_t size = archive_.size_of(member);
    if (carries_no_data(name, size)) return;
    if (name.starts_with("code/") ||
        (name.starts_with("extra/") && size <= 16 * limits::mebibyte)) {
      in_.room.spend(sizeof(plain_value) + name.size() + size);
      std::string text(bytes_of(member).bytes());
      const bool holds_arrays = format_by_magic(text).has_value();
      found.values.push_back({name, std::move(text), false, holds_arrays});
    } else {
      found.add(
          not_understood(name, "a member that no tensor refers to", archive_.source_of(member)),
          in_.room);
    }
  }

  const record_context& in_;
  const zip_archive& archive_;
  std::size_t pickle_at_;
  std::string_view folder_;
  std::map<std::string_view, std::size_t, std::less<>> members_;
  std::vector<bool> used_;
  shelved opened_;
  bool big_endian_ = false;
};

/// A magic number, a version and the sizes of C's types come before the pickle, and the storages'
/// keys and then their bytes after it. Data is always little-endian.
class legacy_checkpoint {
 public:
  legacy_checkpoint(const record_context& in, region& rest)
      : saved(after_preamble(in, rest), in.room, in.monitor) {
    const pickle keys(rest, in.room, in.monitor);
    std::map<std::string, std::uint64_t, std::less<>> element_bytes;
    for (const pickled& object : saved.objects()) {
      if (const auto storage = storage_reference::in(object)) {
        element_bytes.emplace(storage->key, storage->element_bytes());
      }
    }
    for (const pickled* key : keys.root().items) {
      const auto size = element_bytes.find(key->text);
      if (size == element_bytes.end() || size->second == 0) {
        throw error(
            fmt::format("{}: storage {} has no known type", damaged(in.source), quote(key->text)));
      }
      std::uint64_t count = 0;
      rest.bytes().copy(reinterpret_cast<char*>(&count), sizeof count);
      const std::uint64_t length =
          checked_count({count}, size->second, damaged(in.source)) * size->second;
      const std::uint64_t end = sizeof count + length;
      if (end > rest.size()) fail_truncated(in.source.label, end, rest.size());
      storages[size->first] = byte_source::of(rest.part(sizeof count, length));
      rest = rest.part(end, rest.size());
    }
  }

  const pickle saved;
  shelved storages;

 private:
  static region& after_preamble(const record_context& in, region& rest) {
    for (int i = 0; i < 3; ++i) const pickle preamble(rest, in.room, in.monitor);
    return rest;
  }
};

storage_shelf shelf_of(const file& source, const shelved& storages) {
  return {[&](std::string_view key) {
    const auto storage = storages.find(key);
    if (storage == storages.end()) fail_missing(source, key);
    return storage->second;
  }};
}

}  // namespace

catalogue read_pytorch_archive(const record_context& in, const zip_archive& archive,
                               std::size_t pickle_at) {
  return pytorch_archive(in, archive, pickle_at).read();
}

catalogue take_legacy_pytorch(const record_context& in, region& rest) {
  const legacy_checkpoint checkpoint(in, rest);
  return catalogue_pickle(in, checkpoint.saved, shelf_of(in.source, checkpoint.storages));
}

catalogue take_pickle(const record_context& in, region& rest) {
  const shelved none;
  return catalogue_pickle(in, pickle(rest, in.room, in.monitor), shelf_of(in.source, none));
}

std::optional<storage_reference> read_pickled_storage(const record_context& in, region bytes) {
  if (format_by_magic(bytes.bytes().substr(0, 64)) != file_format::legacy_pytorch) return {};
  const legacy_checkpoint checkpoint(in, bytes);
  std::optional<storage_reference> storage = storage_reference::in(checkpoint.saved.root());
  if (!storage || bytes.size() != 0) return std::nullopt;
  storage->bytes = shelf_of(in.source, checkpoint.storages).find(storage->key);
  return storage;
}

}  // namespace sumscope::io
