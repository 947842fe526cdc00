// A Parquet or Arrow file that is open in a helper process.
#pragma once

#include <mutex>

#include "io/binary/arrow_messages.hpp"
#include "io/helper/process.hpp"

namespace sumscope::io {

class arrow_file : public std::enable_shared_from_this<arrow_file> {
 public:
  /// Throws `unread_format` if there is no helper. `monitor` must outlive this.
  arrow_file(const region& bytes, std::string label, progress& monitor);

  const arrow_listing& listing() const { return listing_; }

  /// One part of a column, from its first row. Any number can be read in turns.
  byte_reader read(std::size_t column, arrow_part part);

 private:
  class cursor;

  /// The next message, which is to be `expected` with one field.
  template <class Field>
  Field answer(arrow_word expected);

  std::string label_;
  progress& monitor_;
  std::optional<helper_process> helper_;
  arrow_listing listing_;
  std::mutex turn_;
  std::uint64_t cursors_ = 0;
  std::vector<std::uint64_t> finished_;  ///< cursors that the helper has yet to hear of
  bool in_step_ = true;                  ///< false once a request has been left without its answer
};

}  // namespace sumscope::io
