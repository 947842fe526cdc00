// The rows of two tables, whose `contents::columns` are set.
#pragma once

#include "compare/measure.hpp"

namespace sumscope::compare {

/// The column's numbers and its text. Either is null if the table lacks it.
const stored_tensor* numbers_in(const contents& table, const std::string& column);
const io::entry* cells_in(const contents& table, const std::string& column);

struct paired_rows {
  row_pairing found;
  bool in_order = true;
  /// The key of the pair at this place, safe to print.
  std::function<std::string(std::uint64_t)> key_of;
};

/// Leaves in each table the rows whose keys both have, in the first's order. Throws `error` for a
/// key that repeats.
paired_rows pair_rows(contents& a, contents& b, const std::vector<std::string>& keys,
                      progress& monitor);

/// Beyond this, `find_row_order` would take too much memory: it reads all columns side by side.
inline constexpr std::size_t max_ordered_columns = 256;

/// Goes by hashes, so it can word a verdict but never show that anything is equal. Nothing if the
/// rows seem to be in step.
std::optional<row_order> find_row_order(const contents& a, const contents& b, progress& monitor);

}  // namespace sumscope::compare
