#include "io/key_numbering.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "io/limits.hpp"
#include "io/mapping.hpp"

namespace sumscope::io {
namespace {

/// Cells wait so long for their slots to reach the cache.
constexpr std::size_t waiting_cells = 256;
constexpr std::size_t cached_keys = 1 << 14;
constexpr std::size_t short_cell = sizeof(std::uint64_t);

/// Up to eight bytes as a number, by loads of fixed sizes that may overlap.
std::uint64_t head_of(std::string_view bytes) {
  const auto at = [&]<class Word>(Word word, std::size_t place) {
    std::memcpy(&word, bytes.data() + place, sizeof word);
    return std::uint64_t{word} << 8 * place;
  };
  const std::size_t size = bytes.size();
  if (size >= 4) return at(std::uint32_t{}, 0) | at(std::uint32_t{}, size - 4);
  if (size == 0) return 0;
  return at(std::uint8_t{}, 0) | at(std::uint8_t{}, size / 2) | at(std::uint8_t{}, size - 1);
}

/// Orders keys without a visit to their text, but for those that share their first 15 bytes.
int128 rank_of(const std::optional<std::string>& cell, bool integers) {
  constexpr std::size_t ranked_bytes = 15;
  if (!cell) return int128{1} << 8 * ranked_bytes;
  if (integers)
    return cell->starts_with('-') ? int128{std::stoll(*cell)} : int128{std::stoull(*cell)};
  int128 rank = 0;
  for (std::size_t i = 0; i < ranked_bytes; ++i) {
    rank = rank << 8 | (i < cell->size() ? static_cast<unsigned char>((*cell)[i]) : 0);
  }
  return rank;
}

}  // namespace

bool is_integer_text(std::string_view text) {
  const auto spells = [&](auto number) {
    const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
    return status == std::errc{} && end == text.end();
  };
  if (text.starts_with('-')) return !text.starts_with("-0") && spells(std::int64_t{});
  return (text.size() == 1 || !text.starts_with('0')) && spells(std::uint64_t{});
}

key_numbering::key_numbering(std::string name, speller spell)
    : name_(std::move(name)), spell_(std::move(spell)), slots_(1024) {}

std::size_t key_numbering::place_of(const slot& cell) const {
  const uint128 product = uint128{cell.head ^ 0xbf58476d1ce4e5b9} * 0x9e3779b97f4a7c15;
  return static_cast<std::size_t>(product ^ product >> 64) & (slots_.size() - 1);
}

void key_numbering::add(table_cell cell) {
  slot next{0, 1};
  if (cell && cell->size() > short_cell) {
    limits::key_size.check(cell->size(), "a key");
    next.head = std::hash<std::string_view>()(*cell);
    waiting_bytes_ += *cell;
  } else if (cell) {
    next.head = head_of(*cell);
  }
  if (cell) next.size = static_cast<std::uint32_t>(cell->size()) + 2;
  __builtin_prefetch(&slots_[place_of(next)]);
  waiting_.push_back(next);
  if (waiting_.size() == waiting_cells) number_waiting();
}

std::uint32_t key_numbering::likely_number(const slot& cell) const {
  const std::size_t place = place_of(cell);
  return slots_[(place + (slots_[place].head != cell.head ? 1 : 0)) & (slots_.size() - 1)].number;
}

void key_numbering::number_waiting() {
  std::array<std::uint32_t, waiting_cells> found;
  // A long cell is two more steps from its slot, and each step's misses overlap in a loop of its
  // own.
  if (!waiting_bytes_.empty() && cells_.size() > cached_keys) {
    for (const slot& cell : waiting_) __builtin_prefetch(&long_starts_[likely_number(cell)]);
    for (const slot& cell : waiting_) {
      __builtin_prefetch(&long_bytes_[long_starts_[likely_number(cell)]]);
    }
  }
  std::string_view bytes = waiting_bytes_;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const std::size_t length = waiting_[i].size > short_cell + 2 ? waiting_[i].size - 2 : 0;
    found[i] = number_of(waiting_[i], bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  numbers_.append_bytes(0, {reinterpret_cast<const char*>(found.data()), waiting_.size() * 4});
  waiting_.clear();
  waiting_bytes_.clear();
}

std::uint32_t key_numbering::number_of(slot cell, std::string_view long_bytes) {
  std::size_t place = place_of(cell);
  for (; slots_[place].size != 0; place = (place + 1) & (slots_.size() - 1)) {
    const slot& known = slots_[place];
    if (known.head != cell.head || known.size != cell.size) continue;
    if (long_bytes.empty() ||
        long_bytes_.compare(long_starts_[known.number], long_bytes.size(), long_bytes) == 0) {
      return known.number;
    }
  }
  limits::keys.check(cells_.size() + 1, "the keys");
  cell.number = static_cast<std::uint32_t>(cells_.size());
  slots_[place] = cell;
  long_starts_.push_back(long_bytes_.size());
  long_bytes_ += long_bytes;
  if (cell.size == 1) {
    cells_.emplace_back();
  } else {
    const std::string_view bytes(
        long_bytes.empty() ? reinterpret_cast<const char*>(&cell.head) : long_bytes.data(),
        cell.size - 2);
    cells_.push_back(spell_ ? spell_(bytes) : std::string(bytes));
  }
  if (2 * cells_.size() > slots_.size()) grow();
  return cell.number;
}

void key_numbering::grow() {
  for (const slot& known : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
    if (known.size == 0) continue;
    std::size_t place = place_of(known);
    while (slots_[place].size != 0) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = known;
  }
}

row_keys key_numbering::finish(progress& monitor) {
  number_waiting();
  slots_ = std::vector<slot>();
  row_keys keys;
  key_column& column = keys.columns.emplace_back();
  column.name = name_;
  column.integers =
      std::ranges::all_of(cells_, [](const auto& cell) { return !cell || is_integer_text(*cell); });
  std::vector<std::pair<int128, std::uint32_t>> order;
  order.reserve(cells_.size());
  for (const auto& cell : cells_) order.emplace_back(rank_of(cell, column.integers), order.size());
  std::ranges::sort(order, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : cells_[a.second] < cells_[b.second];
  });
  std::vector<std::uint32_t> sorted(cells_.size());
  column.cells.reserve(cells_.size());
  for (const auto& [rank, number] : order) {
    // Other bytes may spell the same key, as those of -0.0 and 0.0 do.
    if (column.cells.empty() || column.cells.back() != cells_[number]) {
      column.cells.push_back(std::move(cells_[number]));
    }
    sorted[number] = static_cast<std::uint32_t>(column.cells.size() - 1);
  }

  const byte_reader read = numbers_.read_back();
  const auto renumber = [&](std::span<char> out) {
    // They are read into the second half, and widened over the whole.
    const std::span<char> narrow = out.subspan(out.size() / 2);
    const std::size_t count = read(narrow) / sizeof(std::uint32_t);
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t number = 0;
      std::memcpy(&number, &narrow[i * sizeof number], sizeof number);
      const std::int64_t wide = sorted[number];
      std::memcpy(&out[i * sizeof wide], &wide, sizeof wide);
    }
    return count * sizeof(std::int64_t);
  };
  const region all = spool(renumber, "the keys", monitor);
  keys.numbers = {reinterpret_cast<const std::int64_t*>(all.bytes().data()),
                  all.size() / sizeof(std::int64_t)};
  keys.owner = all.owner();
  return keys;
}

