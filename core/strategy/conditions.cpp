#include "strategy/conditions.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"

namespace sumscope {
namespace {

constexpr std::uint64_t any = ~std::uint64_t{0};

constexpr condition_info condition_table[] = {
    {condition::simd, "simd", "vector width in bits; 0 is scalar code", 0, 2048},
    {condition::offset, "offset", "elements between a 256-byte boundary and the first value", 0,
     65535},
    {condition::threads, "threads", "CPU threads", 1, 4096},
    {condition::ranks, "ranks", "processes in an all-reduce", 1, 1 << 20},
    {condition::grid, "grid", "blocks in a GPU launch", 1, 0x7fffffff},
    {condition::block, "block", "threads in a GPU block", 1, 1024},
    {condition::sms, "sms", "multiprocessors on the GPU", 1, 4096},
    {condition::run, "run", "one outcome of a race: the model's seed, or the repeat on hardware", 0,
     any},
    {condition::shuffle, "shuffle", "seed of a permutation of the data; 0 leaves it alone", 0, any},
};

const condition_info& info_of(condition c) { return condition_table[static_cast<std::size_t>(c)]; }

}  // namespace

std::span<const condition_info> all_conditions() { return condition_table; }

std::string_view name_of(condition c) { return info_of(c).name; }

condition parse_condition(std::string_view name) {
  std::vector<std::string> names;
  for (const condition_info& info : condition_table) {
    if (info.name == name) return info.id;
    names.emplace_back(info.name);
  }
  throw error(fmt::format("unknown condition {}: the conditions are {}", quote(name),
                          join_words(names, "and")));
}

std::vector<condition> condition_set::members() const {
  std::vector<condition> found;
  for (const condition_info& info : condition_table) {
    if (contains(info.id)) found.push_back(info.id);
  }
  return found;
}

conditions conditions::parse(std::string_view text) {
  conditions parsed;
  for (const auto& [key, value] : parse_settings(text, option_text("at"))) {
    const condition c = parse_condition(key);
    const std::optional<std::uint64_t> number = parse_count(value);
    if (!number) throw error(fmt::format("{} must be a whole number, not {}", key, quote(value)));
    parsed.set(c, *number);
  }
  return parsed;
}

conditions& conditions::set(condition c, std::uint64_t value) {
  const condition_info& info = info_of(c);
  const bool in_range = value >= info.least && value <= info.most;
  if (c == condition::simd && value != 0 &&
      (!in_range || value < 128 || !std::has_single_bit(value))) {
    throw error(fmt::format("simd must be 0, 128, 256, 512, 1024 or 2048, not {}", value));
  }
  if (!in_range) {
    throw error(
        fmt::format("{} must be from {} to {}, not {}", info.name, info.least, info.most, value));
  }
  values_[static_cast<std::size_t>(c)] = value;
  given_.insert(c);
  return *this;
}

std::string conditions::text() const {
  std::string text;
  for (const condition c : given_.members()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name_of(c), (*this)[c]);
  }
  return text;
}

}  // namespace sumscope
