#include "io/hdf5/walk.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/hdf5/dataset.hpp"
#include "io/limits.hpp"

namespace sumscope::io::hdf5 {
namespace {

struct link {
  std::string name;
  H5L_type_t type;
  std::size_t target_size;
};

/// Collects what one of the library's iterations passes. No exception may go through the library.
template <class Item>
struct collector {
  std::vector<Item> items;
  bool starved = false;

  template <class... Fields>
  herr_t add(Fields... fields) noexcept {
    try {
      if (items.size() % 4096 == 4095) begin_step();
      items.push_back(Item{fields...});
    } catch (const std::exception&) {
      starved = true;
    }
    return starved || items.size() > limits::hdf5_links.most ? 1 : 0;
  }

  std::vector<Item> finish(herr_t status) {
    if (starved) throw std::bad_alloc();
    check(status);
    if (status != 0) throw error(limits::hdf5_links.excess());
    return std::move(items);
  }
};

std::vector<link> links_of(hid_t group) {
  collector<link> found;
  // What is read of `info` lies at the same place in each of its versions.
  const auto take = [](hid_t /*group*/, const char* name, const H5L_info_t* info, void* into) {
    return static_cast<collector<link>*>(into)->add(name, info->type, info->u.val_size);
  };
  std::vector<link> links =
      found.finish(HDF5(H5Literate)(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, take, &found));
  std::ranges::sort(links, {}, &link::name);
  return links;
}

std::vector<std::string> attribute_names(hid_t object) {
  collector<std::string> found;
  const auto take = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* into) {
    return static_cast<collector<std::string>*>(into)->add(name);
  };
  std::vector<std::string> names =
      found.finish(HDF5(H5Aiterate2)(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, take, &found));
  std::ranges::sort(names);
  return names;
}

std::string child_path(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + '/' + name;
}

class lister {
 public:
  lister(hid_t file, path_map& paths, const std::function<void(const hdf5_object&)>& use)
      : file_(file), paths_(paths), use_(use) {}

  void add_object(hid_t parent, const char* name, const std::string& path, std::size_t depth) {
    begin_step();
    if (depth > limits::hdf5_depth.most) throw error(limits::hdf5_depth.excess());
    const handle object(HDF5(H5Oopen)(parent, name, H5P_DEFAULT));
    const H5I_type_t kind = HDF5(H5Iget_type)(object);
    hdf5_object found;
    found.path = path;
    std::vector<link> links;
    if (kind == H5I_GROUP) {
      const auto [first, is_new] = groups_.try_emplace(address_of(object, "."), path);
      if (!is_new) {
        found.facts.emplace_back("", "the group /" + first->second);
        return use_(found);
      }
      links = links_of(object);
      links_ += links.size();
      if (links_ > limits::hdf5_links.most) throw error(limits::hdf5_links.excess());
    } else if (kind == H5I_DATASET) {
      describe_dataset(object, found);
    } else {
      const value_type type(object);
      found.facts.emplace_back("", "the type " + type.text);
      if (!type.is_understood) found.kept = hdf5_object::storage::in_file;
      found.contents = "an unusual HDF5 type";
    }
    add_comment(object, found);
    for (const std::string& attribute_name : attribute_names(object)) {
      found.attributes.push_back(read_attribute(object, attribute_name));
    }
    // Any other group shows in the names of what it holds.
    if (kind == H5I_GROUP && !path.empty() && links.empty() && found.attributes.empty()) {
      found.facts.emplace_back("", "an empty group");
    }
    use_(found);
    for (const link& next : links) {
      if (next.type == H5L_TYPE_HARD) {
        add_object(object, next.name.c_str(), child_path(path, next.name), depth + 1);
      } else {
        add_link(object, next, child_path(path, next.name));
      }
    }
  }

 private:
  void add_link(hid_t group, const link& l, const std::string& path) const {
    begin_step();
    hdf5_object found;
    found.path = path;
    std::string target(l.target_size, '\0');
    check(HDF5(H5Lget_val)(group, l.name.c_str(), target.data(), target.size(), H5P_DEFAULT));
    if (l.type != H5L_TYPE_SOFT) {
      found.kept = hdf5_object::storage::other_file;
      found.contents = "a link to another file";
    }
    if (l.type == H5L_TYPE_EXTERNAL) {
      // A byte of flags, the file's name, a zero, and the path in that file.
      target.erase(0, 1);
      if (target.ends_with('\0')) target.pop_back();
      std::ranges::replace(target, '\0', ':');
    }
    spell_string(found.facts.emplace_back("link", "").second, target);
    use_(found);
  }

