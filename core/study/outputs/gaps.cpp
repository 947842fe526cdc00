#include "study/outputs/gaps.hpp"

#include <fmt/format.h>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "io/gaps.hpp"

namespace sumscope::study {

skipping gaps_of(const io::description& info) {
  if (!info.has_gaps) return {};
  return with_type(info.type, [&]<class T>(T) {
    return skipping{.marked = bits_of<double>(widen(from_bits<T>(io::gap_bits(info.type))))};
  });
}

operands without_gaps(const operands& of, const operation& op) {
  const skipping is_gap = gaps_of(of.x.info);
  const values x = of.x.data;
  operands kept = of;
  if (op.has_keys() && of.layout.count() == 1) {
    const auto numbers = std::make_shared<std::vector<std::int64_t>>();
    for (std::uint64_t i = 0; i < x.count; ++i) {
      if (!is_gap(x[i])) numbers->push_back(of.layout.keys[i]);
    }
    close_gaps(kept.x, kept.with);
    kept.x.info.keys =
        std::make_shared<io::row_keys>(io::row_keys{of.x.info.keys->columns, *numbers, numbers});
    kept.layout = {kept.x.data, 1, numbers->size(), 1, *numbers, of.layout.key_count};
    return kept;
  }
  if (op.as_statistic() != statistic::sum) {
    throw error(fmt::format(
        "{} has {}, and only sumscope sum, with exact, leaves those out of this {}",
        quote(of.x.info.name), counted(of.x.info.skipped, "missing value"), op.title()));
  }
  const auto copy = std::make_shared<array_buffer>(array_buffer::copy_of(x));
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (is_gap(x[i])) output_array{copy->data(), x.type}.set(i, 0);
  }
  kept.x.data = kept.layout.all = copy->view();
  kept.x.owner = copy;
  kept.x.info.has_gaps = false;
  return kept;
}

}  // namespace sumscope::study
