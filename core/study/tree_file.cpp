#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/document.hpp"
#include "study/trace.hpp"

namespace sumscope::study {
namespace {

using nlohmann::json;

std::uint64_t whole_number(const json& value, std::string_view what) {
  if (!value.is_number_unsigned()) throw error(fmt::format("{} must be a whole number", what));
  return value.get<std::uint64_t>();
}

dtype tree_type_at(json& document, const char* key) {
  const json& name = document[key];
  const std::optional<dtype> type =
      name.is_string() ? parse_dtype(name.get<std::string>()) : std::nullopt;
  if (!type) throw error(fmt::format("\"{}\" must be f16, bf16, f32 or f64", key));
  return *type;
}

tree_file parse_tree(json& document) {
  if (!document.is_object() || document["kind"] != "tree") {
    throw error("it is not a tree from sumscope.probe");
  }
  if (const std::uint64_t schema = whole_number(document["schema"], "\"schema\""); schema != 1) {
    throw error(fmt::format("it has schema {}, and this sumscope reads 1", schema));
  }
  const json& label = document["label"];
  tree_file tree{label.is_string() ? printable(label.get<std::string>()) : "probed function",
                 whole_number(document["count"], "\"count\""),
                 tree_type_at(document, "dtype"),
                 tree_type_at(document, "accumulate"),
                 {}};
  const json& additions = document["additions"];
  if (!additions.is_array() || additions.size() + 1 != std::max<std::uint64_t>(tree.count, 1)) {
    throw error("\"additions\" must list one addition fewer than there are terms");
  }
  std::vector<char> used(tree.count + additions.size());
  const auto operand = [&](const json& value) {
    const std::uint64_t node = whole_number(value, "an operand");
    if (node >= tree.count + tree.additions.size() || std::exchange(used[node], 1) != 0) {
      throw error(fmt::format("addition {} takes node {}, which is used up or comes later",
                              tree.additions.size(), node));
    }
    return node;
  };
  for (const json& pair : additions) {
    if (!pair.is_array() || pair.size() != 2) throw error("an addition must have two operands");
    const std::uint64_t left = operand(pair[0]);
    tree.additions.emplace_back(left, operand(pair[1]));
  }
  return tree;
}

}  // namespace

tree_file read_tree_file(const std::string& path) {
  const io::file opened = io::open_file(path, progress::none());
  json document = io::parse_json(io::read_document(opened).bytes(), "cannot use " + opened.label,
                                 io::repeated_keys::last_counts);
  try {
    return parse_tree(document);
  } catch (const error& fault) {
    throw error(fmt::format("cannot use {}: {}", opened.label, fault.what()));
  }
}

}  // namespace sumscope::study