  static void add_comment(hid_t object, hdf5_object& found) {
    const ssize_t length = check(HDF5(H5Oget_comment)(object, nullptr, 0));
    if (length == 0) return;
    std::string comment(length + 1, '\0');
    check(HDF5(H5Oget_comment)(object, comment.data(), comment.size()));
    spell_string(found.facts.emplace_back("comment", "").second, comment);
  }

  attribute read_attribute(hid_t object, const std::string& name) {
    begin_step();
    const handle opened(HDF5(H5Aopen)(object, name.c_str(), H5P_DEFAULT));
    const handle stored(HDF5(H5Aget_type)(opened));
    const value_type type(stored);
    attribute found;
    found.name = name;
    found.shape = shape_of(handle(HDF5(H5Aget_space)(opened)));
    if (!type.is_understood) return found;
    const std::uint64_t size = bytes_in(found.shape, type.size);
    const std::uint64_t count = size / type.size;
    std::string values(size, '\0');
    if (count != 0) check(HDF5(H5Aread)(opened, stored, values.data()));

    // A type with parts or padding is spelled, unless it makes an array.
    const bool is_plain = type.parts.empty() && type.used == type.size;
    if (type.has_numbers && !type.name.empty() && (is_plain || count > 1)) {
      found.holds = attribute::form::numbers;
      found.type = type.name;
      found.big_endian = type.big_endian;
      found.bytes = std::move(values);
      if (type.has_labels) found.labels = type.text;
    } else if (type.kind == H5T_STRING && count <= 1) {
      found.holds = attribute::form::string;
      char* varying = nullptr;
      if (type.has_addresses) values.copy(reinterpret_cast<char*>(&varying), sizeof varying);
      found.bytes = !type.has_addresses ? values : varying != nullptr ? varying : "";
      HDF5(H5free_memory)(varying);
    } else {
      speller out(file_, paths_, false);
      found.shape.empty() ? out.spell(type, values.data())
                          : out.spell_list(type, values.data(), count);
      if (found.shape.size() > 1) out.text += fmt::format(" {}", fmt::join(found.shape, "x"));
      if (type.kind != H5T_STRING) out.text += fmt::format(" ({})", type.text);
      const bool is_array = count == 1 ? type.has_arrays : count > 1 && type.has_numbers;
      found.holds = is_array ? attribute::form::odd_array : attribute::form::spelled;
      found.bytes = std::move(out.text);
      found.targets = std::move(out.targets);
    }
    return found;
  }

  hid_t file_;
  path_map& paths_;
  const std::function<void(const hdf5_object&)>& use_;
  path_map groups_;
  std::uint64_t links_ = 0;
};

void add_paths(hid_t group, const std::string& path, std::size_t depth, path_map& paths) {
  if (depth > limits::hdf5_depth.most) throw error(limits::hdf5_depth.excess());
  for (const link& next : links_of(group)) {
    if (next.type != H5L_TYPE_HARD) continue;
    begin_step();
    const handle object(HDF5(H5Oopen)(group, next.name.c_str(), H5P_DEFAULT));
    const auto [added, is_new] =
        paths.try_emplace(address_of(object, "."), child_path(path, next.name));
    if (is_new && HDF5(H5Iget_type)(object) == H5I_GROUP) {
      add_paths(object, added->second, depth + 1, paths);
    }
  }
}

}  // namespace

void list_objects(hid_t file, path_map& paths, const std::function<void(const hdf5_object&)>& use) {
  lister(file, paths, use).add_object(file, "/", "", 0);
}

path_map paths_in(hid_t file) {
  path_map paths{{address_of(file, "/"), ""}};
  add_paths(file, "", 0, paths);
  return paths;
}

haddr_t address_of(hid_t group, const char* name) {
  // The functions that are meant for this differ from version to version.
  hobj_ref_t reference = 0;
  check(HDF5(H5Rcreate)(&reference, group, name, H5R_OBJECT, -1));
  return reference;
}

}  // namespace sumscope::io::hdf5
