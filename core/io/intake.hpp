#pragma once

#include "base/array_buffer.hpp"
#include "io/converter.hpp"
#include "io/stored_codes.hpp"

namespace sumscope::io {

/// Takes the elements of one array from how they are stored to how they are handed out: it finds
/// the missing ones, and converts the others. They are in native byte order, perhaps unaligned.
class intake {
 public:
  /// `to` is as for `converter`, and `missing` as for `stored_codes`.
  intake(const element_type& from, dtype to, const std::vector<std::string>& missing,
         bool keep_gaps, std::string label = {});

  /// As `wanted` asks, for a file that has `missing` codes of its own. Only the types that may
  /// round take `wanted.convert` here, so that they round once.
  static intake of_stored(const element_type& from, const request& wanted,
                          std::vector<std::string> missing = {}, std::string label = {});

  dtype type() const { return to_; }
  void expect(std::uint64_t count) { converter_.expect(count); }

  /// Whether `all`, the whole array, can be handed out as it is. If so, it has been taken.
  bool passes_whole(values all);
  /// `out` has room for `count` values. Returns how many were written. `nulls`, if given, has a
  /// byte for each element, which is not 0 where that is missing.
  std::size_t write(const void* in, std::size_t count, void* out, const char* nulls = nullptr);
  /// Gives the values to `sink`, with no copy if none is needed.
  void pass(const void* in, std::size_t count, const std::function<void(values)>& sink,
            const char* nulls = nullptr);

  /// Sets the type, the counts and the losses in `info`, and flattens its shape if values were
  /// dropped.
  void finish(description& info, std::vector<std::string>& notes);

 private:
  std::size_t write_block(const std::byte* in, std::size_t count, std::byte* out,
                          const char* nulls);

  const element_type& from_;
  dtype to_;
  converter converter_;
  stored_codes codes_;
  bool keep_gaps_;
  bool whole_ = false;
  std::uint64_t written_ = 0;
  std::uint64_t skipped_ = 0;
  std::vector<std::uint8_t> absent_;
  std::vector<std::byte> present_;
  array_buffer buffer_;
};

/// A copy of packed elements in memory, taken as those of a file are.
array take_array(const void* data, const element_type& type, std::vector<std::uint64_t> shape,
                 const request& wanted);

}  // namespace sumscope::io
