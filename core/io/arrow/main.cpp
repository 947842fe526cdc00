// sumscope-arrow, the only program that calls Apache Arrow's library, so that sumscope neither
// needs it nor crashes with it. It serves one file. See binary/arrow_messages.hpp.
#include <arrow/array.h>

#include <cstdio>
#include <map>
#include <optional>

#include "io/arrow/columns.hpp"
#include "io/arrow/status.hpp"
#include "io/arrow/table_file.hpp"
#include "io/helper/parent_link.hpp"

namespace sumscope::io::tables {
namespace {

class server {
 public:
  [[noreturn]] void run() {
    for (;;) {
      try {
        const std::string request = parent_.receive();
        std::string_view fields = request;
        read_field<arrow_word>(fields) == arrow_word::open ? open(fields) : read(fields);
      } catch (const std::exception& failure) {
        write_message(parent_.out, arrow_word::failed, std::string(failure.what()));
      }
      parent_.flush();
    }
  }

 private:
  struct cursor {
    column_reader next;
    std::shared_ptr<arrow::Array> batch;
    std::int64_t done = 0;  ///< of its rows
  };

  void open(std::string_view fields) {
    write_message(parent_.out, arrow_word::ready, arrow_protocol);
    parent_.flush();
    const auto offset = read_field<std::uint64_t>(fields);
    const auto size = read_field<std::uint64_t>(fields);
    image_.emplace(parent_.passed[0], offset, size, PROT_READ, MAP_PRIVATE);
    table_ = open_table_file({image_->bytes().data(), size},
                             [&](std::uint64_t bytes) { image_->note_read(bytes); });
    arrow_listing listed{
        static_cast<std::uint64_t>(table_.rows), {}, metadata_of(table_.schema->metadata())};
    for (int k = 0; k < table_.schema->num_fields(); ++k) {
      listed.columns.emplace_back(describe(*table_.schema->field(k))).may_have_nulls =
          table_.may_have_nulls[k];
    }
    write_message(parent_.out, arrow_word::listed, listed);
  }

  void read(std::string_view fields) {
    for (const auto number : read_field<std::vector<std::uint64_t>>(fields)) cursors_.erase(number);
    cursor& at = cursors_[read_field<std::uint64_t>(fields)];
    const int column = read_field<int>(fields);
    const auto part = read_field<arrow_part>(fields);
    if (!at.next) at.next = table_.read(column);
    piece_.clear();
    while (piece_.empty()) {
      if (!at.batch || at.done == at.batch->length()) {
        at.batch = nullptr;  // before the next is unpacked
        at.batch = at.next();
        at.done = 0;
        if (!at.batch) break;
        // Arrow's own formats are used in place, with whatever offsets they hold.
        check(at.batch->ValidateFull());
      }
      const auto rows = at.batch->Slice(at.done, rows_at_once(*at.batch->type()));
      at.done += rows->length();
      if (append_part(rows, part, piece_) && !table_.may_have_nulls[column]) {
        throw error("a column has nulls, though the file says that it has none");
      }
    }
    image_->note_read(piece_.size());
    write_message(parent_.out, arrow_word::piece, piece_);
  }

  parent_link parent_;
  std::optional<mapping> image_;
  table_file table_;
  std::map<std::uint64_t, cursor> cursors_;
  std::string piece_;
};

}  // namespace
}  // namespace sumscope::io::tables

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] != 0) {
    std::fputs(
        "sumscope starts this program to read Parquet and Arrow files. It has no other use.\n",
        stderr);
    return 2;
  }
  sumscope::io::tables::server().run();
}
