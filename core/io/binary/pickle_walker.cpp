#include "io/binary/pickle_walker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/binary/pickled_arrays.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

/// paddle.save adds this to a state dict. It holds only the names that the tensors had in memory.
constexpr std::string_view paddle_names = "StructuredToParameterName@@";

bool is_mapping(std::string_view function) {
  return function == "collections.OrderedDict" || function == "collections.defaultdict";
}

bool is_module(const pickled& object) {
  return object.state != nullptr && object.state->find("_parameters") != nullptr &&
         object.state->find("_modules") != nullptr;
}

/// Why the arrays inside an object of this class are not its numbers, if that is known.
const char* why_not_its_numbers(std::string_view type) {
  if (type.starts_with("pandas.")) return "a pandas object; save it with to_csv";
  if (type.starts_with("scipy.sparse.")) return "a sparse matrix; save it after toarray()";
  if (type.starts_with("numpy.ma.")) return "a masked array; save it after compressed()";
  return nullptr;
}

/// A checkpoint inside a checkpoint holds arrays wherever it lies. Other bytes may if a class made
/// them, as a masked array, an array.array or a BytesIO does.
bool may_hold_arrays(const pickled& value, bool in_object) {
  if (is_bytes(value)) return in_object || format_by_magic(bytes_in(value).value_or(""));
  if (value.function().starts_with("datetime.")) return false;
  const bool is_call = value.is == kind::call;
  return std::ranges::any_of((is_call ? *value.arguments : value).items, [&](const pickled* item) {
    return is_bytes(*item) && may_hold_arrays(*item, in_object || is_call);
  });
}

}  // namespace

pickle_walker::pickle_walker(const record_context& in, const pickle& saved,
                             const storage_shelf& shelf)
    : in_(in),
      saved_(saved),
      builder_(shelf, in.source.label + ": damaged PyTorch checkpoint"),
      found_{in.source.label} {}

std::string pickle_walker::child(const std::string& parent, std::string_view key) {
  return parent.empty() ? std::string(key) : fmt::format("{}.{}", parent, key);
}

catalogue pickle_walker::walk_all(std::span<const named_object> roots) {
  for (const auto& [name, object] : roots) {
    walk(*object, name, {.paddle = object->find(paddle_names) != nullptr});
  }
  // A class's own way of setting its state leaves a call that nothing refers to.
  for (const pickled* call : saved_.discarded_calls()) walk_later(*call, "(state)", {});
  for (is_later_ = true; !later_.empty(); later_.pop_front()) {
    walk(*later_.front().object, later_.front().name, later_.front().at);
  }
  return std::move(found_);
}

void pickle_walker::walk(const pickled& object, const std::string& name, surroundings at) {
  in_.room.spend(2 * name.size() + 64);
  if (++visits_ % (1 << 14) == 0) in_.monitor.report("opening", -1);
  if (!path_.insert(&object).second) return add_value({name, "(what holds it)", true});
  limits::pickle_depth.check(path_.size(), found_.label);
  dispatch(object, name, at);
  path_.erase(&object);
}

void pickle_walker::walk_later(const pickled& object, std::string name, surroundings at) {
  in_.room.spend(sizeof(postponed) + name.size());
  later_.push_back({&object, std::move(name), at});
}

void pickle_walker::add(entry e, const std::string& name, surroundings at) {
  e.name = name;
  e.auxiliary |= at.auxiliary;
  e.describing = at.describing;
  found_.add(std::move(e), in_.room);
}

void pickle_walker::add_value(plain_value value) {
  in_.room.spend(sizeof value + value.text.size());
  found_.values.push_back(std::move(value));
}

void pickle_walker::add_class(const pickled& callee, const std::string& name, surroundings at) {
  at.describing = true;
  walk(callee, child(name, "__class__"), at);
}

pickle_walker::surroundings pickle_walker::refuse_sum(std::string why, const std::string& name,
                                                      surroundings at) {
  entry whole = not_understood(name, std::move(why), nullptr);
  whole.derived = true;
  if (!at.auxiliary) add(std::move(whole), name, at);
  at.auxiliary = true;
  return at;
}

void pickle_walker::dispatch(const pickled& object, const std::string& name, surroundings at) {
  if (const auto storage = storage_in(object)) return add(builder_.whole(*storage), name, at);
  if (object.is == kind::persistent) return walk(*object.arguments, name, at);
  if (is_mapping(object.function())) return walk_mapping(object, name, at);
  if (auto text = plain_text(object, in_.room)) {
    return add_value({name, std::move(*text), at.describing,
                      at.in_array || may_hold_arrays(object, at.in_object)});
  }
  if (object.is != kind::call) return walk_items(object, name, at);

  const auto [first, is_new] = first_names_.try_emplace(&object, name);
  const auto refer = [&, &to = first->second] {
    add_value({name, fmt::format("(the same as '{}')", to), true});
  };
  if (!is_new && is_later_) return refer();
  if (add_tensor(object.function(), object.arguments->items, name, at)) return;
  if (add_array(object, name, at)) return;
  if (object.state != nullptr) in_.room.spend(8 * object.state->items.size());
  if (is_module(object)) {
    is_new ? add_class(*object.callee, name, at) : refer();
    return walk_module(*object.state, name, at, is_new);
  }
  // Trainers and configurations point at each other in more ways than could be listed.
  if (!is_new && object.state != nullptr) return refer();
  walk_object(object, name, at);
}

