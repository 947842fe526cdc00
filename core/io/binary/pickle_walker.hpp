// Walks what was pickled, and names each thing in it by its path from the root.
#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "io/binary/pytorch.hpp"

namespace sumscope::io {

/// Shared objects are listed under each of their names, which a small file can multiply without
/// end. So whatever a visit keeps or scans is paid for.
class pickle_walker {
 public:
  pickle_walker(const record_context& in, const pickle& saved, const storage_shelf& shelf);

  catalogue walk_all(std::span<const named_object> roots);

 private:
  using arguments = tensor_builder::arguments;

  /// What the things found are, by where they lie.
  struct surroundings {
    bool describing = false;  ///< as `plain_value::describing`
    bool auxiliary = false;   ///< as `entry::auxiliary`
    bool in_object = false;   ///< so that bytes may be an array in that class's own form
    bool in_array = false;    ///< of a kind that cannot be read
    bool paddle = false;      ///< so that uint16 stands for bf16
  };

  static std::string child(const std::string& parent, std::string_view key);

  void walk(const pickled& object, const std::string& name, surroundings at);
  /// Once all that a state dict would list has its name. What was listed by then is only referred
  /// to.
  void walk_later(const pickled& object, std::string name, surroundings at);
  void add(entry e, const std::string& name, surroundings at);
  void add_value(plain_value value);
  void add_class(const pickled& callee, const std::string& name, surroundings at);
  /// Says why a sum cannot take the thing called `name`, and returns the surroundings of its parts.
  surroundings refuse_sum(std::string why, const std::string& name, surroundings at);

  void dispatch(const pickled& object, const std::string& name, surroundings at);
  void walk_pair(const pickled& key, const pickled& value, std::size_t position,
                 const std::string& name, surroundings at);
  void walk_items(const pickled& holder, const std::string& name, surroundings at);
  void walk_mapping(const pickled& object, const std::string& name, surroundings at);
  void walk_object(const pickled& object, const std::string& name, surroundings at);
  void walk_module(const pickled& state, const std::string& name, surroundings at, bool is_new);
  bool add_array(const pickled& object, const std::string& name, surroundings at);

  // In pytorch_rebuilds.cpp.
  std::optional<storage_reference> storage_in(const pickled& object);
  entry view_in(const arguments& given, const pickled* type = nullptr);
  bool add_tensor(std::string_view function, const arguments& given, const std::string& name,
                  surroundings at);
  bool add_subclass(const arguments& given, const std::string& name, surroundings at);
  void add_quantised(const arguments& given, const std::string& name, surroundings at);
  void add_sparse(const arguments& given, const std::string& name, surroundings at);

  struct postponed {
    const pickled* object;
    std::string name;
    surroundings at;
  };

  const record_context& in_;
  const pickle& saved_;
  tensor_builder builder_;
  catalogue found_;
  std::uint64_t visits_ = 0;
  bool is_later_ = false;
  std::deque<postponed> later_;
  std::unordered_set<const pickled*> path_;
  std::unordered_map<const pickled*, std::string> first_names_;
  std::unordered_map<const pickled*, std::vector<entry>> arrays_;
  std::unordered_map<const pickled*, std::optional<storage_reference>> storages_;
};

}  // namespace sumscope::io
