#pragma once

#include <mpi.h>

#include <vector>

#include "model/reference.hpp"
#include "number/values.hpp"
#include "support/samples.hpp"

namespace sumscope::test {

inline int my_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int rank_count() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

inline std::uint64_t expected_bits(values x, dtype result) {
  return to_bits(reference_model({result, result})->result(x), result);
}

/// `count` values of `type`, of one of several kinds that are hard in different ways.
inline std::vector<double> hard_terms(philox_sequence& random, std::size_t count, dtype type) {
  const format f = format_of(type);
  const int least = f.quantum_exponent();
  const int greatest = f.max_exponent();
  const auto drawn_from = [&](const std::vector<double>& choices) {
    std::vector<double> terms(count);
    for (double& x : terms) x = choices[random.below(choices.size())];
    return terms;
  };
  const double tiny = std::ldexp(1, least);
  const double huge = to_double(f.infinity() - 1, type);
  const double half_ulp = std::ldexp(1, -f.precision);
  switch (random.below(10)) {
    case 0: return spread(random, count, least, greatest);
    case 1: return spread(random, count, least, least + f.precision);
    case 2: return spread(random, count, greatest - 2, greatest);
    case 3: return drawn_from({1, half_ulp, -half_ulp, 0, 0, tiny, -tiny, std::ldexp(1, -30)});
    case 4: return drawn_from({huge, -huge, std::ldexp(half_ulp, greatest), -tiny, 0});
    case 5: return drawn_from({-0.0, -0.0, -0.0, random.below(2) == 0 ? 0.0 : -0.0});
    case 6: return drawn_from({1, -1, -0.0, 2, 3, infinity, -infinity, double{NAN}});
    default: return spread(random, count, -6, 4);
  }
}

/// A matrix with hard terms down each column, and the bits of each column's sum.
template <element T, element Result>
struct hard_matrix {
  hard_matrix(std::uint64_t seed, std::size_t rows, std::size_t columns) : terms(rows * columns) {
    philox_sequence random(seed);
    for (std::size_t column = 0; column < columns; ++column) {
      array_buffer x = typed(hard_terms(random, rows, dtype_of<T>), dtype_of<T>);
      for (std::size_t row = 0; row < rows; ++row) terms[row * columns + column] = x.as<T>()[row];
      sums.push_back(expected_bits(x.view(), dtype_of<Result>));
    }
  }

  std::vector<T> terms;
  std::vector<std::uint64_t> sums;
};

/// The index of the first element whose bits are not those of `sums`, repeated; or −1.
template <element Result>
std::int64_t first_wrong(std::span<const Result> found, const std::vector<std::uint64_t>& sums) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (bits_of(found[i]) != sums[i % sums.size()]) return static_cast<std::int64_t>(i);
  }
  return -1;
}

/// Calls `f` with zeros of each pair of term and result types.
template <class F>
void for_each_pair(const F& f) {
  f(f16{}, f16{});
  f(f16{}, 0.0F);
  f(bf16{}, bf16{});
  f(bf16{}, 0.0F);
  f(0.0F, 0.0F);
  f(0.0, 0.0);
}

}  // namespace sumscope::test
