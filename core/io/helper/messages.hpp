// What passes over the socket between sumscope and a helper. Each message is its length, a word,
// and the fields that the word calls for.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace sumscope::io {

/// Each struct has one of these, which calls `each` with its fields, so that writing and reading
/// cannot disagree.
template <class A, class B, class Each>
void with_fields(std::pair<A, B>& x, Each each) {
  each(x.first, x.second);
}

template <class T>
void write_field(std::string& out, const T& x) {
  if constexpr (std::is_scalar_v<T>) {
    const auto number = static_cast<std::uint64_t>(x);
    out.append(reinterpret_cast<const char*>(&number), sizeof number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    write_field(out, x.size());
    out += x;
  } else if constexpr (requires { x.size(); }) {
    write_field(out, x.size());
    for (const auto& item : x) write_field(out, item);
  } else {
    with_fields(const_cast<T&>(x), [&](const auto&... fields) { (write_field(out, fields), ...); });
  }
}

template <class Word, class... Fields>
void write_message(std::string& out, Word word, const Fields&... fields) {
  const std::size_t start = out.size();
  std::uint64_t length = 0;
  write_field(out, length);
  write_field(out, word);
  (write_field(out, fields), ...);
  length = out.size() - start - sizeof length;
  std::memcpy(&out[start], &length, sizeof length);
}

/// A damaged file may have overwritten the helper's memory, so nothing that it says is trusted.
struct garbled_message : std::runtime_error {
  garbled_message() : std::runtime_error("garbled message") {}
};

/// Takes a field from the start of `in`.
template <class T>
T read_field(std::string_view& in) {
  T x{};
  if constexpr (std::is_scalar_v<T>) {
    std::uint64_t number = 0;
    if (in.size() < sizeof number) throw garbled_message();
    std::memcpy(&number, in.data(), sizeof number);
    in.remove_prefix(sizeof number);
    x = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto size = read_field<std::uint64_t>(in);
    if (size > in.size()) throw garbled_message();
    x = in.substr(0, size);
    in.remove_prefix(size);
  } else if constexpr (requires { x.size(); }) {
    for (auto left = read_field<std::uint64_t>(in); left != 0; --left) {
      x.push_back(read_field<typename T::value_type>(in));
    }
  } else {
    with_fields(x, [&]<class... F>(F&... fields) { ((fields = read_field<F>(in)), ...); });
  }
  return x;
}

}  // namespace sumscope::io
