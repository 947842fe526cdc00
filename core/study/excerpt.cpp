#include "study/excerpt.hpp"

#include <cmath>

#include "base/array_buffer.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/axis.hpp"
#include "study/operand_reader.hpp"
#include "study/sweep.hpp"

namespace sumscope::study {
namespace {

void shorten(io::array& data, std::uint64_t count) {
  if (count != data.data.count) data.info.source_sum.reset();
  data.data = data.data.part(0, count);
  data.info.count = count;
  data.info.shape = {count};
}

}  // namespace

excerpt prepare_excerpt(io::array data, question asked, const io::request& first,
                        progress& monitor) {
  if (asked.chosen.op.is_matrix()) {
    for (std::optional<io::request>* other : {&asked.with, &asked.bias}) {
      if (*other) *other = read_like(**other, first);
    }
    return {std::move(data), std::move(asked)};
  }
  input_report input = start_lone_report(data.info, asked);
  operands ready = operand_reader(asked, &first, monitor).prepare(std::move(data), input);
  asked.with.reset();
  if (input.with) {
    // The file may be written anew while the excerpt is kept.
    const auto copy = std::make_shared<array_buffer>(array_buffer::copy_of(ready.with.data));
    asked.with_array = {std::move(ready.with.info), copy->view(), copy};
    asked.with_array->info.shape = ready.x.info.shape;
    asked.with_array->info.count = ready.x.info.count;
  }
  return {std::move(ready.x), std::move(asked)};
}

excerpt first_values(excerpt whole, std::uint64_t count) {
  shorten(whole.data, count);
  if (whole.asked.with_array) shorten(*whole.asked.with_array, count);
  whole.asked.axis.reset();
  return whole;
}

excerpt worst_slice(const excerpt& whole, progress& monitor) {
  if (!whole.asked.axis || whole.data.info.count == 0) return whole;
  excerpt slice = whole;
  // An empty list would mean every strategy.
  if (slice.asked.strategies.empty()) slice.asked.strategies = {strategy::parse("naive")};
  const input_report input = evaluate_once(slice, monitor);
  const slices all = slices_of(whole.data.data, input);
  slice.data = slice_of(whole.data, all, input.worst_slice);
  if (auto& with = slice.asked.with_array) with = slice_of(*with, all, input.worst_slice);
  slice.data.info.name += slice_text(input.worst_slice, input);
  slice.asked.axis.reset();
  slice.asked.chosen.place = {all.outer, all.inner, input.worst_slice};
  return slice;
}

std::vector<std::uint64_t> lengths_up_to(std::uint64_t most, int per_decade) {
  std::vector<std::uint64_t> lengths;
  for (int step = 0;; ++step) {
    const double length = std::round(std::pow(10.0, static_cast<double>(step) / per_decade));
    // One just below the last would cost as much and show nothing more.
    if (length * 1.2 > static_cast<double>(most)) break;
    const auto whole = static_cast<std::uint64_t>(length);
    if (lengths.empty() || whole != lengths.back()) lengths.push_back(whole);
  }
  if (most != 0) lengths.push_back(most);
  return lengths;
}

input_report evaluate_once(const excerpt& whole, progress& monitor) {
  sweep_question what{whole.asked, {}, 0, false};
  conditions& at = what.asked.chosen.at;
  what.over.dimensions = {{condition::shuffle, {at[condition::shuffle]}}};
  condition_set others = at.given();
  others.erase(condition::shuffle);
  at = restricted(at, others);
  sweep_report done = sweep(whole.data, what, {}, monitor);
  if (!done.complete) throw cancelled();
  return std::move(done.found.inputs.at(0));
}

input_report outline(excerpt whole, progress& monitor) {
  whole.asked.strategies = {strategy::parse("exact")};
  whole.asked.chosen.at = {};
  whole.asked.chosen.where.reset();
  input_report input = evaluate_once(whole, monitor);
  if (input.truth && input.op.per_slice() && !input.op.is_statistic()) {
    input.diagnosed =
        diagnose(input, slices_of(whole.data.data, input), whole.asked, depth::summary, monitor);
  }
  return input;
}

}  // namespace sumscope::study
