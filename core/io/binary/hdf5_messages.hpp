// What sumscope and its helper, sumscope-hdf5, say to each other.
#pragma once

#include "io/binary/attribute.hpp"
#include "io/helper/messages.hpp"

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

template <class Each>
void with_fields(attribute& x, Each each) {
  each(x.name, x.holds, x.type, x.big_endian, x.shape, x.bytes, x.labels, x.targets);
}

template <class Each>
void with_fields(hdf5_object& x, Each each) {
  each(x.path, x.attributes, x.facts, x.kept, x.type, x.contents, x.big_endian, x.shape, x.grows,
       x.offset);
}

}  // namespace sumscope::io
