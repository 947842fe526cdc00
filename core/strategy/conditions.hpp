// Conditions are what the machine chooses, as opposed to the programmer.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope {

enum class condition : std::uint8_t {
  simd,
  offset,
  threads,
  ranks,
  grid,
  block,
  sms,
  run,
  shuffle
};

struct condition_info {
  condition id;
  std::string_view name;
  std::string_view meaning;
  std::uint64_t least;
  std::uint64_t most;
};

/// In the order of the enumeration.
std::span<const condition_info> all_conditions();

std::string_view name_of(condition c);

/// Throws `error`, listing the names, for an unknown one.
condition parse_condition(std::string_view name);

class condition_set {
 public:
  constexpr condition_set() = default;
  constexpr condition_set(std::initializer_list<condition> members) {
    for (const condition c : members) insert(c);
  }

  constexpr void insert(condition c) { bits_ |= 1U << static_cast<int>(c); }
  constexpr void erase(condition c) { bits_ &= ~(1U << static_cast<int>(c)); }
  constexpr bool contains(condition c) const { return (bits_ >> static_cast<int>(c) & 1) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  std::vector<condition> members() const;

  friend constexpr bool operator==(condition_set, condition_set) = default;

 private:
  unsigned bits_ = 0;
};

/// Values for some of the conditions.
class conditions {
 public:
  /// Reads `simd=256,threads=4`. Throws `error`.
  static conditions parse(std::string_view text);

  /// Throws `error` for a value that the condition cannot take.
  conditions& set(condition c, std::uint64_t value);

  bool has(condition c) const { return given_.contains(c); }
  /// 0 for a condition that has no value.
  std::uint64_t operator[](condition c) const { return values_[static_cast<std::size_t>(c)]; }
  condition_set given() const { return given_; }

  /// In the form that `parse` reads.
  std::string text() const;

  friend bool operator==(const conditions&, const conditions&) = default;

 private:
  std::array<std::uint64_t, 9> values_{};
  condition_set given_;
};

}  // namespace sumscope
