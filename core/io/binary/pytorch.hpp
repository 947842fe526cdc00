// What torch.save writes: a pickle whose tensors are views of storages kept beside it.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/binary/pickle.hpp"

namespace sumscope::io {

/// A storage as the pickle refers to it.
struct storage_reference {
  std::string_view key;
  std::string_view type;  ///< as PyTorch names a dtype: `float32`
  std::uint64_t count = 0;
  std::uint64_t first = 0;  ///< not 0 only for the views of storages that PyTorch had before 0.4

  /// Nothing if `object` is something else, or has names beyond `limits::pickle_name`.
  static std::optional<storage_reference> in(const pickled& object);
  std::uint64_t element_bytes() const;
};

struct storage_shelf {
  /// Throws `error` if there is no such storage.
  std::function<std::shared_ptr<byte_source>(std::string_view key)> find;
  bool big_endian = false;
};

/// Makes entries of the calls that rebuild tensors and arrays. Each throws `error` for arguments
/// that no release wrote.
class tensor_builder {
 public:
  tensor_builder(const storage_shelf& shelf, std::string context)
      : shelf_(shelf), context_(std::move(context)) {}

  using arguments = std::vector<const pickled*>;

  /// From (storage, offset, shape, strides, ...). `type` overrides the storage's.
  entry view(const arguments& given, const pickled* type = nullptr) const;
  entry whole(const storage_reference& storage) const;
  /// A NumPy array or scalar, or nothing if `object` is neither or holds objects or records.
  std::optional<entry> numpy_array(const pickled& object) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::vector<std::uint64_t> lengths(const pickled& list) const;
  entry place(const storage_reference& storage, std::string_view type, std::uint64_t first,
              std::vector<std::uint64_t> shape, std::vector<std::uint64_t> steps) const;

  const storage_shelf& shelf_;
  std::string context_;
};

/// Adds the tensors and other values in `saved` to `found`, named by their paths from the root.
void catalogue_pickle(const pickle& saved, const storage_shelf& shelf, catalogue& found,
                      allowance& room, progress& monitor);

}  // namespace sumscope::io
