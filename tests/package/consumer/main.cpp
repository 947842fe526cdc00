// The example of docs/library.md, and one call from each other header.
#include <sumscope/running.hpp>
#include <sumscope/segments.hpp>
#include <sumscope/sum.hpp>

int main() {
  const std::vector<float> x = {1e30F, 1.0F, -1e30F};
  const float exact = sumscope::exact_sum(x);                  // 1
  const float fixed = sumscope::fixed_sum(x, {.threads = 4});  // the same bits on any machine

  sumscope::exact_accumulator mine;
  mine.add(x);
  const std::vector<std::byte> message = mine.serialize();

  sumscope::exact_accumulator total;
  total.add(2.0);
  total.merge(sumscope::exact_accumulator::deserialize(message));
  const double mean = total.mean<double>();  // 3 / 4

  std::vector<float> prefixes(x.size());
  sumscope::exact_cumsum<float, float>(x, prefixes);
  const std::vector<std::int64_t> index = {0, 1, 0};
  std::vector<double> sums(2);
  sumscope::exact_segment_sum<double, float>(x, index, sums);

  return exact == 1 && fixed == 1 && mean == 0.75 && prefixes[2] == 1 && sums[1] == 1 ? 0 : 1;
}