std::int64_t number_at(const row_keys& keys, std::size_t row, progress& monitor) {
  constexpr std::size_t stretch = 1 << 16;
  if (row % stretch == 0 && row != 0) {
    monitor.report("reading", -1);
    done_with(keys.owner, {&keys.numbers[row - stretch], dtype::f64, stretch});
  }
  return keys.numbers[row];
}

row_keys joined_keys(const row_keys& first, const row_keys& second, progress& monitor) {
  // A pair of numbers is a key of its own, which sorts as the pair does.
  key_numbering pairs({}, [](std::string_view bytes) { return std::to_string(head_of(bytes)); });
  for (std::size_t row = 0; row < first.numbers.size(); ++row) {
    const std::uint64_t pair =
        static_cast<std::uint64_t>(number_at(first, row, monitor)) * second.count() +
        static_cast<std::uint64_t>(number_at(second, row, monitor));
    pairs.add(std::string_view(reinterpret_cast<const char*>(&pair), sizeof pair));
  }
  row_keys both = pairs.finish(monitor);
  const key_column found = std::move(both.columns[0]);
  both.columns.clear();
  for (const row_keys* side : {&first, &second}) {
    for (const key_column& from : side->columns) {
      key_column& to = both.columns.emplace_back(key_column{from.name, from.integers, {}});
      to.cells.reserve(found.cells.size());
      for (const std::optional<std::string>& text : found.cells) {
        const std::uint64_t pair = std::stoull(*text);
        to.cells.push_back(
            from.cells[side == &first ? pair / second.count() : pair % second.count()]);
      }
    }
  }
  return both;
}

}  // namespace sumscope::io
