#pragma once

#include "io/generators/families.hpp"

namespace sumscope::io {

/// The values of one generator, of which any stretch can be made alone.
class sequence {
 public:
  /// `spec` is as for `generate`. Throws `error` if it is bad.
  sequence(std::string_view spec, dtype type);

  /// The spelling with every default filled in.
  const std::string& name() const { return name_; }
  const std::vector<std::uint64_t>& shape() const { return shape_; }
  std::uint64_t count() const { return count_; }

  /// Writes `length` elements from index `first` on, using several threads if there are many.
  void fill(std::uint64_t first, std::uint64_t length, void* out) const;

 private:
  void fill_on_this_thread(std::uint64_t first, std::uint64_t length, std::byte* out) const;

  dtype type_;
  std::string name_;
  std::vector<std::uint64_t> shape_;
  std::uint64_t count_ = 0;
  block_maker make_;
};

}  // namespace sumscope::io