bool pickle_walker::add_array(const pickled& object, const std::string& name, surroundings at) {
  if (const pickled* inner = paddle_array_in(object)) {
    at.paddle = true;
    return walk(*inner, name, at), true;
  }
  const std::optional<pickled_array> array = pickled_array::in(object);
  if (!array) return false;
  auto known = arrays_.find(&object);
  if (known == arrays_.end())
    known = arrays_.emplace(&object, array->entries(saved_, in_.room)).first;
  for (entry e : known->second) {
    if (at.paddle && e.type != nullptr && e.type->id == stored_type::u16) {
      e.type = &element_type_of(stored_type::bf16);
    }
    const std::string field = e.name.empty() ? name : child(name, e.name);
    add(std::move(e), field, at);
  }
  return !known->second.empty();
}

/// An optimiser's own state is keyed by its parameters, which are then numbered.
void pickle_walker::walk_pair(const pickled& key, const pickled& value, std::size_t position,
                              const std::string& name, surroundings at) {
  if (at.paddle && key.text == paddle_names) return;
  const std::optional<std::string> text =
      key.is == kind::string ? std::string(key.text) : plain_text(key, in_.room);
  // A module's hooks are keyed by how many the process had made before.
  const bool is_hook =
      at.describing && key.is == kind::integer && last_word(name).find("_hooks") != npos;
  const std::string path = child(name, text && !is_hook ? *text : std::to_string(position));
  walk(value, path, at);
  at.describing = true;
  if (!text) walk_later(key, child(path, "__key__"), at);
}

void pickle_walker::walk_items(const pickled& holder, const std::string& name, surroundings at) {
  const arguments& items = holder.items;
  for (std::size_t i = 0; i < items.size(); i += holder.holds_pairs ? 2 : 1) {
    if (holder.holds_pairs) {
      walk_pair(*items[i], *items[i + 1], i / 2, name, at);
    } else {
      walk(*items[i], child(name, std::to_string(i)), at);
    }
  }
}

void pickle_walker::walk_mapping(const pickled& object, const std::string& name, surroundings at) {
  // Python 2 passed the pairs as an argument.
  const arguments& given = object.arguments->items;
  for (std::size_t i = 0; !given.empty() && i < given[0]->items.size(); ++i) {
    in_.room.spend(16);
    const arguments& pair = given[0]->items[i]->items;
    if (pair.size() == 2) walk_pair(*pair[0], *pair[1], i, name, at);
  }
  walk_items(object, name, at);
  // A state dict's one attribute holds only the version numbers of its modules' classes.
  const pickled* state = object.state;
  if (state != nullptr && (state->items.size() != 2 || state->find("_metadata") == nullptr)) {
    walk_later(*state, name, at);
  }
}

void pickle_walker::walk_object(const pickled& object, const std::string& name, surroundings at) {
  const arguments& given = object.arguments->items;
  // copyreg's takes (class, its built-in base, the base's value).
  const bool only_makes_it = object.function().ends_with("._reconstructor") && given.size() == 3;
  const pickled& type = only_makes_it ? *given[0] : *object.callee;
  add_class(type, name, at);
  at.in_object = true;
  if (const char* why = why_not_its_numbers(type.text)) at = refuse_sum(why, name, at);
  if (const auto array = pickled_array::in(object); array && array->data->is != kind::list) {
    at = refuse_sum("a NumPy array of an unusual type, or in pickle protocol 0", name, at);
    at.in_array = true;
  }
  at.in_array |= type.text == "array.array";
  if (given.size() == 1 && object.state == nullptr && object.items.empty()) {
    return walk(*given[0], name, at);
  }
  if (!only_makes_it) walk_items(*object.arguments, name, at);
  if (only_makes_it && given[2]->text != "None") walk(*given[2], name, at);
  walk_items(object, name, at);
  if (object.state != nullptr) walk(*object.state, name, at);
}

/// First what `state_dict()` would give, under its names.
void pickle_walker::walk_module(const pickled& state, const std::string& name, surroundings at,
                                bool is_new) {
  surroundings rest = at;
  rest.describing = rest.in_object = true;
  std::unordered_set<std::string_view> transient;
  if (const pickled* names = state.find("_non_persistent_buffers_set")) {
    if (names->is == kind::call && !names->arguments->items.empty())
      names = names->arguments->items[0];
    for (const pickled* buffer : names->items) {
      in_.room.spend(64 + buffer->text.size());
      transient.insert(buffer->text);
    }
  }
  constexpr std::string_view groups[] = {"_parameters", "_buffers", "_modules"};
  for (const std::string_view group : groups) {
    const pickled* members = state.find(group);
    if (members == nullptr) continue;
    if (!members->holds_pairs) walk(*members, name, at);
    for (std::size_t i = 0; members->holds_pairs && i < members->items.size(); i += 2) {
      const std::string_view key = members->items[i]->text;
      in_.room.spend(16 + key.size());
      const pickled& member = *members->items[i + 1];
      if (member.text != "None" && !transient.contains(key)) {
        walk(member, child(name, key), at);
      } else if (is_new) {
        walk_later(member, child(name, key), rest);
      }
    }
  }
  for (std::size_t i = 0; is_new && i < state.items.size(); i += 2) {
    const std::string_view key = state.items[i]->text;
    if (std::ranges::count(groups, key) == 0)
      walk_later(*state.items[i + 1], child(name, key), rest);
  }
}

catalogue catalogue_pickle(const record_context& in, const pickle& saved,
                           std::span<const named_object> roots, const storage_shelf& shelf) {
  return pickle_walker(in, saved, shelf).walk_all(roots);
}

catalogue catalogue_pickle(const record_context& in, const pickle& saved,
                           const storage_shelf& shelf) {
  const named_object root{"", &saved.root()};
  catalogue found = catalogue_pickle(in, saved, {&root, 1}, shelf);
  for (entry& e : found.entries) {
    e.unnamed = e.name.empty();
    if (e.unnamed) e.name = in.source.stem;
  }
  return found;
}

}  // namespace sumscope::io
