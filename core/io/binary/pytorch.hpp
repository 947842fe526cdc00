// What torch.save writes: a pickle whose tensors are views of storages kept beside it. A plain
// pickle is the same with no such storages.
#pragma once

#include <span>

#include "io/binary/pickle.hpp"
#include "io/binary/records.hpp"

namespace sumscope::io {

/// A storage as the pickle refers to it.
struct storage_reference {
  std::string key;
  std::string type;  ///< as PyTorch names a dtype: `float32`
  std::uint64_t count = 0;
  std::uint64_t first = 0;  ///< not 0 only for the views of storages that PyTorch had before 0.4
  unsigned code_bits = 0;   ///< of a quantised type that packs several codes into a byte
  std::shared_ptr<byte_source> bytes = {};  ///< set if the pickle holds them itself

  /// Nothing if `object` is something else, or has names beyond `limits::pickle_name`.
  static std::optional<storage_reference> in(const pickled& object);
  std::uint64_t element_bytes() const;
};

/// A plain pickle holds a storage as a whole checkpoint of the legacy format.
std::optional<storage_reference> read_pickled_storage(const record_context& in, region bytes);

struct storage_shelf {
  /// Throws `error` if there is no such storage.
  std::function<std::shared_ptr<byte_source>(std::string_view key)> find;
  bool big_endian = false;
};

/// Makes entries of the calls that rebuild tensors. Each throws `error` for arguments that no
/// release wrote.
class tensor_builder {
 public:
  tensor_builder(const storage_shelf& shelf, std::string context)
      : shelf_(shelf), context_(std::move(context)) {}

  using arguments = std::vector<const pickled*>;

  /// From (storage, offset, shape, strides, ...). `type` overrides the storage's.
  entry view(const storage_reference& storage, const arguments& given,
             const pickled* type = nullptr) const;
  entry whole(const storage_reference& storage) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  entry place(const storage_reference& storage, std::string_view type, std::uint64_t first,
              std::vector<std::uint64_t> shape, std::vector<std::uint64_t> steps) const;

  const storage_shelf& shelf_;
  std::string context_;
};

struct named_object {
  std::string name;
  const pickled* object;
};

/// The tensors and other values in `roots`, which are parts of `saved`, named by their paths.
catalogue catalogue_pickle(const record_context& in, const pickle& saved,
                           std::span<const named_object> roots, const storage_shelf& shelf);
/// All of `saved`. A root that is itself an array gets the file's stem.
catalogue catalogue_pickle(const record_context& in, const pickle& saved,
                           const storage_shelf& shelf);

}  // namespace sumscope::io
