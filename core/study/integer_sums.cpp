#include "study/integer_sums.hpp"

namespace sumscope::study {
namespace {

/// The digits of a total of integers.
std::string integer_text(const long_accumulator& total) {
  constexpr int unit = -long_accumulator::base_exponent / digit_bits;
  constexpr limb billion = 1'000'000'000;
  auto [negative, digits] = total.finite_total();
  std::string text;
  for (int end = long_accumulator::limb_count;;) {
    while (end > unit && digits[end - 1] == 0) --end;
    if (end == unit) break;
    limb rest = 0;
    for (int i = end; i-- > unit; rest %= billion) {
      rest = (rest << digit_bits) + digits[i];
      digits[i] = rest / billion;
    }
    for (int place = 0; place < 9; ++place, rest /= 10) text += static_cast<char>('0' + rest % 10);
  }
  text.erase(text.find_last_not_of('0') + 1);
  if (negative) text += '-';
  return {text.rbegin(), text.rend()};
}

}  // namespace

plan plan_for(const strategy& how, const io::description& info, choices chosen) {
  if (info.whole && info.type != dtype::f64 && !chosen.accumulate) chosen.accumulate = dtype::f64;
  return make_plan(how, info.type, chosen);
}

bool gives_integers(const plan& p, const io::description& info, const choices& chosen) {
  return info.whole && p.never_rounds() && p.op.as_statistic() == statistic::sum &&
         !p.op.is_statistic() && !chosen.round_to && !chosen.accumulate;
}

result sum_integers(const plan& p, const operands& of) {
  result r{p, std::vector<double>(p.op.output_count(of.layout))};
  auto& found = r.long_integers.emplace();
  for_each_total(of, p.op, 0, r.values.size(),
                 [&](std::uint64_t slice, const exact_totals& totals) {
                   r.values[slice] = from_bits<double>(totals.sum.round(dtype::f64));
                   if (!is_short_integer(r.values[slice]))
                     found.emplace_back(slice, integer_text(totals.sum));
                 });
  std::ranges::sort(found);
  return r;
}

result exact_result(const io::description& info, const long_accumulator& total,
                    const choices& chosen) {
  static const strategy exact = strategy::parse("exact");
  const plan p = plan_for(exact, info, chosen);
  const dtype type = p.types.round_to;
  const double value = info.remainder ? source_result(info, chosen.op.end()).round_to(type)
                                      : to_double(total.round(type, chosen.op.end()), type);
  result r{p, {value}};
  if (!gives_integers(p, info, chosen)) return r;
  auto& found = r.long_integers.emplace();
  if (is_short_integer(value)) return r;
  // No number of text has more digits than the largest double, nor a sum of them 20 more.
  found.emplace_back(0, info.remainder ? info.source_sum->decimal(330) : integer_text(total));
  return r;
}

}  // namespace sumscope::study
