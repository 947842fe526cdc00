#include "study/operands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/gaps.hpp"
#include "operation/totals.hpp"
#include "strategy/job.hpp"
#include "study/outputs/totals.hpp"
#include "sum/exact.hpp"
#include "sum/exact_products.hpp"
#include "sum/gather.hpp"

namespace sumscope::study {
namespace {

using layers = std::span<const values>;

void clear_at_gaps(values x, std::uint8_t* present) {
  with_type(x.type, [&]<class T>(T) {
    const T* elements = x.as<T>();
    for (std::uint64_t i = 0; i < x.count; ++i) {
      present[i] &= static_cast<std::uint8_t>(!io::is_gap(elements[i]));
    }
  });
}

/// `out` has room for all of `x`, and may be where that is.
values copy_present(values x, const std::uint8_t* present, void* out) {
  std::uint64_t kept = 0;
  with_type(x.type, [&]<class T>(T) {
    const T* elements = x.as<T>();
    for (std::uint64_t i = 0; i < x.count; ++i) {
      static_cast<T*>(out)[kept] = elements[i];
      kept += present[i];
    }
  });
  return {out, x.type, kept};
}

/// Calls `use` with the layers of each slice of the two operands, closed up where either has a gap.
void for_each_present(const operands& of, bool with_remainders, std::uint64_t first,
                      std::uint64_t last,
                      const std::function<void(std::uint64_t, layers, layers)>& use) {
  std::vector<values> whole = layers_of(of.x, with_remainders);
  const std::size_t of_x = whole.size();
  if (of.with.data.count != 0) {
    std::ranges::copy(layers_of(of.with, with_remainders), std::back_inserter(whole));
  }
  const slices& cut = of.layout;
  const std::uint64_t length = cut.length;
  // Neighbouring columns share cache lines, so they are gathered several at a time.
  const std::uint64_t batch =
      cut.inner == 1
          ? 1
          : std::min(std::clamp<std::uint64_t>((std::uint64_t{8} << 20) / (length + 1), 1, 64),
                     last - first);
  const bool gaps = of.has_gaps();
  std::vector<array_buffer> copies;
  for (std::size_t k = 0; (gaps || cut.inner != 1) && k < whole.size(); ++k) {
    copies.emplace_back(whole[k].type, batch * length);
  }
  const auto copy_at = [&](std::size_t k, std::uint64_t place) {
    return static_cast<std::byte*>(copies[k].data()) + place * length * size_of(whole[k].type);
  };
  std::vector<std::uint8_t> present(gaps ? length : 0);
  std::vector<values> terms(whole.size());
  for (; first < last; first += batch) {
    const std::uint64_t end = std::min(first + batch, last);
    for (std::size_t k = 0; cut.inner != 1 && length != 0 && k < whole.size(); ++k) {
      for_each_slice({whole[k], cut.outer, length, cut.inner}, first, end,
                     [&](std::uint64_t slice, values found) {
                       std::memcpy(copy_at(k, slice - first), found.data, found.bytes());
                     });
    }
    for (std::uint64_t slice = first; slice < end; ++slice) {
      for (std::size_t k = 0; k < whole.size(); ++k) {
        terms[k] = cut.inner == 1 ? whole[k].part(slice * length, length)
                                  : values{copy_at(k, slice - first), whole[k].type, length};
      }
      std::ranges::fill(present, 1);
      if (of.x.info.has_gaps) clear_at_gaps(terms[0], present.data());
      if (of.with.info.has_gaps) clear_at_gaps(terms[of_x], present.data());
      for (std::size_t k = 0; gaps && k < whole.size(); ++k) {
        terms[k] = copy_present(terms[k], present.data(), copy_at(k, slice - first));
      }
      use(slice, layers(terms).first(of_x), layers(terms).subspan(of_x));
    }
  }
}

void add_layers(long_accumulator& total, layers x) {
  for (const values& layer : x) exact_add(total, layer);
  // The remainders are no terms of their own. The count wraps around.
  total.note(0, 0 - (x.size() - 1) * x[0].count);
}

void add_products_of_layers(long_accumulator& total, layers x, layers y) {
  for (const values& a : x) {
    for (const values& b : y) {
      exact_add_products(total, a, b);
      // An infinity times a remainder could have either sign, or none.
      if ((total.flags() & seen::not_finite) != 0) return;
    }
  }
}

/// Whether the reader's own total says all that is needed.
bool has_source_result(const operands& of, const operation& op) {
  return !op.is_statistic() && op.per_slice() && of.layout.count() == 1 && of.x.info.remainder &&
         of.x.info.source_sum;
}

io::array present_of(const io::array& a, const std::vector<std::uint8_t>& present) {
  const auto copy = std::make_shared<array_buffer>(a.data.type, a.data.count);
  io::array kept{a.info, copy_present(a.data, present.data(), copy->data()), copy};
  io::description& info = kept.info;
  const std::uint64_t dropped = info.count - kept.data.count;
  // Where only the other factor has a gap, a value that the reader counted is gone.
  if (!info.has_gaps || dropped != info.skipped) info.source_sum.reset();
  info.skipped = info.has_gaps ? dropped : info.skipped + dropped;
  info.has_gaps = false;
  info.count = kept.data.count;
  info.shape = {info.count};
  if (!info.remainder) return kept;
  auto left = std::make_shared<io::remainders>(*info.remainder);
  for (std::vector<double>& part : left->parts) {
    copy_present({part.data(), dtype::f64, a.data.count}, present.data(), part.data());
    part.resize(info.count);
  }
  info.remainder = std::move(left);
  return kept;
}

}  // namespace

std::vector<values> layers_of(const io::array& a, bool with_remainders) {
  std::vector<values> all = {a.data};
  if (!with_remainders || !a.info.remainder) return all;
  if (!a.info.remainder->complete) {
    throw error(
        fmt::format("{} holds long doubles beyond the range of f64, so only its whole sum and mean "
                    "can be exact; {} rounds them first",
                    quote(a.info.name), option_text("convert", "f64")));
  }
  if (a.info.remainder->parts.empty()) throw std::logic_error("the remainders were not kept");
  for (const std::vector<double>& part : a.info.remainder->parts) {
    all.push_back({part.data(), dtype::f64, a.data.count});
  }
  return all;
}

void for_each_total(const operands& of, const operation& op, std::uint64_t first,
                    std::uint64_t last,
                    const std::function<void(std::uint64_t, exact_totals&)>& use) {
  if (!op.per_slice()) return output_totals(of, op).for_each(first, last, use);
  exact_totals totals;
  for_each_present(of, true, first, last, [&](std::uint64_t slice, layers x, layers y) {
    totals.sum.clear();
    totals.products.clear();
    if (op.info().terms != term_rule::products) add_layers(totals.sum, x);
    if (op.is_statistic()) add_products_of_layers(totals.products, x, op.takes_two() ? y : x);
    use(slice, totals);
  });
}

exact_number source_result(const io::description& info, ending end) {
  if (info.remainder->non_finite != 0) return exact_number::of(info.remainder->non_finite);
  return {sum_or_mean(*info.source_sum, info.count - (info.has_gaps ? info.skipped : 0), end)};
}

exact_number true_result(const operands& of, std::uint64_t slice, const operation& op) {
  if (has_source_result(of, op)) return source_result(of.x.info, op.end());
  exact_number found;
  for_each_total(of, op, slice, slice + 1,
                 [&](std::uint64_t, const exact_totals& totals) { found = totals.truth(op); });
  return found;
}

std::vector<double> reduce_slicewise(const plan& p, const operands& of) {
  const dtype type = p.types.round_to;
  if (p.never_rounds() && has_source_result(of, p.op)) {
    return {source_result(of.x.info, p.types.end).round_to(type)};
  }
  std::vector<double> results(p.op.output_count(of.layout));
  const bool plain_exact =
      p.how.info().installed == installed_sum::exact && p.where == backend::cpu;
  if (plain_exact || (p.never_rounds() && of.has_remainders())) {
    for_each_total(of, p.op, 0, results.size(),
                   [&](std::uint64_t slice, const exact_totals& totals) {
                     results[slice] = totals.round(p.op, type);
                   });
  } else {
    for_each_present(of, false, 0, results.size(), [&](std::uint64_t slice, layers x, layers y) {
      results[slice] = run_once(p, x[0], y.empty() ? values{} : y[0]);
    });
  }
  return results;
}

std::uint64_t count_empty_slices(const operands& of) {
  const slices& cut = of.layout;
  std::vector<std::uint8_t> present(cut.length * cut.inner);
  std::vector<std::uint8_t> any(cut.inner);
  std::uint64_t empty = 0;
  for (std::uint64_t outer = 0; outer < cut.outer; ++outer) {
    std::ranges::fill(present, 1);
    for (const io::array* a : {&of.x, &of.with}) {
      if (!a->info.has_gaps) continue;
      clear_at_gaps(a->data.part(outer * present.size(), present.size()), present.data());
    }
    std::ranges::fill(any, 0);
    for (auto row = present.begin(); row != present.end(); row += std::ssize(any)) {
      std::transform(any.begin(), any.end(), row, any.begin(), std::bit_or());
    }
    empty += std::ranges::count(any, 0);
  }
  return empty;
}

io::array slice_of(const io::array& whole, const slices& layout, std::uint64_t slice) {
  io::array one{whole.info, {}, {}};
  auto left = std::make_shared<io::remainders>();
  io::array alone = whole;
  alone.info.has_gaps = false;
  for_each_present({alone, {}, layout}, true, slice, slice + 1,
                   [&](std::uint64_t, layers x, layers) {
                     const auto copy = std::make_shared<array_buffer>(array_buffer::copy_of(x[0]));
                     one.data = copy->view();
                     one.owner = copy;
                     for (const values& part : x.subspan(1)) {
                       left->parts.emplace_back(part.as<double>(), part.as<double>() + part.count);
                     }
                   });
  one.info.count = layout.length;
  one.info.shape = {layout.length};
  one.info.source_sum.reset();
  one.info.rounded = 0;
  if (!left->parts.empty()) {
    one.info.rounded = std::ranges::count_if(left->parts[0], [](double rest) { return rest != 0; });
  }
  one.info.remainder = one.info.rounded != 0 ? std::move(left) : nullptr;
  return one;
}

void close_gaps(io::array& x, io::array& with) {
  std::vector<std::uint8_t> present(x.data.count, 1);
  if (x.info.has_gaps) clear_at_gaps(x.data, present.data());
  if (with.info.has_gaps) clear_at_gaps(with.data, present.data());
  x = present_of(x, present);
  if (with.data.count != 0) with = present_of(with, present);
}

}  // namespace sumscope::study
