// What sumscope and its helper, sumscope-hdf5, say to each other over a socket. Each message is its
// length, a `hdf5_word`, and the fields that the word calls for.
#pragma once

#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "io/binary/attribute.hpp"

namespace sumscope::io {

/// Raise it with any change to this file: the helper may be left from another installation.
inline constexpr std::uint64_t hdf5_protocol = 1;

/// The size of a slot of shared memory, through which a slab of a dataset is handed over.
inline constexpr std::uint64_t hdf5_slot_bytes = 32 << 20;

enum class hdf5_word : std::uint8_t {
  // To the helper.
  open,   ///< offset, size; comes with the file and the slots. Gets `ready`, objects and `listed`
  read,   ///< path, slab number, slot. Gets `slab`
  close,  ///< gets nothing
  // From the helper. A failure can take the place of any other but `ready`.
  ready,    ///< protocol
  object,   ///< a `hdf5_object`
  listed,   ///<
  slab,     ///< whether it is the last, how many bytes are in the slot, the bytes that are not
  failed,   ///< a message
  too_new,  ///< the library's version, its complaint
};

/// What a link leads to, or the root.
struct hdf5_object {
  enum class storage : std::uint8_t {
    none,        ///< it is not a dataset
    in_place,    ///< its elements lie at `offset`
    in_slabs,    ///< `read` gives its elements or, with no `type`, bytes that stand for them
    in_file,     ///< it can be compared only with the whole file
    other_file,  ///< it cannot be compared
  };

  std::string path;
  std::vector<attribute> attributes;
  /// What else there is to compare, by name. The empty name is for the object itself.
  std::vector<std::pair<std::string, std::string>> facts;
  storage kept = storage::none;
  std::string type;  ///< as in `attribute`, or empty
  std::string contents;
  bool big_endian = false;
  std::vector<std::uint64_t> shape;
  bool grows = false;  ///< whether its first dimension is unlimited
  std::uint64_t offset = 0;
};

/// Calls `each` with the fields of `x`, so that writing and reading cannot disagree.
template <class T, class Each>
void with_fields(T& x, Each each) {
  if constexpr (requires { x.second; }) {
    each(x.first, x.second);
  } else if constexpr (requires { x.targets; }) {
    each(x.name, x.holds, x.type, x.big_endian, x.shape, x.bytes, x.labels, x.targets);
  } else {
    each(x.path, x.attributes, x.facts, x.kept, x.type, x.contents, x.big_endian, x.shape, x.grows,
         x.offset);
  }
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
    with_fields(x, [&](const auto&... fields) { (write_field(out, fields), ...); });
  }
}

template <class... Fields>
void write_message(std::string& out, hdf5_word word, const Fields&... fields) {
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
