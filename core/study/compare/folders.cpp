#include "study/compare/folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/compare/contents.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view index_suffix = ".index.json";

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return text;
}

/// `name` less an extension such as `.h5` or `.weights.h5`, whose digit numbers nothing.
std::string_view without_extension(std::string_view name) {
  const std::size_t dot = name.find_last_of("./");
  const bool has_one = dot != std::string_view::npos && name[dot] == '.' && dot + 1 < name.size() &&
                       digits.find(name[dot + 1]) == std::string_view::npos;
  return has_one ? name.substr(0, dot) : name;
}

/// The regular files under `folder`, but for hidden ones. Links to files are followed, and links to
/// folders, such as `latest`, are not.
std::vector<std::string> files_in(const std::string& folder, progress& monitor) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::recursive_directory_iterator item(folder, failure), end; !failure && item != end;
       item.increment(failure)) {
    monitor.report("listing", -1);
    std::error_code ignored;
    if (item->path().filename().string().starts_with('.')) {
      item.disable_recursion_pending();
    } else if (item->is_regular_file(ignored)) {
      names.push_back(item->path().lexically_relative(folder).string());
    }
  }
  if (failure) throw error(fmt::format("cannot list {}: {}", printable(folder), failure.message()));
  std::ranges::sort(names, naturally_before);
  return names;
}

/// `model-00001-of-00002.safetensors` is read through `model.safetensors.index.json`.
void drop_indexed_shards(std::vector<std::string>& names) {
  const std::set<std::string> all(names.begin(), names.end());
  std::erase_if(names, [&](const std::string& name) {
    const std::size_t of = name.rfind("-of-");
    const std::size_t dash = of == std::string::npos || of == 0 ? of : name.rfind('-', of - 1);
    if (dash == std::string::npos) return false;
    return all.contains(name.substr(0, dash) + fs::path(name).extension().string() +
                        std::string(index_suffix));
  });
}

struct step {
  std::string name;
  std::map<std::string, std::string> files;  ///< by the part of the path after `name`
  bool paired = false;
};

/// `best.pt` and `final.pt` would otherwise come before `step1.pt`, and be judged in its place.
int era_of(const std::string& name) {
  const std::string stem = lower_case(fs::path(name).filename().string());
  if (step_number(name)) return 1;
  const auto has = [&](std::string_view word) { return stem.find(word) != std::string::npos; };
  return has("init") || has("start") || has("before") ? 0 : 2;
}

/// A path's step ends with its last numbered part.
std::vector<step> steps_of(const std::vector<std::string>& names) {
  std::map<std::string, step> found;
  for (const std::string& path : names) {
    const std::size_t digit = without_extension(path).find_last_of(digits);
    const std::size_t end = std::min(path.find('/', digit), path.size());
    std::string key = path.substr(std::min(end + 1, path.size()));
    if (key.ends_with(index_suffix)) key.resize(key.size() - index_suffix.size());
    step& s = found[path.substr(0, end)];
    s.name = path.substr(0, end);
    s.files[key] = path;
  }
  std::vector<step> steps;
  steps.reserve(found.size());
  for (auto& [name, s] : found) steps.push_back(std::move(s));
  std::ranges::sort(steps, [](const step& x, const step& y) {
    const int m = era_of(x.name);
    const int n = era_of(y.name);
    return m != n ? m < n : naturally_before(x.name, y.name);
  });
  return steps;
}

/// Pairs what is still single and has a key that no other single step on either side has.
template <class Key>
void pair_by(std::vector<step>& a, std::vector<step>& b, std::vector<step*>& partners,
             const Key& key_of) {
  std::map<std::string, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> groups;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!a[i].paired) groups[key_of(a[i].name)].first.push_back(i);
  }
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (!b[i].paired) groups[key_of(b[i].name)].second.push_back(i);
  }
  for (const auto& [key, group] : groups) {
    if (key.empty() || group.first.size() != 1 || group.second.size() != 1) continue;
    partners[group.first[0]] = &b[group.second[0]];
    a[group.first[0]].paired = b[group.second[0]].paired = true;
  }
}

