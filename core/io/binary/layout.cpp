#include "io/binary/layout.hpp"

#include <algorithm>

#include "sum/transpose.hpp"

#include "io/with_word.hpp"

namespace sumscope::io {
namespace {

std::uint8_t reversed(std::uint8_t x) { return x; }
std::uint16_t reversed(std::uint16_t x) { return __builtin_bswap16(x); }
std::uint32_t reversed(std::uint32_t x) { return __builtin_bswap32(x); }
std::uint64_t reversed(std::uint64_t x) { return __builtin_bswap64(x); }
uint128 reversed(uint128 x) {
  return uint128{reversed(static_cast<std::uint64_t>(x))} << 64 |
         reversed(static_cast<std::uint64_t>(x >> 64));
}

void reverse_bytes(char* elements, std::size_t count, std::size_t size) {
  with_word(size, [=]<class Word>(Word word) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&word, elements + i * sizeof word, sizeof word);
      word = reversed(word);
      std::memcpy(elements + i * sizeof word, &word, sizeof word);
    }
  });
}

/// An entry's elements in as few dimensions as can be, and at least two.
struct walk {
  std::uint64_t offset;
  std::vector<std::uint64_t> shape = {1};
  std::vector<std::uint64_t> strides = {0};

  explicit walk(const entry& e) : offset(e.offset) {
    for (std::size_t d = 0; d < e.shape.size(); ++d) {
      if (e.shape[d] == 1) continue;
      if (shape.size() > 1 && strides.back() == e.shape[d] * e.strides[d]) {
        shape.back() *= e.shape[d];
        strides.back() = e.strides[d];
      } else {
        shape.push_back(e.shape[d]);
        strides.push_back(e.strides[d]);
      }
    }
  }
};

/// Where `count` rows start in the source, from row `first` on. A row runs along the last
/// dimension.
std::vector<std::uint64_t> row_starts(const walk& w, std::uint64_t first, std::uint64_t count) {
  const std::size_t outer = w.shape.size() - 1;
  std::vector<std::uint64_t> index(outer);
  std::uint64_t start = w.offset;
  for (std::size_t d = outer; d-- != 0; first /= w.shape[d]) {
    index[d] = first % w.shape[d];
    start += index[d] * w.strides[d];
  }
  std::vector<std::uint64_t> starts(count);
  for (std::uint64_t& row : starts) {
    row = start;
    for (std::size_t d = outer; d-- != 0;) {
      start += w.strides[d];
      if (++index[d] < w.shape[d]) break;
      start -= index[d] * w.strides[d];
      index[d] = 0;
    }
  }
  return starts;
}

/// Going down this many columns at a time reads a Fortran-order array in runs, where going along
/// each row would miss the cache at every element.
constexpr std::uint64_t column_band = 16;

/// Copies columns [from, to) of the rows.
template <class Word>
void copy_rows(const region& source, const std::vector<std::uint64_t>& starts, std::uint64_t stride,
               std::uint64_t from, std::uint64_t to, char* out) {
  const auto [lowest, highest] = std::minmax_element(starts.begin(), starts.end());
  const char* bytes = source.bytes().data();
  for (std::uint64_t left = from; left < to; left += column_band) {
    const std::uint64_t width = std::min(column_band, to - left);
    char* row_out = out + (left - from) * sizeof(Word);
    for (const std::uint64_t start : starts) {
      for (std::uint64_t j = 0; j < width; ++j) {
        std::memcpy(row_out + j * sizeof(Word), bytes + (start + (left + j) * stride),
                    sizeof(Word));
      }
      row_out += (to - from) * sizeof(Word);
    }
    source.done_with(*lowest + left * stride,
                     *highest - *lowest + (width - 1) * stride + sizeof(Word));
  }
}

