#include "study/compare/folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/text/cells.hpp"
#include "study/compare/contents.hpp"
#include "study/compare/step_names.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;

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

bool is_numbered(const saved_item& item) { return !item.time.numbers.empty(); }

std::string numbers_text(const saved_item& item) {
  std::string text;
  for (const std::uint64_t number : item.time.numbers) text += fmt::format("{} ", number);
  return text;
}

/// One folder's items, earliest first.
struct side {
  explicit side(const std::vector<std::string>& names)
      : items(saved_items(names)), partners(items.size()) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool same_step = i != 0 && is_numbered(items[i]) && items[i].time == items[i - 1].time;
      steps.push_back(same_step ? steps.back() : i);
      series.insert(items[i].series);
    }
  }

  std::vector<std::string> singles() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!partners[i]) names.push_back(items[i].name);
    }
    return names;
  }

  std::vector<saved_item> items;
  std::vector<std::optional<std::size_t>> partners;
  std::vector<std::size_t> steps;  ///< for each item, the first with the same step number
  std::set<std::string> series;
};

/// Refuses a pair that would put two steps in one order in `a`, and in the other in `b`.
bool pair_unless_crossing(side& a, std::size_t i, side& b, std::size_t j) {
  for (std::size_t k = 0; k < a.items.size(); ++k) {
    const std::optional<std::size_t> l = a.partners[k];
    if (!l || a.steps[k] == a.steps[i] || b.steps[*l] == b.steps[j]) continue;
    if ((a.steps[k] < a.steps[i]) != (b.steps[*l] < b.steps[j])) return false;
  }
  a.partners[i] = j;
  b.partners[j] = i;
  return true;
}

/// Pairs, in their order, the single items with one key, if both sides have as many of them. An
/// empty key matches nothing. Returns whether it made a pair.
bool pair_by(side& a, side& b, const std::function<std::string(const saved_item&)>& key_of) {
  std::map<std::string, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> groups;
  for (std::size_t i = 0; i < a.items.size(); ++i) {
    if (!a.partners[i]) groups[key_of(a.items[i])].first.push_back(i);
  }
  for (std::size_t i = 0; i < b.items.size(); ++i) {
    if (!b.partners[i]) groups[key_of(b.items[i])].second.push_back(i);
  }
  bool any = false;
  for (const auto& [key, group] : groups) {
    if (key.empty() || group.first.size() != group.second.size()) continue;
    for (std::size_t k = 0; k < group.first.size(); ++k) {
      any |= pair_unless_crossing(a, group.first[k], b, group.second[k]);
    }
  }
  return any;
}

/// Returns whether any pair rests on order alone.
bool pair_items(side& a, side& b) {
  std::map<std::string_view, std::size_t> in_b;
  for (std::size_t j = 0; j < b.items.size(); ++j) in_b[b.items[j].name] = j;
  for (std::size_t i = 0; i < a.items.size(); ++i) {
    const auto namesake = in_b.find(a.items[i].name);
    if (namesake == in_b.end()) continue;
    a.partners[i] = namesake->second;
    b.partners[namesake->second] = i;
  }
  pair_by(a, b, [](const saved_item& item) { return std::string(without_extension(item.name)); });
  pair_by(a, b, [](const saved_item& item) {
    return is_numbered(item) ? numbers_text(item) + item.series : "";
  });
  // The runs may call their files differently, but a series that both have pairs only with itself.
  pair_by(a, b, [&](const saved_item& item) {
    return a.series.contains(item.series) && b.series.contains(item.series) ? ""
                                                                            : numbers_text(item);
  });
  // Names with only a loss or a time of day match nothing, and then only their order is left.
  if (a.items.size() == 1 && b.items.size() == 1 &&
      is_numbered(a.items[0]) != is_numbered(b.items[0])) {
    return pair_unless_crossing(a, 0, b, 0);
  }
  return pair_by(a, b, [](const saved_item& item) -> std::string {
    return is_numbered(item) ? "" : item.time.in == save_time::era::start ? "start" : "end";
  });
}

void add_files(const saved_item& a, const saved_item& b, std::vector<file_pair>& to) {
  if (a.files.size() == 1 && b.files.size() == 1) {
    const auto& [key, path] = *a.files.begin();
    return to.push_back({path, b.files.begin()->second, a.series + '/' + key});
  }
  std::map<std::string, file_pair> files;
  for (const auto& [key, path] : a.files) files[key].a = path;
  for (const auto& [key, path] : b.files) files[key].b = path;
  for (const auto& [key, pair] : files) to.push_back({pair.a, pair.b, a.series + '/' + key});
}

std::string step_name(const std::vector<std::string>& names) {
  if (names.size() > 3) return fmt::format("{} + {} more", names[0], names.size() - 1);
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " + ") + name;
  return text;
}

std::vector<step_pair> paired_steps(const side& a, const side& b) {
  std::vector<step_pair> steps;
  for (std::size_t i = 0; i < a.items.size();) {
    step_pair step;
    if (is_numbered(a.items[i])) step.number = a.items[i].time.numbers.back();
    std::vector<std::string> names[2];
    for (const std::size_t first = i; i < a.items.size() && a.steps[i] == first; ++i) {
      const std::optional<std::size_t> j = a.partners[i];
      if (!j) continue;
      add_files(a.items[i], b.items[*j], step.files);
      names[0].push_back(a.items[i].name);
      names[1].push_back(b.items[*j].name);
    }
    step.a = step_name(names[0]);
    step.b = step_name(names[1]);
    if (!step.files.empty()) steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

bool is_named_like_checkpoint(const std::string& path) {
  constexpr std::string_view endings[] = {
      ".npy", ".npz", ".safetensors", ".safetensors.index.json", ".bin.index.json", ".pt", ".pth",
      ".pth.tar", ".pt.tar", ".bin", ".h5", ".hdf5", ".keras", ".ckpt",
      // These are mostly compared as bytes, but it would be worse to pass them over.
      ".raw", ".f16", ".bf16", ".f32", ".f64", ".pkl", ".pickle", ".joblib", ".pdparams", ".pdopt",
      ".msgpack", ".onnx", ".gguf", ".distcp", ".data-00000-of-00001"};
  const std::string name = io::text::lower_case(path);
  return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

pairing pair_folders(const std::string& a, const std::string& b, progress& monitor) {
  pairing out;
  std::vector<std::string> names[] = {files_in(a, monitor), files_in(b, monitor)};
  if (std::ranges::any_of(names[0], is_named_like_checkpoint) ||
      std::ranges::any_of(names[1], is_named_like_checkpoint)) {
    std::ranges::set_intersection(names[0], names[1], std::back_inserter(out.other_files),
                                  naturally_before);
    std::erase_if(out.other_files, is_named_like_checkpoint);
    for (auto& list : names) {
      std::erase_if(list, std::not_fn(is_named_like_checkpoint));
      drop_indexed_shards(list);
    }
  }
  side first(names[0]);
  side second(names[1]);
  out.by_position = pair_items(first, second);
  out.steps = paired_steps(first, second);
  out.only_in_a = first.singles();
  out.only_in_b = second.singles();
  return out;
}

}  // namespace sumscope::study
