// torch.distributed.checkpoint: `.metadata` is a pickle that says where, in the ranks' `.distcp`
// files, each chunk of each tensor lies. A chunk is a whole file of torch.save's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "io/binary/joined_chunks.hpp"
#include "io/binary/pytorch.hpp"
#include "io/binary/shards.hpp"

namespace sumscope::io {
namespace {

class checkpoint_reader {
 public:
  checkpoint_reader(const file& source, const request& wanted, progress& monitor)
      : source_(source),
        folder_(folder_of_index(source, wanted)),
        monitor_(monitor),
        damaged_(source.label + ": damaged distributed checkpoint"),
        room_(source.label, limits::document.most),
        found_{source.label} {}

  catalogue read() {
    region rest = source_.contents(monitor_);
    const pickle saved(rest, room_, monitor_);
    const pickled& places = field(saved.root(), "storage_data");
    const pickled& forms = field(saved.root(), "state_dict_metadata");
    if (!places.holds_pairs || !forms.holds_pairs || rest.size() != 0)
      fail("it is no list of chunks");
    std::map<std::string_view, std::vector<place>> items;
    for (std::size_t i = 0; i < places.items.size(); i += 2) {
      items[field(*places.items[i], "fqn").text].push_back(
          place_of(*places.items[i], *places.items[i + 1]));
    }
    for (std::size_t i = 0; i < forms.items.size(); i += 2) {
      monitor_.report("opening", static_cast<double>(i) / static_cast<double>(forms.items.size()));
      const std::string name(forms.items[i]->text);
      add_item(name, *forms.items[i + 1], std::exchange(items[name], {}));
    }
    add_other_fields(saved);
    std::uint64_t size = 0;
    for (auto& [name, part] : shards_) {
      add_unclaimed(name, part);
      size += part.bytes.size();
    }
    limit_expansion(found_, size);
    return std::move(found_);
  }

 private:
  struct shard {
    file source;
    region bytes;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> claimed = {};
    std::uint64_t claimed_size = 0;
  };

  struct place {
    std::vector<std::uint64_t> corner;
    shard* in;
    std::uint64_t offset, length;
    bool transformed;
  };

  [[noreturn]] void fail(std::string_view problem) const {
    throw error(fmt::format("{}: {}", damaged_, problem));
  }

  const pickled* optional_field(const pickled& object, std::string_view key) {
    if (object.state == nullptr) return nullptr;
    room_.spend(8 * object.state->items.size());
    const pickled* value = object.state->find(key);
    return value != nullptr && value->is == pickled::kind::word ? nullptr : value;
  }

  const pickled& field(const pickled& object, std::string_view key) {
    const pickled* value = optional_field(object, key);
    if (value == nullptr) fail(fmt::format("it lacks a field '{}'", key));
    return *value;
  }

  shard& shard_named(const std::string& name) {
    const std::string path = path_of_shard(folder_, name, source_.label);
    auto known = shards_.find(path);
    if (known == shards_.end()) {
      file opened = open_file(path, monitor_);
      const region bytes = opened.contents(monitor_);
      opened.read = nullptr;  // A job may have more ranks than a process may have open files.
      known = shards_.emplace(path, shard{std::move(opened), bytes}).first;
      found_.shards.push_back(path);
    }
    return known->second;
  }

  place place_of(const pickled& index, const pickled& info) {
    const pickled* corner = optional_field(index, "offset");
    const pickled& offset = field(info, "offset");
    const pickled& length = field(info, "length");
    if (!is_count(offset) || !is_count(length)) fail("a chunk has no place");
    const pickled* transforms = optional_field(info, "transform_descriptors");
    return {corner != nullptr ? lengths_in(*corner, damaged_) : std::vector<std::uint64_t>(),
            &shard_named(std::string(field(info, "relative_path").text)),
            static_cast<std::uint64_t>(offset.number), static_cast<std::uint64_t>(length.number),
            transforms != nullptr && !transforms->items.empty()};
  }

