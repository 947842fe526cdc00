// An entry as a column: one cell for each row along its first axis.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/cell_sink.hpp"

namespace sumscope::io {

class cell_reader {
 public:
  /// `e` has `cells`, or elements of whole bytes.
  cell_reader(const entry& e, const std::string& label);

  /// The next row's text, or its stored elements, until the next call. It is absent if the row is
  /// one null; among several elements, any nulls' marks follow them. There must be such a row.
  table_cell next();

 private:
  class window {
   public:
    window(byte_reader read, std::string label)
        : read_(std::move(read)), label_(std::move(label)) {}

    std::string_view take(std::size_t bytes) {
      if (bytes > held_.size() - taken_) fill(bytes);
      taken_ += bytes;
      return {held_.data() + taken_ - bytes, bytes};
    }
    /// Reads to the end, where a checksum is compared, and keeps what was taken.
    void finish() const;

   private:
    void fill(std::size_t bytes);

    byte_reader read_;
    std::string label_;
    std::string held_;
    std::size_t taken_ = 0;
  };

  table_cell take_row();

  window data_;
  std::optional<window> nulls_;
  bool is_text_;
  std::uint64_t rows_left_;
  std::uint64_t row_elements_;
  std::uint64_t row_bytes_ = 0;
  std::string masked_;
};

/// Gives the key that a row of `e` stands for, or nothing for a missing value. Throws `error` if
/// `e` cannot hold keys, and so does the result for a float that is not whole.
std::function<std::optional<std::string>(std::string_view bytes)> key_speller(
    const entry& e, const std::string& label);

}  // namespace sumscope::io
