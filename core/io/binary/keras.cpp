// What Keras 3 puts around its HDF5 files: the .keras archive, and the index of sharded weights.
#include "io/binary/keras.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "io/binary/piece_reader.hpp"
#include "io/binary/records.hpp"
#include "io/binary/shards.hpp"
#include "io/binary/zip_archive.hpp"
#include "io/document.hpp"

namespace sumscope::io {
namespace {

/// Keras's JSON with each value of `key` that is made of `characters` replaced by its number in
/// order of first appearance. It is not parsed: Python writes NaN, and integers of any length.
std::string renumbered(std::string_view json, std::string_view key, std::string_view characters) {
  const std::string mark = fmt::format("\"{}\": ", key);
  std::map<std::string_view, std::size_t> numbers;
  std::string text;
  for (std::size_t at = json.find(mark); at != npos; at = json.find(mark)) {
    const bool in_string = at != 0 && json[at - 1] == '\\';
    text += json.substr(0, at + mark.size());
    json.remove_prefix(at + mark.size());
    const std::string_view value = json.substr(0, json.find_first_not_of(characters));
    if (in_string || value.empty()) continue;
    text += fmt::format("#{}", numbers.try_emplace(value, numbers.size() + 1).first->second);
    json.remove_prefix(value.size());
  }
  return text += json;
}

/// Keras's JSON with its objects named as they would be had the process made no others before.
std::string renamed(std::string_view json) {
  const std::vector<std::string_view> pieces = split(json, '"');
  std::map<std::string_view, std::size_t> namesakes;
  std::map<std::string_view, std::string> names;
  for (std::size_t i = 2; i < pieces.size(); ++i) {
    if (pieces[i - 2] != "name" || pieces[i - 1] != ": " || names.contains(pieces[i])) continue;
    const std::string_view stem = without_keras_count(pieces[i]);
    const std::size_t earlier = namesakes[stem]++;
    names[pieces[i]] = earlier == 0 ? std::string(stem) : fmt::format("{}#{}", stem, earlier + 1);
  }
  std::string text;
  for (const std::string_view& piece : pieces) {
    const auto name = names.find(piece);
    text.append(&piece == pieces.data() ? "" : "\"")
        .append(name == names.end() ? piece : name->second);
  }
  return text;
}

/// Without what differs between two saves of one model: the addresses by which Keras tells shared
/// objects apart, the counts in names, and the date.
std::string lasting_text(std::string_view member, std::string_view text) {
  if (member == "config.json") return renamed(renumbered(text, "shared_object_id", "0123456789"));
  if (member == "metadata.json") return renumbered(text, "date_saved", "\"0123456789-@:");
  return std::string(text);
}

/// The order in which one HDF5 file lists them.
bool is_listed_before(const entry& a, const entry& b) {
  const auto rank = [](char c) { return c == '/' ? -1 : int{static_cast<unsigned char>(c)}; };
  return std::ranges::lexicographical_compare(a.name, b.name, {}, rank, rank);
}

/// For each shard, the groups that the index says it has weights of.
std::map<std::string, std::vector<std::string>> groups_by_shard(const nlohmann::json& index,
                                                                const std::string& damaged) {
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object()) {
    throw error(damaged + ": it has no weight_map from layers to files");
  }
  std::map<std::string, std::vector<std::string>> groups;
  for (const auto& [group, shards] : weight_map->items()) {
    // One name, or a list of them.
    for (const nlohmann::json& shard : shards) {
      if (!shard.is_string()) throw error(fmt::format("{}: {} has no file", damaged, quote(group)));
      // Under other spellings of its name, one shard would be read over and over.
      groups[std::filesystem::path(shard.get<std::string>()).lexically_normal()].push_back(group);
    }
  }
  return groups;
}

}  // namespace

std::string_view without_keras_count(std::string_view name) {
  const std::size_t end = name.find_last_not_of("0123456789");
  return end != npos && end + 1 != name.size() && name[end] == '_' ? name.substr(0, end) : name;
}

bool is_same_keras_description(const std::string& a, const std::string& b, progress& monitor) {
  const auto description = [&](const std::filesystem::path& path) -> std::optional<std::string> {
    const std::string name = path.filename();
    std::error_code ignored;
    if ((name != "config.json" && name != "metadata.json") ||
        !std::filesystem::exists(path.parent_path() / "model.weights.h5", ignored)) {
      return std::nullopt;
    }
    return lasting_text(name, read_document(open_file(path, monitor)).bytes());
  };
  const std::optional<std::string> first = description(a);
  return first && first == description(b);
}

catalogue read_keras_archive(const record_context& in, const zip_archive& archive,
                             std::size_t weights_at) {
  const auto bytes_of = [&](std::size_t member) {
    return source_cache(in.source.label, in.monitor).bytes_of(archive.source_of(member));
  };
  catalogue found = read_hdf5(bytes_of(weights_at), in.source.label, in.monitor);
  for (std::size_t member = 0; member < archive.names().size(); ++member) {
    const std::string& name = archive.names()[member];
    if (member == weights_at || (name.ends_with('/') && archive.size_of(member) == 0)) continue;
    if (name.ends_with(".json") || name.ends_with(".txt")) {
      in.room.spend(archive.size_of(member));
      std::string text = lasting_text(name, bytes_of(member).bytes());
      // A model's constants are written into its configuration.
      const bool has_arrays =
          text.find("\"__numpy__\"") != npos || text.find("\"__tensor__\"") != npos;
      found.values.push_back({name, std::move(text), false, has_arrays});
      found.values.back().describing = !name.starts_with("assets/");
      continue;
    }
    entry other = not_understood(name, "a file inside the archive", archive.source_of(member));
    other.auxiliary = true;
    found.add(std::move(other), in.room);
  }
  return found;
}

catalogue read_keras_index(const file& source, const request& wanted, progress& monitor) {
  const std::string folder = folder_of_index(source, wanted);
  const std::string damaged = source.label + ": damaged index of Keras weights";
  const region text = source.contents(monitor);
  limits::safetensors_header.check(text.size(), source.label);
  nlohmann::json index =
      parse_json(text.bytes(), damaged, repeated_keys::refused, limits::safetensors_values);
  catalogue found{source.label};
  std::set<std::pair<std::string, std::string>> values;
  for (const auto& [name, groups] : groups_by_shard(index, damaged)) {
    const file shard =
        open_file(found.shards.emplace_back(path_of_shard(folder, name, source.label)), monitor);
    refuse_foreign_file(shard);
    catalogue part = read_hdf5(shard.contents(monitor), shard.label, monitor);
    std::set<std::string> held;
    for (const entry& e : part.entries) held.insert('/' + e.name.substr(0, e.name.rfind('/')));
    for (const std::string& group : groups) {
      if (held.contains(group)) continue;
      throw error(fmt::format("{}: shard {} has no {}", damaged, quote(name), quote(group)));
    }
    // A layer that lies across two shards has its attributes in both.
    std::erase_if(part.values,
                  [&](const plain_value& v) { return !values.emplace(v.name, v.text).second; });
    found.absorb(std::move(part));
  }
  // How the weights are dealt out, and their total size, say nothing that the shards do not.
  index.erase("weight_map");
  if (index.contains("metadata") && index["metadata"].is_object()) {
    index["metadata"].erase("total_size");
    if (index["metadata"].empty()) index.erase("metadata");
  }
  for (const auto& [key, value] : index.items()) found.values.push_back({key, value.dump()});
  std::ranges::stable_sort(found.entries, is_listed_before);
  return found;
}

}  // namespace sumscope::io
