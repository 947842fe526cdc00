// Walks what was saved, and names each thing in it by its path from the root.
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "io/binary/pytorch.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;
using arguments = tensor_builder::arguments;

std::string child(const std::string& parent, std::string_view key) {
  return parent.empty() ? std::string(key) : fmt::format("{}.{}", parent, key);
}

bool is_mapping(std::string_view function) {
  return function == "collections.OrderedDict" || function == "collections.defaultdict";
}

/// Shared objects are listed under each of their names, which a small file can multiply without
/// end. So whatever a visit keeps or scans is paid for.
class walker {
 public:
  walker(const storage_shelf& shelf, catalogue& found, allowance& room, progress& monitor)
      : builder_(shelf, found.label + ": damaged PyTorch checkpoint"),
        found_(found),
        room_(room),
        monitor_(monitor) {}

  void walk(const pickled& object, const std::string& name) {
    room_.spend(name.size() + 64);
    if (++visits_ % (1 << 14) == 0) monitor_.report("opening", -1);
    if (!path_.insert(&object).second) return;  // A cycle adds nothing.
    limits::pickle_depth.check(path_.size(), found_.label);
    dispatch(object, name);
    path_.erase(&object);
  }

 private:
  void note(std::string_view text) {
    const std::string sentence = fmt::format("{}: {}", found_.label, text);
    if (std::ranges::find(*found_.notes, sentence) == found_.notes->end()) {
      found_.notes->push_back(sentence);
    }
  }

  void add(entry e, const std::string& name) {
    e.name = name;
    found_.add(std::move(e), room_);
  }

  void add_value(std::string text, const std::string& name) {
    room_.spend(sizeof(plain_value) + text.size());
    found_.values.push_back({name, std::move(text)});
  }

  void dispatch(const pickled& object, const std::string& name) {
    if (const auto storage = storage_reference::in(object))
      return add(builder_.whole(*storage), name);
    if (object.is == kind::persistent) return walk(*object.arguments, name);
    if (object.is == kind::call && add_tensor(object.function(), object.arguments->items, name))
      return;
    if (add_numpy_array(object, name)) return;
    if (!is_mapping(object.function())) {
      if (auto text = plain_text(object, room_)) return add_value(std::move(*text), name);
    }
    if (object.is == kind::call) return walk_object(object, name);
    walk_items(object, name);
  }

  bool add_numpy_array(const pickled& object, const std::string& name) {
    auto known = arrays_.find(&object);
    if (known == arrays_.end()) {
      std::optional<entry> array = builder_.numpy_array(object);
      if (!array) return false;
      room_.spend(*array->source->size);
      known = arrays_.emplace(&object, std::move(*array)).first;
    }
    add(known->second, name);
    return true;
  }

  /// An optimiser's own state is keyed by its parameters, which are then numbered.
  void walk_pair(const pickled& key, const pickled& value, std::size_t position,
                 const std::string& name) {
    walk(value, child(name, key.is == kind::string
                                ? std::string(key.text)
                                : plain_text(key, room_).value_or(std::to_string(position))));
  }

  void walk_items(const pickled& holder, const std::string& name) {
    const arguments& items = holder.items;
    for (std::size_t i = 0; i < items.size(); i += holder.holds_pairs ? 2 : 1) {
      if (holder.holds_pairs) {
        walk_pair(*items[i], *items[i + 1], i / 2, name);
      } else {
        walk(*items[i], child(name, std::to_string(i)));
      }
    }
  }

  void walk_object(const pickled& object, const std::string& name) {
    const arguments& given = object.arguments->items;
    if (is_mapping(object.function())) {
      // Python 2 passed the pairs as an argument. A state dict's state holds only version numbers.
      for (std::size_t i = 0; !given.empty() && i < given[0]->items.size(); ++i) {
        room_.spend(16);
        const arguments& pair = given[0]->items[i]->items;
        if (pair.size() == 2) walk_pair(*pair[0], *pair[1], i, name);
      }
      return walk_items(object, name);
    }
    if (object.state != nullptr) room_.spend(8 * object.state->items.size());
    if (object.state != nullptr && object.state->find("_parameters") != nullptr &&
        object.state->find("_modules") != nullptr) {
      return walk_module(*object.state, name);
    }
    // Trainers and configurations point at each other in more ways than could be listed.
    if (object.state != nullptr && !objects_.insert(&object).second) return;
    if (given.size() == 1 && object.state == nullptr && object.items.empty()) {
      return walk(*given[0], name);
    }
    const bool only_makes_it = object.function().ends_with("._reconstructor");
    if (!only_makes_it) walk_items(*object.arguments, name);
    if (only_makes_it && given.size() == 3 && !given[2]->items.empty()) walk(*given[2], name);
    walk_items(object, name);
    if (object.state != nullptr) walk(*object.state, name);
  }

