#include <algorithm>
#include <vector>

#include "mpi/merge.hpp"
#include "mpi/vectors.hpp"
#include "sum/exact.hpp"

namespace sumscope::mpi {
namespace {

constexpr std::uint64_t columns_at_once = 256;
// So few terms are added without allocating, and their cache lines last until the next column.
constexpr std::uint64_t band_rows = 512;

template <element T>
void add_columns(const vector_sum& job, std::uint64_t first, std::span<long_accumulator> totals) {
  T column[band_rows];
  for (std::uint64_t top = 0; top < job.rows(); top += band_rows) {
    const std::uint64_t rows = std::min(band_rows, job.rows() - top);
    const T* band = job.terms.as<T>() + top * job.length + first;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      for (std::uint64_t row = 0; row < rows; ++row) column[row] = band[row * job.length + i];
      exact_add(totals[i], {column, dtype_of<T>, rows});
    }
  }
}

}  // namespace

void sum_by_merging(const vector_sum& job, const group& ranks) {
  std::vector<long_accumulator> storage;
  allocate_together(ranks, [&] { storage.resize(std::min(columns_at_once, job.length)); });
  for (std::uint64_t first = 0; first < job.length; first += columns_at_once) {
    const auto totals = std::span(storage).first(std::min(columns_at_once, job.length - first));
    with_type(job.terms.type, [&]<class T>(T) { add_columns<T>(job, first, totals); });
    merge_across(totals, ranks, digit_window::of(job.terms.type));
    with_type(job.result_type, [&]<class Result>(Result) {
      Result* next = static_cast<Result*>(job.result) + first;
      for (long_accumulator& total : totals) {
        *next++ = from_bits<Result>(total.round(job.result_type));
        total.clear();
      }
    });
  }
}

}  // namespace sumscope::mpi
