#include "sum/transpose.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sum/prefetch.hpp"

namespace sumscope {
namespace {

// Every CPU has vectors of this size, so the copy needs no choice of width.
constexpr std::size_t vector_bytes = 16;

// The square of elements that one vector for each row holds.
template <class T>
class tile {
 public:
  static constexpr std::size_t side = vector_bytes / sizeof(T);

  [[gnu::always_inline]] tile(const T* from, std::uint64_t stride) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side; ++i) std::memcpy(&rows_[i], from + i * stride, vector_bytes);
  }

  [[gnu::always_inline]] void store_columns(std::size_t count, std::byte* to, std::uint64_t pitch) {
    // Interleaving the upper rows with the lower ones, log2(side) times, transposes.
#pragma GCC unroll 3
    for (std::size_t done = 1; done < side; done *= 2) {
      const tile old = *this;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < side; i += 2) {
        const vector upper = old.rows_[i / 2];
        const vector lower = old.rows_[(side + i) / 2];
        rows_[i] = interleave<0>(upper, lower, std::make_index_sequence<side>());
        rows_[i + 1] = interleave<side / 2>(upper, lower, std::make_index_sequence<side>());
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side; ++i) {
      if (i < count) std::memcpy(to + i * pitch, &rows_[i], vector_bytes);
    }
  }

 private:
  using vector [[gnu::vector_size(vector_bytes)]] = T;

  template <std::size_t First, std::size_t... Lane>
  static vector interleave(vector a, vector b, std::index_sequence<Lane...> /*lanes*/) {
    return vector{(Lane % 2 == 0 ? a : b)[First + Lane / 2]...};
  }

  vector rows_[side];
};

template <class T>
void transpose_as(const column_strip strip, std::byte* to, std::uint64_t pitch) {
  constexpr std::size_t side = tile<T>::side;
  // Few rows at a time, so that their lines are still in L1 when the next tile wants them even if
  // the stride maps them all to one set.
  constexpr std::uint64_t band = 8;
  // The CPU does not foresee rows that lie far apart. Fetching them saved a fifth on Zen 3.
  constexpr std::uint64_t rows_ahead = 16;
  const T* const from = static_cast<const T*>(strip.first);
  const std::uint64_t row_bytes = strip.columns * sizeof(T);
  const bool scattered = strip.stride * sizeof(T) >= cache_line;
  // A row's last tile may reach into the rows below it, which must then exist.
  const std::uint64_t spare_rows = strip.columns % side == 0 ? 0 : side;

  std::uint64_t row = 0;
  for (; row + band + spare_rows <= strip.rows; row += band) {
    if (scattered) {
      for (std::uint64_t i = row + rows_ahead; i < std::min(row + rows_ahead + band, strip.rows);
           ++i) {
        const char* const ahead = reinterpret_cast<const char*>(from + i * strip.stride);
        for (std::uint64_t at = 0; at < row_bytes; at += cache_line)
          __builtin_prefetch(ahead + at, 0, 2);
        __builtin_prefetch(ahead + row_bytes - 1, 0, 2);
      }
    }
    for (std::uint64_t column = 0; column < strip.columns; column += side) {
#pragma GCC unroll 8
      for (std::uint64_t i = 0; i < band; i += side) {
        tile<T>(from + (row + i) * strip.stride + column, strip.stride)
            .store_columns(strip.columns - column, to + column * pitch + (row + i) * sizeof(T),
                           pitch);
      }
    }
  }
  for (std::uint64_t column = 0; column < strip.columns; ++column) {
    for (std::uint64_t i = row; i < strip.rows; ++i) {
      std::memcpy(to + column * pitch + i * sizeof(T), from + i * strip.stride + column, sizeof(T));
    }
  }
}

}  // namespace

void transpose(const column_strip& from, std::byte* to, std::uint64_t pitch) {
  switch (from.element_bytes) {
    case 2: return transpose_as<std::uint16_t>(from, to, pitch);
    case 4: return transpose_as<std::uint32_t>(from, to, pitch);
    default: return transpose_as<std::uint64_t>(from, to, pitch);
  }
}

}  // namespace sumscope
