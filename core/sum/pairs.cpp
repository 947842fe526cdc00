#include "sum/pairs.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "number/pieces.hpp"
#include "sum/gather.hpp"
#include "sum/threads.hpp"

namespace sumscope {

void for_each_pair(const slices& x, values with, std::uint64_t first, std::uint64_t last,
                   const std::function<void(std::uint64_t, values, values)>& use) {
  if (with.count == 0 || x.inner == 1) {
    return for_each_slice(x, first, last, [&](std::uint64_t slice, values terms) {
      use(slice, terms, with.count == 0 ? with : with.part(x.start(slice), x.length));
    });
  }
  // Neighbouring columns share cache lines, so both arrays are gathered several at a time.
  const std::uint64_t bytes = x.length * size_of(with.type);
  const std::uint64_t batch =
      std::min(std::clamp<std::uint64_t>((std::uint64_t{64} << 20) / bytes, 1, 64), last - first);
  const auto copies = std::make_unique_for_overwrite<std::byte[]>(batch * bytes);
  for (; first < last; first += batch) {
    const std::uint64_t end = std::min(first + batch, last);
    for_each_slice({with, x.outer, x.length, x.inner}, first, end,
                   [&](std::uint64_t slice, values others) {
                     std::memcpy(&copies[(slice - first) * bytes], others.data, bytes);
                   });
    for_each_slice(x, first, end, [&](std::uint64_t slice, values terms) {
      use(slice, terms, {&copies[(slice - first) * bytes], with.type, x.length});
    });
  }
}

void map_pairs(const slices& x, values with, execution how, double* results,
               const std::function<double(values, values, execution)>& result_of) {
  if (x.count() == 1) {
    *results = result_of(x.all, with, how);
    return;
  }
  const unsigned threads = useful_threads(how.threads, x.all.bytes() + with.bytes());
  const unsigned sharing = x.count() >= 4 * std::uint64_t{threads} ? threads : 1;
  const execution each{how.simd, threads / sharing};
  run_on_threads(sharing, [&](unsigned t) {
    for_each_pair(x, with, piece_start(x.count(), sharing, t),
                  piece_start(x.count(), sharing, t + 1),
                  [&](std::uint64_t slice, values terms, values others) {
                    results[slice] = result_of(terms, others, each);
                  });
  });
}

}  // namespace sumscope
