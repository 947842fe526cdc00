// One table of bounded accumulators: some keys by some columns.
#pragma once

#include "sum/bounded_kernel.hpp"
#include "sum/keyed.hpp"
#include "sum/table_memory.hpp"

namespace sumscope {

/// Neighbouring slices that are summed together.
struct slice_strip {
  std::uint64_t first_slice;
  std::size_t width;  ///< 1, or at least `tile_lanes`

  std::size_t pitch() const {
    return width == 1 ? 1 : (width + tile_lanes - 1) / tile_lanes * tile_lanes;
  }
};

/// An output that the kernels left in doubt, and that has not been written.
struct doubt {
  std::uint64_t key;
  std::uint64_t slice;

  friend auto operator<=>(const doubt&, const doubt&) = default;
};

/// Rows [first, first + count) of the array, or those entries of `list`.
struct row_range {
  std::uint64_t first;
  std::uint64_t count;
  const std::uint64_t* list = nullptr;
};

class keyed_pass {
 public:
  keyed_pass(const keyed_task& task, unsigned simd, output_array out, slice_strip strip);

  /// Writes the outputs of `keys` keys from `first_key` on, which have just these rows. Each thread
  /// but one gets a table of its own.
  void run(std::uint64_t first_key, std::uint64_t keys, row_range rows, unsigned threads,
           std::vector<doubt>& doubts);

 private:
  template <class Use>
  void for_each_block(row_range rows, double* present, Use use) const;
  void read_rows(row_range rows, std::uint64_t first, std::size_t count, double* terms) const;
  double* start_table(table_memory& memory, bool onto) const;
  void count_terms(row_range rows, bool with_pivots);
  void add_rows(double* cells, row_range rows) const;
  void write_outputs(std::vector<doubt>& doubts);
  std::uint64_t place_of(std::uint64_t key) const;

  const keyed_task& task_;
  const bounded_kernels& kernels_;
  unsigned simd_;
  bounded_form form_;
  output_array out_;
  slice_strip strip_;
  std::size_t pitch_;
  std::size_t block_rows_;
  std::uint64_t first_key_ = 0;
  std::uint64_t keys_ = 0;
  table_memory memory_;
  double* cells_ = nullptr;
  std::vector<double> counts_;  // by output, unless it is a sum that skips nothing
};

}  // namespace sumscope
