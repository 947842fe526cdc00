// A model as Hugging Face lays it out: a folder of shards, and an index that says what is in each.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/catalogue.hpp"
#include "io/detect.hpp"
#include "io/document.hpp"
#include "io/select.hpp"

namespace sumscope::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_model(std::string_view context, std::string_view problem) {
  throw error(fmt::format("{}: {}", context, problem));
}

/// Links are followed, since the Hugging Face cache links every shard to a blob elsewhere.
file open_shard(const fs::path& folder, const std::string& name, std::string_view index,
                progress& monitor) {
  const fs::path relative(name);
  if (relative.has_root_path() || name.find('\0') != std::string::npos ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    refuse_model(index, fmt::format("shard {} is outside the index's folder", quote(name)));
  }
  std::error_code ignored;
  if (!fs::is_regular_file(folder / relative, ignored)) {
    refuse_model(index,
                 fmt::format("shard {} is missing; --select reads only the shards that it needs",
                             quote(name)));
  }
  file shard = open_file((folder / relative).string(), monitor);
  refuse_foreign_file(shard);
  return shard;
}

/// Hugging Face writes the same index for shards that PyTorch saved.
catalogue read_shard(const file& shard, progress& monitor) {
  const std::optional<file_format> format = format_by_magic(shard.head);
  if (format == file_format::zip) return read_archive(shard, monitor);
  if (format == file_format::legacy_pytorch) return read_legacy_pytorch(shard, monitor);
  return read_safetensors(shard, monitor);
}

}  // namespace

catalogue read_safetensors_index(const file& source, const request& wanted, progress& monitor) {
  if (wanted.path == "-" || !source.mapped) {
    refuse_model(source.label,
                 "give a safetensors index by its path, so that its shards can be found");
  }
  const std::string damaged = source.label + ": damaged safetensors index";
  limits::safetensors_header.check(source.mapped->size(), source.label);
  const nlohmann::json index = parse_json(source.mapped->bytes(), damaged, repeated_keys::refused,
                                          limits::safetensors_values);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object() ||
      !std::all_of(weight_map->begin(), weight_map->end(),
                   [](const auto& v) { return v.is_string(); })) {
    refuse_model(damaged, "it has no weight_map from tensors to files");
  }
  std::vector<std::string> names;
  for (auto item = weight_map->begin(); item != weight_map->end(); ++item) {
    names.push_back(item.key());
  }
  std::vector<std::size_t> picked(names.size());
  std::iota(picked.begin(), picked.end(), 0);
  if (!wanted.select.empty()) picked = select_names(names, wanted.select, "tensor", source.label);

  catalogue found{source.label};
  const fs::path folder = fs::absolute(wanted.path).parent_path();
  std::map<std::string, std::map<std::string, entry>> shards;
  for (const std::size_t i : picked) {
    const auto shard_name = weight_map->at(names[i]).get<std::string>();
    // Under other spellings of its name, one shard would be read over and over.
    const auto [shard, is_new] = shards.try_emplace(fs::path(shard_name).lexically_normal());
    if (is_new) {
      catalogue part = read_shard(open_shard(folder, shard_name, source.label, monitor), monitor);
      for (entry& e : part.entries)
        shard->second.insert_or_assign(std::string(e.name), std::move(e));
      found.notes->insert(found.notes->end(), part.notes->begin(), part.notes->end());
    }
    auto tensor = shard->second.extract(names[i]);
    if (!tensor) {
      refuse_model(damaged,
                   fmt::format("shard {} has no tensor {}", quote(shard_name), quote(names[i])));
    }
    found.entries.push_back(std::move(tensor.mapped()));
  }
  for (const auto& [name, unlisted] : shards) {
    if (!wanted.select.empty() || unlisted.empty()) continue;
    found.notes->push_back(fmt::format(
        "{}: left out {} of the tensors in {}, such as {}, which the index does not list",
        source.label, unlisted.size(), quote(name), quote(unlisted.begin()->first)));
  }
  return found;
}

std::string model_file_in(const std::string& folder) {
  std::vector<std::string> indexes;
  std::vector<std::string> models;
  std::error_code failure;
  for (fs::directory_iterator item(folder, failure), end; !failure && item != end;
       item.increment(failure)) {
    const std::string name = item->path().filename().string();
    if (name.starts_with('.')) continue;
    if (name.ends_with(".safetensors.index.json")) indexes.push_back(name);
    if (name.ends_with(".safetensors")) models.push_back(name);
  }
  if (failure) refuse_model("cannot open " + printable(folder), failure.message());
  const std::vector<std::string>& found = indexes.empty() ? models : indexes;
  for (const char* usual :
       {"pytorch_model.bin.index.json", "pytorch_model.bin", "model.weights.h5"}) {
    const fs::path path = fs::path(folder) / usual;
    if (found.empty() && fs::is_regular_file(path, failure)) return path.string();
  }
  if (found.size() == 1) return (fs::path(folder) / found[0]).string();
  refuse_model(printable(folder),
               found.empty()
                   ? "this is a folder, with no safetensors model in it; give a file"
                   : fmt::format("this folder holds {} safetensors {}; give one, such as {}",
                                 found.size(), indexes.empty() ? "files and no index" : "indexes",
                                 quote(*std::min_element(found.begin(), found.end()))));
}

}  // namespace sumscope::io
