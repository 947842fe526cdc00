// The pieces that the writers of JSON share. Front ends need only json.hpp.
#pragma once

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

using json = nlohmann::ordered_json;

inline constexpr int results_schema = 1;

json machine_json();
/// The input must have been diagnosed or located.
json diagnosis_json(const input_report& input);

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json(nullptr);
}

// JSON holds only UTF-8. Escapes keep two other names apart, where U+FFFD would not.
inline json name_json(const std::string& name) {
  json text = name;
  const bool valid = text.dump(-1, ' ', false, json::error_handler_t::ignore) ==
                     text.dump(-1, ' ', false, json::error_handler_t::replace);
  return valid ? text : json(printable(name));
}

inline json conditions_json(const conditions& at) {
  json out = json::object();
  for (const condition c : at.given().members()) out[std::string(name_of(c))] = at[c];
  return out;
}

inline json names_json(condition_set set, bool members) {
  json out = json::array();
  for (const condition_info& c : all_conditions()) {
    if (set.contains(c.id) == members) out.push_back(c.name);
  }
  return out;
}

inline json findings_json(const std::vector<finding>& findings) {
  json out = json::array();
  for (const finding& f : findings) {
    out.push_back({{"topic", f.topic}, {"text", f.text}, {"details", f.details}});
  }
  return out;
}

}  // namespace sumscope::report
