#include "compare/folder_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compare/contents.hpp"
#include "compare/step_names.hpp"
#include "compare/watched.hpp"
#include "io/select.hpp"
#include "io/text/cells.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;

/// They hold times and paths, and so differ between any two runs.
const std::vector<std::string> log_names = {"*.log", "*.tfevents.*", "slurm-*.out", "nohup.out"};

/// By its path within the folder, or by its own name.
bool is_named_by(const std::vector<std::string>& patterns, const std::string& path) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return io::name_matches(pattern, path) ||
           io::name_matches(pattern, path.substr(path.rfind('/') + 1));
  });
}

class folder_walk {
 public:
  folder_walk(const fs::path& root, progress& monitor)
      : root_(fs::canonical(root)), monitor_(monitor) {
    add(root_, "");
  }

  std::vector<std::string> files;
  std::map<std::string, std::string> links;

 private:
  void add(const fs::path& folder, const std::string& prefix) {
    entered_.insert(folder);
    for (const fs::directory_entry& item : std::set(fs::directory_iterator(folder), {})) {
      monitor_.report("listing", -1);
      const std::string name = prefix + item.path().filename().string();
      std::error_code broken;
      if (item.is_regular_file(broken)) {
        files.push_back(name);
      } else if (!item.is_directory(broken)) {
        if (item.is_symlink()) links[name] = fs::read_symlink(item).string();
      } else if (const fs::path target = fs::canonical(item);
                 !item.is_symlink() || is_new(target)) {
        add(target, name + '/');
      } else {
        links[name] = target.lexically_relative(root_).string();
      }
    }
  }

  bool is_new(const fs::path& target) const {
    return !lies_in(target, root_) && !lies_in(root_, target) && !entered_.contains(target);
  }

  fs::path root_;
  progress& monitor_;
  std::set<fs::path> entered_;
};

/// The files that are read through an index. What is wrong with an index shows when it is compared.
std::set<fs::path> shards_among(const std::vector<std::string>& checkpoints, const fs::path& folder,
                                progress& monitor) {
  std::set<fs::path> shards;
  for (const std::string& name : checkpoints) {
    if (!is_named_like_checkpoint(name) ||
        (!name.ends_with(".json") && !name.ends_with(".metadata")))
      continue;
    try {
      const auto opened = io::open_any(checkpoint_source::at(folder / name).file, monitor);
      const auto* index = std::get_if<io::catalogue>(&opened);
      if (index == nullptr) continue;
      for (const std::string& shard : index->shards)
        shards.insert(fs::path(shard).lexically_normal());
    } catch (const error&) {
      continue;
    }
  }
  return shards;
}

}  // namespace

bool is_named_like_checkpoint(const std::string& path) {
  constexpr std::string_view endings[] = {
      ".npy", ".npz", ".safetensors", ".safetensors.index.json", ".bin.index.json", ".pt", ".pth",
      ".pth.tar", ".pt.tar", ".bin", ".h5", ".hdf5", ".keras", ".weights.json", ".ckpt",
      ".metadata", ".distcp", ".pkl", ".pickle", ".pdparams", ".pdopt", ".nc", ".nc4",
      // These are compared as bytes, but still have steps.
      ".raw", ".f16", ".bf16", ".f32", ".f64", ".joblib", ".msgpack", ".onnx", ".gguf", ".pt2",
      ".data-00000-of-00001"};
  const std::string name = io::text::lower_case(path);
  return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

void folder_listing::keep_others(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  others.insert(others.end(), logs.begin(), logs.end());
  logs.clear();
  std::erase_if(others, [&](const std::string& name) { return !is_named_by(patterns, name); });
  std::erase_if(links, [&](const auto& link) { return !is_named_by(patterns, link.first); });
}

folder_listing list_folder(const std::string& folder, const selection& wanted, progress& monitor) {
  folder_listing out;
  std::vector<std::string> files;
  try {
    folder_walk walk(folder, monitor);
    files = std::move(walk.files);
    out.links = std::move(walk.links);
  } catch (const fs::filesystem_error& failure) {
    throw error(fmt::format("cannot list {}: {}", printable(failure.path1().string()),
                            failure.code().message()));
  }
  std::erase_if(out.links,
                [&](const auto& link) { return is_named_by(wanted.ignore, link.first); });
  std::ranges::sort(files, naturally_before);
  for (const std::string& name : files) {
    // transformers takes the one file, and may have left the index of an earlier save beside it.
    const bool overruled =
        name.ends_with(index_suffix) &&
        std::ranges::binary_search(files, name.substr(0, name.size() - index_suffix.size()),
                                   naturally_before);
    if (is_named_like_checkpoint(name) && !overruled) {
      out.checkpoints.push_back(name);
    } else if (!is_named_by(wanted.ignore, name)) {
      (is_named_by(log_names, name) ? out.logs : out.others).push_back(name);
    }
  }
  // The shards of such an index are no steps of the run.
  for (const fs::path& shard : shards_among(out.others, folder, monitor)) {
    const std::string name = shard.lexically_relative(fs::path(folder).lexically_normal());
    if (std::erase(out.checkpoints, name) != 0) out.others.push_back(name);
  }
  const std::set<fs::path> shards = shards_among(out.checkpoints, folder, monitor);
  const auto is_shard = [&](const std::string& name) {
    return shards.contains((fs::path(folder) / name).lexically_normal());
  };
  std::erase_if(out.others, is_shard);
  // A pattern for tensors, such as `model.*`, must not take a whole checkpoint with it.
  std::erase_if(out.checkpoints, [&](const std::string& name) {
    return is_shard(name) || std::ranges::any_of(wanted.ignore, [&](const std::string& ignored) {
             return name == ignored || name.ends_with('/' + ignored) ||
                    (ignored.ends_with("/*") && io::name_matches(ignored, name));
           });
  });
  return out;
}

}  // namespace sumscope::compare
