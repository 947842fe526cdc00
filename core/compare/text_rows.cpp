// A table of text laid out as a Parquet file's is, with a place for every row in every column.
#include <deque>

#include "base/text.hpp"
#include "compare/contents.hpp"
#include "io/binary/element_stream.hpp"
#include "io/chunk_store.hpp"
#include "io/gaps.hpp"
#include "io/stored_cells.hpp"
#include "io/text_table.hpp"

namespace sumscope::compare {
namespace {

class cell_keeper final : public io::cell_sink {
 public:
  cell_keeper(io::chunk_store& store, std::size_t index) : store_(store), index_(index) {}

  void add(io::table_cell cell) override {
    io::store_cell(recent_, cell);
    ++rows;
    if (recent_.size() >= 1 << 14) flush();
  }

  void flush() {
    store_.append_bytes(index_, recent_);
    recent_.clear();
  }

  std::uint64_t rows = 0;

 private:
  io::chunk_store& store_;
  std::size_t index_;
  std::string recent_;
};

/// Keeps the numbers, with 0 for a gap, at `index`, and the marks of the gaps after it.
void keep_numbers(io::chunk_store& store, std::size_t index, values chunk) {
  std::string numbers(static_cast<const char*>(chunk.data), chunk.bytes());
  std::string nulls(chunk.count, '\0');
  with_type(chunk.type, [&]<class T>(T) {
    for (std::size_t i = 0; i < chunk.count; ++i) {
      if (!io::is_gap(chunk.as<T>()[i])) continue;
      nulls[i] = 1;
      numbers.replace(i * sizeof(T), sizeof(T), sizeof(T), '\0');
    }
  });
  store.append_bytes(index, numbers);
  store.append_bytes(index + 1, nulls);
}

std::shared_ptr<io::byte_source> opening(const io::region& bytes) {
  const auto open = [bytes] { return io::read_region(bytes); };
  return std::make_shared<io::byte_source>(io::byte_source{bytes.size(), bytes, open});
}

}  // namespace

contents rows_of(const table_text& table, const std::vector<std::string>& keys, progress& monitor) {
  io::request wanted = table.reading;
  wanted.select.clear();
  wanted.keep_gaps = true;
  wanted.by = keys;
  // A total is a row with a key like any other.
  if (!keys.empty() && wanted.totals.empty()) wanted.totals = "keep";
  const auto source =
      io::open_table(io::read_region(table.bytes), table.bytes.size(), wanted, monitor);
  const std::vector<std::string> names = source->column_names();
  io::catalogue found{printable(wanted.path)};
  if (names.empty()) return contents_of(std::move(found));

  io::chunk_store store;
  std::deque<cell_keeper> cells;
  for (std::size_t k = 0; k < names.size(); ++k)
    source->send_cells(k, cells.emplace_back(store, k));
  const auto place_of = [&](std::size_t array) { return names.size() + 2 * array; };
  const auto arrays =
      source->stream([&](std::size_t i, values chunk) { keep_numbers(store, place_of(i), chunk); });
  for (cell_keeper& column : cells) column.flush();
  const std::vector<io::region> kept = store.gather(place_of(arrays.size()), monitor);

  for (std::size_t k = 0; k < names.size(); ++k) {
    io::entry& e = found.entries.emplace_back();
    e.name = names[k];
    e.contents = "text";
    e.shape = {cells[k].rows};
    e.cells = opening(kept[k]);
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i]) continue;
    io::entry& e = found.entries.emplace_back(entry_of_column(*arrays[i], kept[place_of(i)]));
    if (arrays[i]->has_gaps) e.nulls = opening(kept[place_of(i) + 1]);
  }
  *found.notes = source->notes();
  contents all = contents_of(std::move(found));
  mark_as_printed(all, arrays);
  all.is_text = true;
  all.text = table;
  all.text->reading = wanted;
  all.columns = names;
  if (std::optional<std::string> index = all.text->index_column(monitor)) {
    all.unnamed_index = {std::move(*index)};
  }
  return all;
}

}  // namespace sumscope::compare
