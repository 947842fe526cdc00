#include "study/output_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/error.hpp"
#include "number/pieces.hpp"
#include "study/axis.hpp"
#include "study/operand_reader.hpp"
#include "study/products.hpp"
#include "study/tested_array.hpp"
#include "sum/output_rule.hpp"

namespace sumscope::study {
namespace {

// About as many as a screen can tell apart.
constexpr std::uint64_t max_cells_in_a_line = 500;
constexpr std::uint64_t max_cells_on_a_side = 32;

/// Output i is at place i / step % (rows · columns).
std::uint64_t lay_out_places(output_errors& into, const slices& x) {
  const input_report& input = into.input;
  if (input.entries) {
    into.columns = input.entries->shape.empty() ? 1 : input.entries->shape.back();
    into.rows = input.entries->total() / into.columns;
    into.cell_height = divide_up(into.rows, max_cells_on_a_side);
    into.cell_width = divide_up(into.columns, max_cells_on_a_side);
    return 1;
  }
  into.columns = input.op.per_slice() ? x.count() : input.op.outputs_of(x).length;
  into.cell_width = divide_up(into.columns, max_cells_in_a_line);
  return input.op.per_slice() ? 1 : x.inner;
}

io::array kept_where(io::array x, const std::function<bool(std::uint64_t)>& keeps) {
  const auto kept = std::make_shared<array_buffer>(x.data.type, x.data.count);
  const output_array out{kept->data(), x.data.type};
  const auto left = std::make_shared<io::remainders>();
  std::uint64_t count = 0;
  for (std::uint64_t i = 0; i < x.data.count; ++i) {
    if (!keeps(i)) continue;
    for (std::size_t p = 0; x.info.remainder && p < x.info.remainder->parts.size(); ++p)
      left->set(p, count, x.info.remainder->parts[p][i]);
    out.set(count++, x.data[i]);
  }
  x.info.shape = {x.info.count = count};
  if (x.info.remainder) x.info.remainder = left;
  return {std::move(x.info), kept->view().part(0, count), kept};
}

}  // namespace

output_errors errors_by_output(const excerpt& whole, bool in_ulps, progress& monitor) {
  const question& asked = whole.asked;
  output_errors found;
  input_report& input = found.input = start_lone_report(whole.data.info, asked);
  tested_array tested(operand_reader(asked, nullptr, monitor).prepare(whole.data, input), input.op,
                      asked.chosen.at[condition::offset]);
  found.studied = tested.count();
  if (found.studied == 0)
    throw error(input.op.window() != 0 ? "there are fewer values than one window holds"
                                       : "there are no outputs");
  const plan p = make_plan(asked.strategies.at(0), tested.data().all.type, asked.chosen);
  const result& r = input.results.emplace_back(tested.evaluate(formed(p, input.info)));
  const dtype type = r.what.types.round_to;
  const std::uint64_t step = lay_out_places(found, tested.data());

  std::map<std::pair<std::uint64_t, std::uint64_t>, std::pair<severity, std::uint64_t>> worst;
  auto known = worst.end();
  for (std::uint64_t i = 0; i < found.studied; ++i) {
    if (i % (1 << 16) == 0)
      monitor.report("comparing", static_cast<double>(i) / static_cast<double>(found.studied));
    severity size = r.worst->error.rank;
    bool is_right = r.worst->error.correctly_rounded;
    if (found.studied > 1) {
      size = in_ulps ? tested.rank(i, r.values[i], type)
                     : severity{severity::grade::ulps, tested.gap(i, r.values[i], type)};
      is_right = same_number(r.values[i], tested.nearest(i, type));
    }
    found.correctly_rounded += is_right ? 1 : 0;
    const std::uint64_t place = input.entries ? input.entries->entry(i) : i / step % found.columns;
    const std::pair cell(place / found.columns / found.cell_height * found.cell_height,
                         place % found.columns / found.cell_width * found.cell_width);
    if (known == worst.end() || known->first != cell)
      known = worst.try_emplace(cell, size, i).first;
    if (size > known->second.first) known->second = {size, i};
  }

  std::vector<decltype(worst)::value_type*> order;
  order.reserve(worst.size());
  for (auto& each : worst) order.push_back(&each);
  std::ranges::stable_sort(order, std::greater{}, [](auto* each) { return each->second.first; });
  std::map<std::uint64_t, exact_number> truths;
  for (const auto* each : order) truths.try_emplace(each->second.second);
  tested.find_truths(truths);
  for (const auto* each : order) {
    const std::uint64_t i = each->second.second;
    const exact_number& truth = truths[i];
    found.cells.push_back({each->first.first, each->first.second,
                           input.entries ? input.entries->entry(i) : i, slice_text(i, input),
                           r.values[i], truth, deviation_of(r.values[i], truth, type)});
  }
  return found;
}

excerpt terms_of(const excerpt& whole, std::uint64_t output, progress& monitor) {
  input_report input = start_lone_report(whole.data.info, whole.asked);
  const operation op = input.op;
  operand_reader reader(whole.asked, nullptr, monitor);
  operands of = op.is_matrix() ? reader.prepare_with_gaps(whole.data, input)
                               : reader.prepare(whole.data, input);
  if (output >= (of.product ? of.product->entries.total() : op.output_count(of.layout)))
    throw error(fmt::format("there is no output {}", output));
  if (of.product) {
    lay_out_entries(of, std::vector{output});
    input.entries = of.product->entries;
    output = 0;
  }
  const slices& all = of.layout;
  const std::uint64_t length = op.outputs_of(all).length;
  const std::uint64_t slice = output / (length * all.inner) * all.inner + output % all.inner;
  const std::uint64_t at = output / all.inner % length;

  excerpt one{slice_of(of.x, all, slice), {whole.asked.strategies, whole.asked.chosen, {}}};
  if (op.takes_two()) one.asked.with_array = slice_of(of.with, all, slice);
  if (!op.per_slice()) {
    one.data = kept_where(std::move(one.data), [&](std::uint64_t i) {
      if (op.has_keys()) return std::cmp_equal(all.keys[i], at);
      return op.window() == 0 ? i <= at : i >= at && i < at + op.window();
    });
  } else if (!op.is_matrix()) {
    one.asked.chosen.place = {all.outer, all.inner, slice};
  }
  one.data.info.keys.reset();
  one.data.info.skipped = 0;
  const std::string name = slice_text(output, input);
  if (op.is_matrix()) {
    one.data.info.name = fmt::format("entry {} of the product of {}", name, one.data.info.name);
  } else {
    one.data.info.name += name.starts_with('[') ? name : " at " + name;
  }
  one.asked.chosen.op = op.is_matrix()                          ? operation::parse("dot").value()
                        : op.info().scope == term_scope::prefix ? operation()
                                                                : operation(op.info(), op.ddof());
  if (op.has_bias()) one.asked.chosen.op.set_biased();
  return one;
}

}  // namespace sumscope::study
