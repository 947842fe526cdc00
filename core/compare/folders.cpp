#include "compare/folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "compare/folder_listing.hpp"
#include "compare/step_names.hpp"

namespace sumscope::compare {
namespace {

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
    step.time = a.items[i].time;
    step.unit = a.items[i].unit;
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

/// For each folder that is a step, the name of its counterpart, or nothing if it has none.
using folder_partners = std::map<std::string, std::optional<std::string>>;

folder_partners partners_of_folders(const side& own, const side& other) {
  folder_partners found;
  for (std::size_t i = 0; i < own.items.size(); ++i) {
    const std::optional<std::size_t> j = own.partners[i];
    found[own.items[i].name] = j ? std::optional(other.items[*j].name) : std::nullopt;
  }
  return found;
}

/// What a file would be called in the other folder. Nothing if its whole step is missing there.
std::optional<std::string> counterpart(const std::string& path, const folder_partners& folders) {
  for (std::size_t end = path.rfind('/'); end != std::string::npos && end != 0;
       end = path.rfind('/', end - 1)) {
    const auto step = folders.find(path.substr(0, end));
    if (step == folders.end()) continue;
    return step->second ? std::optional(*step->second + path.substr(end)) : std::nullopt;
  }
  return path;
}

/// Files that go with their steps' folders, and otherwise by name.
std::vector<file_pair> paired_files(const std::vector<std::string>& in_a,
                                    const std::vector<std::string>& in_b, const side& a,
                                    const side& b) {
  const folder_partners from_a = partners_of_folders(a, b);
  const folder_partners from_b = partners_of_folders(b, a);
  std::set<std::string> left(in_b.begin(), in_b.end());
  std::vector<file_pair> pairs;
  for (const std::string& path : in_a) {
    const std::optional<std::string> other = counterpart(path, from_a);
    if (other) pairs.push_back({path, left.erase(*other) != 0 ? *other : "", ""});
  }
  for (const std::string& path : in_b) {
    if (left.contains(path) && counterpart(path, from_b)) pairs.push_back({"", path, ""});
  }
  return pairs;
}

void pair_links(const folder_listing& a, const folder_listing& b, pairing& out) {
  for (const auto& [name, target] : a.links) {
    const auto other = b.links.find(name);
    if (other == b.links.end()) {
      out.only_in_a.push_back(name);
    } else if (other->second != target) {
      out.links.push_back({name, "a link to " + target, "a link to " + other->second});
    }
  }
  for (const auto& [name, target] : b.links) {
    if (!a.links.contains(name)) out.only_in_b.push_back(name);
  }
}

}  // namespace

pairing pair_folders(const std::string& a, const std::string& b, const selection& wanted,
                     progress& monitor) {
  folder_listing in_a = list_folder(a, wanted, monitor);
  folder_listing in_b = list_folder(b, wanted, monitor);
  const bool any_checkpoint = !in_a.checkpoints.empty() || !in_b.checkpoints.empty();
  for (folder_listing* listing : {&in_a, &in_b}) {
    if (any_checkpoint) {
      listing->keep_others(wanted.select);
    } else {
      listing->checkpoints = std::exchange(listing->others, {});
      listing->checkpoints.insert(listing->checkpoints.end(), listing->logs.begin(),
                                  listing->logs.end());
      listing->logs.clear();
    }
  }
  side first(in_a.checkpoints);
  side second(in_b.checkpoints);
  pairing out;
  out.by_position = pair_items(first, second);
  out.steps = paired_steps(first, second);
  out.only_in_a = first.singles();
  out.only_in_b = second.singles();
  for (file_pair& files : paired_files(in_a.others, in_b.others, first, second)) {
    if (files.a.empty() || files.b.empty()) {
      (files.b.empty() ? out.only_in_a : out.only_in_b).push_back(files.a + files.b);
    } else {
      out.other_files.push_back(std::move(files));
    }
  }
  out.logs = paired_files(in_a.logs, in_b.logs, first, second);
  pair_links(in_a, in_b, out);
  return out;
}

}  // namespace sumscope::compare