  /// Under the names that `state_dict()` would give.
  void walk_module(const pickled& state, const std::string& name) {
    note("a pickled module is read as its state dict: its parameters and persistent buffers");
    std::unordered_set<std::string_view> transient;
    if (const pickled* names = state.find("_non_persistent_buffers_set")) {
      if (names->is == kind::call && !names->arguments->items.empty())
        names = names->arguments->items[0];
      for (const pickled* buffer : names->items) {
        room_.spend(64 + buffer->text.size());
        transient.insert(buffer->text);
      }
    }
    for (const char* group : {"_parameters", "_buffers", "_modules"}) {
      const pickled* members = state.find(group);
      if (members == nullptr) continue;
      if (!members->holds_pairs) walk(*members, name);
      for (std::size_t i = 0; members->holds_pairs && i < members->items.size(); i += 2) {
        const std::string_view key = members->items[i]->text;
        room_.spend(16 + key.size());
        const pickled& member = *members->items[i + 1];
        if (member.text != "None" && !transient.contains(key)) walk(member, child(name, key));
      }
    }
  }

  bool add_tensor(std::string_view function, const arguments& given, const std::string& name) {
    constexpr std::string_view mark = "._rebuild_";
    const std::size_t at = function.find(mark);
    if (!function.starts_with("torch.") || at == std::string_view::npos) return false;
    const std::string_view what = function.substr(at + mark.size());
    if (what.starts_with("from_type") &&
        given.size() == 4) {  // (function, class, arguments, state)
      const std::string_view inner = given[0]->is == kind::global ? given[0]->text : "";
      // A subclass that only wraps others, as DTensor does, keeps them in its state.
      if (inner.ends_with("_rebuild_wrapper_subclass")) return walk(*given[3], name), true;
      return inner.find("from_type") == std::string_view::npos &&
             add_tensor(inner, given[2]->items, name);
    }
    if (!given.empty())
      room_.spend(8 * given.back()->items.size());  // A view searches these flags.
    if (what == "tensor" || what == "tensor_v2") {
      add(builder_.view(given), name);
    } else if (what == "tensor_v3" && given.size() > 6) {
      add(builder_.view(given, given[6]), name);
    } else if ((what.starts_with("parameter") || what.starts_with("device_tensor")) &&
               !given.empty()) {
      walk(*given[0], name);
    } else if (what == "qtensor" && given.size() > 4) {
      add_quantised(given, name);
    } else if (what == "sparse_tensor" && given.size() == 2) {
      add_sparse(given[1]->items, name);
    } else if (what == "meta_tensor_no_storage") {
      entry e;
      e.contents = "a meta tensor, which has no data";
      add(e, name);
    } else {
      return false;
    }
    return true;
  }

  void add_quantised(const arguments& given, const std::string& name) {
    add(builder_.view({given.begin(), given.begin() + 4}), name);
    note("a quantised tensor is read as its stored integers, with NAME.scale and NAME.zero_point");
    const arguments& scheme = given[4]->items;
    constexpr const char* fields[] = {"scheme", "scale", "zero_point", "axis"};
    for (std::size_t i = 1; i < std::min(scheme.size(), std::size(fields)); ++i) {
      const pickled& field = *scheme[i];
      if (field.is != kind::real && field.is != kind::integer) {
        walk(field, child(name, fields[i]));
        continue;
      }
      // As tensors, so that the digest covers them.
      entry e;
      e.type = &element_type_of(field.is == kind::real ? stored_type::f64 : stored_type::i64);
      e.source = byte_source::of(region::holding(
          std::string(reinterpret_cast<const char*>(&field.number), sizeof field.number)));
      add(e, child(name, fields[i]));
    }
  }

  void add_sparse(const arguments& parts, const std::string& name) {
    note("a sparse tensor is read as its indices and NAME.values");
    static constexpr const char* coordinates[] = {"indices", "values", "size"};
    static constexpr const char* compressed[] = {"compressed_indices", "plain_indices", "values",
                                                 "size"};
    const bool is_compressed =
        parts.size() > 2 && parts[2]->function().find("._rebuild_") != std::string_view::npos;
    const auto fields = is_compressed ? std::span<const char* const>(compressed) : coordinates;
    if (parts.size() < fields.size()) builder_.fail("a sparse tensor lacks a part");
    for (std::size_t i = 0; i < fields.size(); ++i) walk(*parts[i], child(name, fields[i]));
  }

  tensor_builder builder_;
  catalogue& found_;
  allowance& room_;
  progress& monitor_;
  std::uint64_t visits_ = 0;
  std::unordered_set<const pickled*> path_;
  std::unordered_set<const pickled*> objects_;
  std::unordered_map<const pickled*, entry> arrays_;
};

}  // namespace

void catalogue_pickle(const pickle& saved, const storage_shelf& shelf, catalogue& found,
                      allowance& room, progress& monitor) {
  walker(shelf, found, room, monitor).walk(saved.root(), "");
}

}  // namespace sumscope::io
