#include "strategy/strategy.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

const strategy_info& find_strategy(std::string_view name) {
  std::vector<std::string> names;
  for (const strategy_info& info : all_strategies()) {
    if (info.name == name) return info;
    names.emplace_back(info.name);
  }
  throw error(fmt::format("unknown strategy {}: the strategies are {}", quote(name),
                          join_words(names, "and")));
}

std::vector<strategy> each_of(std::vector<std::string_view> strategy_info::* variants) {
  std::vector<strategy> found;
  for (const strategy_info& info : all_strategies()) {
    if (info.products != nullptr) continue;
    for (const std::string_view variant : info.*variants) {
      found.push_back(strategy::parse(fmt::format("{}:{}", info.name, variant)));
    }
  }
  return found;
}

}  // namespace

std::span<const strategy_info> all_strategies() {
  static const std::vector<strategy_info> table = [] {
    std::vector<strategy_info> rows;
    for (const auto& family :
         {cpu_strategies(), gpu_strategies(), library_strategies(), torch_cuda_strategies(),
          product_strategies(), reproducible_strategies()}) {
      rows.insert(rows.end(), family.begin(), family.end());
    }
    return rows;
  }();
  return table;
}

strategy strategy::parse(std::string_view text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  strategy parsed(find_strategy(text.substr(0, colon)));
  const strategy_info& info = parsed.info();
  for (const parameter& p : info.parameters) parsed.settings_.emplace_back(p.initial);
  for (const auto& [key, value] :
       parse_settings(text.substr(std::min(colon + 1, text.size())), info.name)) {
    const std::size_t index = parsed.index_of(key);
    const parameter& p = info.parameters[index];
    const std::optional<std::string> checked = p.check(value);
    if (!checked) {
      throw error(
          fmt::format("{}: {} must be {}, not {}", info.name, key, p.allowed, quote(value)));
    }
    parsed.settings_[index] = *checked;
    parsed.given_ |= 1U << index;
  }
  return parsed;
}

std::vector<strategy> strategy::all() { return each_of(&strategy_info::variants); }

std::vector<strategy> strategy::all_others() { return each_of(&strategy_info::other_variants); }

std::string strategy::text() const {
  std::string text(info_->name);
  for (std::size_t i = 0; i < settings_.size(); ++i) {
    // A parameter with no default is optional.
    if (settings_[i].empty()) continue;
    const char separator = text.size() == info_->name.size() ? ':' : ',';
    text += fmt::format("{}{}={}", separator, info_->parameters[i].key, settings_[i]);
  }
  return text;
}

const std::string& strategy::setting(std::string_view key) const {
  return settings_[index_of(key)];
}

bool strategy::has_parameter(std::string_view key) const {
  return std::ranges::count(info_->parameters, key, &parameter::key) != 0;
}

std::uint64_t strategy::number(std::string_view key) const {
  return parse_count(setting(key)).value();
}

std::size_t strategy::index_of(std::string_view key) const {
  std::vector<std::string> keys;
  for (const parameter& p : info_->parameters) {
    if (p.key == key) return keys.size();
    keys.emplace_back(p.key);
  }
  std::string advice = keys.empty() ? "it takes none" : "it takes " + join_words(keys, "and");
  for (const condition_info& c : all_conditions()) {
    if (c.name == key)
      advice = fmt::format("that is a condition, so use {}",
                           option_text("at", fmt::format("{}=N", key)));
  }
  throw error(fmt::format("{} has no parameter {}: {}", info_->name, quote(key), advice));
}

}  // namespace sumscope