/// Whether many short rows start at neighbouring elements, as those of channels-last weights do.
/// Longer rows wait for memory, and `transpose` copies them no faster than `copy_rows`.
bool suits_transpose(const walk& w, const region& source, std::size_t size) {
  const std::size_t outer = w.shape.size() - 2;
  const std::uint64_t stride = w.strides.back();
  const auto address = reinterpret_cast<std::uintptr_t>(source.bytes().data()) + w.offset;
  const auto aligned = [=](std::uint64_t bytes) { return bytes % size == 0; };
  // A negative stride is a huge one.
  return size >= 2 && size <= 8 && w.strides[outer] == size && w.shape[outer] >= column_band &&
         w.shape.back() <= column_band && stride != 0 && stride <= source.size() &&
         aligned(address) && std::ranges::all_of(w.strides, aligned);
}

/// Copies whole rows, from row `first` on, a run of neighbours at a time.
void transpose_rows(const walk& w, const region& source, std::size_t size, std::uint64_t first,
                    const std::vector<std::uint64_t>& starts, char* out) {
  const std::uint64_t length = w.shape.back();
  const std::uint64_t stride = w.strides.back();
  const std::uint64_t run = w.shape[w.shape.size() - 2];
  std::uint64_t lowest = starts[0];
  std::uint64_t highest = lowest;
  for (std::uint64_t i = 0, rows = 0; i < starts.size(); i += rows) {
    rows = std::min(run - (first + i) % run, starts.size() - i);
    transpose({source.bytes().data() + starts[i], size, length, rows, stride / size},
              reinterpret_cast<std::byte*>(out + i * length * size), length * size);
    lowest = std::min(lowest, starts[i]);
    highest = std::max(highest, starts[i + rows - 1]);
  }
  // Not after each run: the next would fault the same pages in again.
  source.done_with(lowest, highest - lowest + (length - 1) * stride + size);
}

}  // namespace

bool is_packed(const entry& e) {
  if (e.strides.empty() || std::find(e.shape.begin(), e.shape.end(), 0) != e.shape.end()) {
    return true;
  }
  std::uint64_t expected = e.type->bits / 8;
  for (std::size_t d = e.shape.size(); d-- != 0; expected *= e.shape[d]) {
    if (e.shape[d] != 1 && e.strides[d] != expected) return false;
  }
  return true;
}

bool unpair(entry& e) {
  entry bytes = e;
  bytes.type = &element_type_of(stored_type::u8);
  if (!is_packed(bytes)) return false;
  e.strides.clear();
  if (e.shape.empty()) e.shape = {1};
  e.shape.back() *= 2;
  return true;
}

void gather(const entry& e, const region& source, std::uint64_t first, std::uint64_t count,
            char* out) {
  // Bounds the list of row starts, and the pages that one band of a tall array touches.
  constexpr std::uint64_t max_rows = 1 << 14;
  const walk w(e);
  const std::uint64_t length = w.shape.back();
  const std::size_t size = e.type->bits / 8;
  const bool transposed = suits_transpose(w, source, size);
  while (count != 0) {
    const std::uint64_t from = first % length;
    const std::uint64_t to = std::min(length, from + count);
    const std::uint64_t rows = to - from == length ? std::min(count / length, max_rows) : 1;
    const std::vector<std::uint64_t> starts = row_starts(w, first / length, rows);
    if (transposed && to - from == length) {
      transpose_rows(w, source, size, first / length, starts, out);
    } else {
      with_word(size, [&]<class Word>(Word) {
        copy_rows<Word>(source, starts, w.strides.back(), from, to, out);
      });
    }
    const std::uint64_t copied = rows * (to - from);
    first += copied;
    count -= copied;
    out += copied * size;
  }
}

void make_native(const entry& e, char* elements, std::size_t count) {
  const std::size_t size = e.type->bits / 8;
  if (e.big_endian) reverse_bytes(elements, count, size);
  for (std::size_t i = 1; e.negated && i <= count; ++i) elements[i * size - 1] ^= '\x80';
}

}  // namespace sumscope::io
