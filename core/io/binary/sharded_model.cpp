// A model as Hugging Face lays it out: a folder of shards, and an index that says what is in each.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/input_guard.hpp"
#include "base/text.hpp"
#include "io/binary/quantised.hpp"
#include "io/binary/records.hpp"
#include "io/binary/shards.hpp"
#include "io/document.hpp"
#include "io/select.hpp"

namespace sumscope::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_model(std::string_view context, std::string_view problem) {
  throw error(fmt::format("{}: {}", context, problem));
}

/// Hugging Face writes the same index for shards that PyTorch saved.
catalogue read_shard(const std::string& path, progress& monitor) {
  const file shard = open_file(path, monitor);
  refuse_foreign_file(shard);
  const std::optional<file_format> format = format_by_magic(shard.head);
  return format == file_format::zip || format == file_format::legacy_pytorch
             ? read_records(shard, *format, monitor)
             : read_safetensors(shard, monitor);
}

/// All but the totals, which follow from the tensors.
void add_index_fields(nlohmann::json index, catalogue& found) {
  index.erase("weight_map");
  if (const auto metadata = index.find("metadata");
      metadata != index.end() && metadata->is_object()) {
    metadata->erase("total_size");
    metadata->erase("total_parameters");
    if (metadata->empty()) index.erase(metadata);
  }
  for (const auto& [key, value] : index.items()) found.values.push_back({key, value.dump()});
}

}  // namespace

std::string folder_of_index(const file& index, const request& wanted) {
  if (wanted.path == "-" || !index.mapped || index.is_pipe) {
    refuse_model(index.label, "give an index by its path, so that its shards can be found");
  }
  return fs::path(wanted.path).parent_path().string();
}

// Links are followed, since the Hugging Face cache links every shard to a blob elsewhere.
std::string path_of_shard(const std::string& folder, const std::string& name,
                          std::string_view index) {
  const fs::path relative(name);
  if (relative.has_root_path() || name.find('\0') != std::string::npos ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    refuse_model(index, fmt::format("shard {} is outside the index's folder", quote(name)));
  }
  const fs::path path = (folder.empty() ? "." : folder) / relative.lexically_normal();
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) {
    refuse_model(index, fmt::format("shard {} is missing", quote(name)));
  }
  return path.string();
}

catalogue read_safetensors_index(const file& source, const request& wanted, progress& monitor) {
  const std::string folder = folder_of_index(source, wanted);
  const std::string damaged = source.label + ": damaged safetensors index";
  limits::safetensors_header.check(source.mapped->size(), source.label);
  nlohmann::json index = parse_json(source.mapped->bytes(), damaged, repeated_keys::refused,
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
  // The keys may be in any shard.
  if (!wanted.select.empty() && wanted.by.empty()) {
    picked = select_names(names, wanted.select, "tensor", source.label);
  }
  // Even a shard that is not selected is part of the input.
  for (const std::string& shard : std::set<std::string>(weight_map->begin(), weight_map->end())) {
    guard_input(fs::path(folder) / shard);
  }

  catalogue found{source.label};
  std::map<std::string, std::multimap<std::string, entry>> shards;
  // Every shard repeats what the one file of an unsharded model would say once.
  std::set<std::pair<std::string, std::string>> values;
  for (const std::size_t i : picked) {
    const auto shard_name = weight_map->at(names[i]).get<std::string>();
    // Under other spellings of its name, one shard would be read over and over.
    const auto [shard, is_new] = shards.try_emplace(fs::path(shard_name).lexically_normal());
    if (is_new) {
      catalogue part = read_shard(
          found.shards.emplace_back(path_of_shard(folder, shard_name, source.label)), monitor);
      for (entry& e : part.entries) shard->second.emplace(std::string(e.name), std::move(e));
      for (plain_value& v : part.values) {
        if (values.emplace(v.name, v.text).second) found.values.push_back(std::move(v));
      }
      found.notes->insert(found.notes->end(), part.notes->begin(), part.notes->end());
    }
    auto tensor = shard->second.extract(names[i]);
    if (!tensor) {
      refuse_model(damaged,
                   fmt::format("shard {} has no tensor {}", quote(shard_name), quote(names[i])));
    }
    found.entries.push_back(std::move(tensor.mapped()));
  }
  // transformers loads all that a shard holds, listed or not.
  for (auto& [shard_name, unlisted] : shards) {
    for (auto& [name, e] : unlisted) {
      if (wanted.select.empty()) found.entries.push_back(std::move(e));
    }
  }
  add_index_fields(std::move(index), found);
  if (wanted.declared_type.empty()) refuse_scaled_codes(found.entries, std::move(names));
  return found;
}

std::string model_file_in(const std::string& folder) {
  std::error_code failure;
  const auto first_of =
      [&](std::initializer_list<const char*> names) -> std::optional<std::string> {
    for (const char* name : names) {
      if (fs::is_regular_file(fs::path(folder) / name, failure)) return fs::path(folder) / name;
    }
    return std::nullopt;
  };
  // In the order in which transformers looks for them.
  if (auto path = first_of({"model.safetensors", "model.safetensors.index.json",
                            "pytorch_model.bin", "pytorch_model.bin.index.json", ".metadata"})) {
    return *path;
  }
  failure.clear();
  constexpr std::string_view endings[] = {".safetensors.index.json", ".safetensors",
                                          ".weights.json", ".weights.h5", ".pdparams"};
  std::vector<std::string> found[std::size(endings)];
  for (fs::directory_iterator item(folder, failure), end; !failure && item != end;
       item.increment(failure)) {
    const std::string name = item->path().filename().string();
    for (std::size_t k = 0; k < std::size(endings); ++k) {
      if (!name.starts_with('.') && name.ends_with(endings[k])) found[k].push_back(name);
    }
  }
  if (failure) refuse_model("cannot open " + printable(folder), failure.message());
  for (std::size_t k = 0; k < std::size(endings); ++k) {
    if (found[k].size() == 1) return (fs::path(folder) / found[k][0]).string();
    if (found[k].empty()) continue;
    refuse_model(printable(folder),
                 fmt::format("this folder holds {} {} files; give one, such as {}", found[k].size(),
                             endings[k], quote(std::ranges::min(found[k]))));
  }
  for (fs::recursive_directory_iterator item(folder, failure), end; !failure && item != end;
       item.increment(failure)) {
    // Hive's partitions are named as `year=2024`.
    if (item->path().filename().string().find('=') == npos) item.disable_recursion_pending();
    if (item->path().extension() != ".parquet") continue;
    refuse_model(printable(folder),
                 fmt::format("a folder of Parquet files is not read as one table; give one file, "
                             "such as {}, or join them, as with "
                             "polars.scan_parquet(FOLDER).sink_parquet(FILE)",
                             quote(item->path().lexically_relative(folder).string())));
  }
  refuse_model(printable(folder), "this is a folder, with no model in it; give a file");
}

}  // namespace sumscope::io
