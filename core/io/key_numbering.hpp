// From the cells of a column to its keys, in memory that grows only with the distinct ones.
#pragma once

#include "io/cell_sink.hpp"
#include "io/chunk_store.hpp"

namespace sumscope::io {

class key_numbering final : public cell_sink {
 public:
  /// Gives the key that a cell's bytes stand for. It is called once for each distinct cell.
  using speller = std::function<std::optional<std::string>(std::string_view bytes)>;

  /// With no `spell`, cells are text.
  explicit key_numbering(std::string name, speller spell = {});

  void add(table_cell cell) override;

  /// Call it once, after the last `add`.
  row_keys finish(progress& monitor);

 private:
  struct slot {
    std::uint64_t head = 0;  ///< the bytes of a short cell, or a hash of a long one
    std::uint32_t size = 0;  ///< 0 for a free slot, 1 for an absent cell, or else 2 + its bytes
    std::uint32_t number = 0;
  };

  std::size_t place_of(const slot& cell) const;
  std::uint32_t likely_number(const slot& cell) const;
  void number_waiting();
  std::uint32_t number_of(slot cell, std::string_view long_bytes);
  void grow();

  std::string name_;
  speller spell_;
  std::vector<slot> slots_;
  std::vector<slot> waiting_;
  std::string waiting_bytes_;  ///< of the long cells, end to end
  // By number, in the order of first appearance.
  std::vector<std::optional<std::string>> cells_;
  std::vector<std::size_t> long_starts_;
  std::string long_bytes_;
  chunk_store numbers_;
};

/// For a pass over the rows in order, which then leaves no mapped pages behind it.
std::int64_t number_at(const row_keys& keys, std::size_t row, progress& monitor);

/// Keys with the columns of both, which must have as many rows.
row_keys joined_keys(const row_keys& first, const row_keys& second, progress& monitor);

/// Whether `std::to_string` writes some integer so.
bool is_integer_text(std::string_view text);

}  // namespace sumscope::io