  catalogue read_chunk(const place& at) {
    const region& all = at.in->bytes;
    if (at.offset + at.length > all.size())
      fail_truncated(at.in->source.label, at.offset + at.length, all.size());
    at.in->claimed_size += at.length;
    if (at.in->claimed_size > all.size()) fail("chunks share their bytes");
    at.in->claimed.emplace_back(at.offset, at.offset + at.length);
    const region bytes = all.part(at.offset, at.length);
    const std::optional<file_format> format = format_by_magic(bytes.bytes().substr(0, 64));
    room_.spend(4096);  // for the open archive
    if (!at.transformed && (format == file_format::zip || format == file_format::legacy_pytorch)) {
      return read_records({at.in->source, room_, monitor_}, bytes, *format);
    }
    entry unknown = not_understood(
        "", "a chunk that is compressed, or that torch.save did not write", byte_source::of(bytes));
    unknown.unnamed = true;
    return {source_.label, {unknown}};
  }

  void add_under(const std::string& name, catalogue part) {
    for (entry& e : part.entries) {
      if (std::exchange(e.unnamed, false)) e.name.clear();
    }
    found_.absorb(std::move(part), [&](std::string& inner) {
      room_.spend(name.size());
      inner = inner.empty() ? name : name + '.' + inner;
    });
  }

  /// Chunks that are not the whole tensor, as when each rank has its own metadata, stay apart.
  void add_item(const std::string& name, const pickled& form, const std::vector<place>& places) {
    std::vector<catalogue> parts;
    std::vector<tensor_chunk> chunks;
    for (const place& at : places) {
      const catalogue& part = parts.emplace_back(read_chunk(at));
      if (part.entries.size() == 1 && part.entries[0].unnamed && part.values.empty()) {
        chunks.push_back({at.corner, part.entries[0]});
      }
    }
    const pickled* size = optional_field(form, "size");
    const auto shape = size != nullptr ? lengths_in(*size, damaged_) : std::vector<std::uint64_t>();
    if (size != nullptr && chunks.size() == places.size()) {
      const std::string label = fmt::format("{}: tensor {}", damaged_, quote(name));
      if (std::optional<entry> whole = joined_chunks(std::move(chunks), shape, label)) {
        whole->name = name;
        whole->unnamed = false;
        return found_.add(std::move(*whole), room_);
      }
    }
    if (places.empty())
      found_.add(not_understood(name, "listed, but saved in no file", nullptr), room_);
    for (std::size_t i = 0; i < places.size(); ++i) {
      add_under(places.size() == 1 && (size == nullptr || parts[i].entries.size() != 1)
                    ? name
                    : fmt::format("{}[{} of {}]", name, fmt::join(places[i].corner, ","),
                                  fmt::join(shape, "x")),
                std::move(parts[i]));
    }
  }

  /// PyTorch's own give the keys behind each name, the save's id and folder, and a version.
  void add_other_fields(const pickle& saved) {
    constexpr std::string_view known[] = {"storage_data", "state_dict_metadata", "planner_data",
                                          "storage_meta", "version"};
    const std::vector<const pickled*>& fields = saved.root().state->items;
    std::vector<named_object> others;
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      if (std::ranges::count(known, fields[i]->text) != 0) continue;
      others.push_back({fmt::format(".metadata.{}", fields[i]->text), fields[i + 1]});
    }
    const storage_shelf none{
        [&](std::string_view) -> std::shared_ptr<byte_source> { fail("it refers to a storage"); }};
    found_.absorb(catalogue_pickle({source_, room_, monitor_}, saved, others, none));
  }

  void add_unclaimed(const std::string& path, shard& part) {
    part.claimed.emplace_back(part.bytes.size(), part.bytes.size());
    std::ranges::sort(part.claimed);
    std::uint64_t done = 0;
    for (const auto& [from, to] : part.claimed) {
      if (from > done) {
        found_.add(not_understood(path.substr(path.rfind('/') + 1), "bytes that belong to no chunk",
                                  byte_source::of(part.bytes.part(done, from - done))),
                   room_);
      }
      done = std::max(done, to);
    }
  }

  const file& source_;
  std::string folder_;
  progress& monitor_;
  std::string damaged_;
  allowance room_;
  catalogue found_;
  std::map<std::string, shard> shards_;
};

}  // namespace

catalogue read_distributed_checkpoint(const file& source, const request& wanted,
                                      progress& monitor) {
  return checkpoint_reader(source, wanted, monitor).read();
}

}  // namespace sumscope::io
