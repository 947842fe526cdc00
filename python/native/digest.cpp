// The digest that `locate` takes of every tensor of every operation, so it has to be cheap.
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "arguments.hpp"
#include "sum/transpose.hpp"

// Some builds of the library have this, which gives the same digests with the CPU's widest vectors.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] XXH_errorcode XXH3_64bits_update_dispatch(XXH3_state_t*, const void*,
                                                                   std::size_t);

namespace sumscope::python {
namespace {

struct strided_axis {
  std::uint64_t size = 1;
  std::uint64_t stride = 0;  ///< in elements
};

/// Hashes elements in C order, so that the layout does not count.
class strided_hash {
 public:
  explicit strided_hash(std::size_t element_bytes) : bytes_(element_bytes) {
    XXH3_64bits_reset(state_.get());
  }

  void add(const void* bytes, std::size_t size) {
    const auto widest = XXH3_64bits_update_dispatch;
    (widest != nullptr ? widest : XXH3_64bits_update)(state_.get(), bytes, size);
  }

  /// There are two axes or more.
  void add(const std::byte* first, std::span<const strided_axis> axes) {
    if (axes.size() == 2) return add_matrix(first, axes[0], axes[1]);
    for (std::uint64_t i = 0; i < axes[0].size; ++i) {
      add(first + i * axes[0].stride * bytes_, axes.subspan(1));
    }
  }

  std::uint64_t digest() const { return XXH3_64bits_digest(state_.get()); }

 private:
  void add_matrix(const std::byte* first, strided_axis rows, strided_axis columns) {
    const std::uint64_t row_bytes = columns.size * bytes_;
    // Enough rows to use whole cache lines of a transposed matrix, and to fill about half of L2.
    const std::uint64_t band = std::min(rows.size, std::max(64 / bytes_, (1U << 18) / row_bytes));
    for (std::uint64_t row = 0; row < rows.size;) {
      const std::byte* const start = first + row * rows.stride * bytes_;
      if (columns.stride == 1) {
        add(start, row_bytes);
        ++row;
        continue;
      }
      const std::uint64_t count = std::min(band, rows.size - row);
      packed_.resize(count * row_bytes);
      if (rows.stride == 1 && columns.stride >= rows.size && bytes_ >= 2 && bytes_ <= 8) {
        transpose({start, bytes_, columns.size, count, columns.stride}, packed_.data(), row_bytes);
      } else {
        gather(start, {count, rows.stride}, columns);
      }
      add(packed_.data(), packed_.size());
      row += count;
    }
  }

  void gather(const std::byte* first, strided_axis rows, strided_axis columns) {
    const auto copy = [&](auto bytes) {
      std::byte* to = packed_.data();
      for (std::uint64_t i = 0; i < rows.size; ++i) {
        for (std::uint64_t j = 0; j < columns.size; ++j, to += bytes) {
          std::memcpy(to, first + (i * rows.stride + j * columns.stride) * bytes, bytes);
        }
      }
    };
    // A size that the compiler knows makes a move of the call.
    bytes_ == 4 ? copy(std::integral_constant<std::size_t, 4>()) : copy(bytes_);
  }

  std::uint64_t bytes_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
  std::vector<std::byte> packed_;
};

/// Of memory that the caller holds. `label` names the type.
std::uint64_t strided_digest(std::uintptr_t address, const std::vector<std::uint64_t>& shape,
                             const std::vector<std::uint64_t>& strides, std::size_t element_bytes,
                             const std::string& label) {
  strided_hash hash(element_bytes);
  hash.add(label.data(), label.size());
  hash.add(shape.data(), shape.size() * sizeof(std::uint64_t));
  std::vector<strided_axis> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0) return hash.digest();
    if (shape[i] == 1) continue;
    if (!axes.empty() && axes.back().stride == shape[i] * strides.at(i)) {
      axes.back() = {axes.back().size * shape[i], strides.at(i)};
    } else {
      axes.push_back({shape[i], strides.at(i)});
    }
  }
  if (axes.empty()) axes.push_back({1, 1});
  if (axes.size() == 1) axes.insert(axes.begin(), strided_axis());
  hash.add(std::bit_cast<const std::byte*>(address), axes);
  return hash.digest();
}

}  // namespace

void bind_digest(nb::module_& m) {
  m.def("strided_digest", strided_digest);
  m.def("text_digest", [](const nb::bytes& text) { return XXH3_64bits(text.data(), text.size()); });
}

}  // namespace sumscope::python