step_pair join(const step& a, const step& b) {
  step_pair out{a.name, b.name, {}};
  if (a.files.size() == 1 && b.files.size() == 1) {
    out.files = {{a.files.begin()->second, b.files.begin()->second}};
    return out;
  }
  std::map<std::string, file_pair> files;
  for (const auto& [key, path] : a.files) files[key].a = path;
  for (const auto& [key, path] : b.files) files[key].b = path;
  for (const auto& [key, pair] : files) out.files.push_back(pair);
  return out;
}

}  // namespace

bool is_named_like_checkpoint(const std::string& path) {
  constexpr std::string_view endings[] = {
      ".npy", ".npz", ".safetensors", ".safetensors.index.json", ".bin.index.json", ".pt", ".pth",
      ".pth.tar", ".pt.tar", ".bin", ".h5", ".hdf5", ".keras", ".ckpt",
      // These are mostly compared as bytes, but it would be worse to pass them over.
      ".raw", ".f16", ".bf16", ".f32", ".f64", ".pkl", ".pickle", ".joblib", ".pdparams", ".pdopt",
      ".msgpack", ".onnx", ".gguf", ".distcp", ".data-00000-of-00001"};
  const std::string name = lower_case(path);
  return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

std::optional<std::uint64_t> step_number(const std::string& name) {
  const std::string_view stem = without_extension(name);
  const std::size_t last = stem.find_last_of(digits);
  if (last == std::string_view::npos) return std::nullopt;
  const std::size_t first = stem.find_last_not_of(digits, last) + 1;
  return parse_count(stem.substr(first, last + 1 - first)).value_or(UINT64_MAX);
}

pairing pair_folders(const std::string& a, const std::string& b, progress& monitor) {
  pairing out;
  std::vector<std::string> names[] = {files_in(a, monitor), files_in(b, monitor)};
  if (std::ranges::any_of(names[0], is_named_like_checkpoint) ||
      std::ranges::any_of(names[1], is_named_like_checkpoint)) {
    std::ranges::set_intersection(names[0], names[1], std::back_inserter(out.other_files),
                                  naturally_before);
    std::erase_if(out.other_files, is_named_like_checkpoint);
    for (auto& side : names) {
      std::erase_if(side, std::not_fn(is_named_like_checkpoint));
      drop_indexed_shards(side);
    }
  }
  std::vector<step> first = steps_of(names[0]);
  std::vector<step> second = steps_of(names[1]);
  std::vector<step*> partners(first.size());
  pair_by(first, second, partners, [](const std::string& name) { return name; });
  pair_by(first, second, partners, [](std::string_view name) {
    if (name.ends_with(index_suffix)) name.remove_suffix(index_suffix.size());
    return std::string(without_extension(name));
  });
  pair_by(first, second, partners, [](const std::string& name) {
    const auto number = step_number(name);
    return number ? std::to_string(*number) : "";
  });
  // Names that hold a loss or a time of day match nothing, and then only their order is left.
  const auto single = [](const step& s) { return !s.paired; };
  const auto left = std::ranges::count_if(first, single);
  if (left == std::ranges::count_if(second, single) || std::ranges::all_of(first, single)) {
    auto other = second.begin();
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (first[i].paired) continue;
      other = std::find_if(other, second.end(), single);
      if (other == second.end()) break;
      // Among names that do match, a stray one pairs only with a stray in the same place.
      if (static_cast<std::size_t>(other - second.begin()) != i) continue;
      partners[i] = &*other;
      out.by_position = first[i].paired = other->paired = true;
    }
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].paired) {
      out.steps.push_back(join(first[i], *partners[i]));
    } else {
      out.only_in_a.push_back(first[i].name);
    }
  }
  for (const step& s : second) {
    if (!s.paired) out.only_in_b.push_back(s.name);
  }
  return out;
}

}  // namespace sumscope::study
