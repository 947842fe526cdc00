#include "study/axis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"

namespace sumscope::study {

std::optional<input_report> start_report(const io::description& info, const question& asked) {
  input_report input;
  input.info = info;
  input.op = asked.chosen.op;
  input.named = !asked.strategies.empty();
  input.accumulator = asked.chosen.accumulate.value_or(default_accumulator(info.type));
  if (asked.axis && !input.op.is_matrix()) {
    const std::int64_t rank = std::ssize(info.shape);
    if (*asked.axis < -rank || *asked.axis >= rank) return std::nullopt;
    input.axis = *asked.axis + (*asked.axis < 0 ? rank : 0);
  } else if (info.shape.size() > 1 && (input.op.has_keys() || input.op.window() != 0)) {
    input.axis = input.op.has_keys() ? 0 : info.shape.size() - 1;
  }
  return input;
}

void note_missing_axis(data_report& into, const std::vector<io::description>& lacking,
                       const question& asked) {
  if (lacking.empty()) return;
  const io::description& first = lacking.front();
  const std::int64_t rank = std::ssize(first.shape);
  if (into.inputs.empty()) {
    throw error(fmt::format("{}: {} has {}", option_text("axis", fmt::to_string(*asked.axis)),
                            quote(first.name),
                            rank == 0 ? "no axes; leave " + option_text("axis") + " out"
                                      : fmt::format("shape {}, so the axis must be from {} to {}",
                                                    shape_text(first.shape), -rank, rank - 1)));
  }
  into.note(fmt::format("left out {}{}, for lack of an axis {}", quote(first.name),
                        lacking.size() > 1 ? fmt::format(" and {} more", lacking.size() - 1) : "",
                        *asked.axis));
}

input_report start_lone_report(const io::description& info, const question& asked) {
  std::optional<input_report> input = start_report(info, asked);
  data_report nothing;
  if (!input) note_missing_axis(nothing, {info}, asked);
  return std::move(input).value();
}

plan formed(plan p, const io::description& info) {
  if (p.how.info().library != nullptr && !p.op.is_matrix())
    p.form = {info.shape, info.needs_copy, info.transposed};
  return p;
}

slices slices_of(values x, const input_report& input) {
  if (input.entries) return {x, input.entries->count(), input.entries->length, 1};
  slices cut = slices::whole(x);
  if (const auto& keys = input.info.keys) {
    cut.keys = keys->numbers;
    cut.key_count = keys->count();
  }
  if (!input.axis) return cut;
  const std::vector<std::uint64_t>& shape = input.info.shape;
  cut.length = shape[*input.axis];
  std::uint64_t count = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i == *input.axis) continue;
    (i < *input.axis ? cut.outer : cut.inner) *= shape[i];
    // Only an empty array can have more slices than elements.
    if (__builtin_mul_overflow(count, shape[i], &count) || count > x.count + (1U << 28)) {
      if (std::ranges::count(shape, 0U) > (cut.length == 0 ? 1 : 0)) return {x, 0, cut.length, 1};
      throw error(fmt::format("{} is empty, and has too many slices along axis {} to list",
                              quote(input.info.name), *input.axis));
    }
  }
  return count == 0 ? slices{x, 0, cut.length, 1} : cut;
}

std::uint64_t output_count(const input_report& input) {
  return input.op.output_count(slices_of({nullptr, input.info.type, input.info.count}, input));
}

std::vector<std::uint64_t> output_shape(const input_report& input) {
  if (input.entries) return input.entries->shape;
  std::vector<std::uint64_t> shape = input.axis ? input.info.shape : std::vector{input.info.count};
  const auto along = shape.begin() + static_cast<std::ptrdiff_t>(input.axis.value_or(0));
  *along =
      input.op.outputs_of({{}, 1, *along, 1, {}, input.info.keys ? input.info.keys->count() : 0})
          .length;
  if (input.op.per_slice()) shape.erase(along);
  return shape;
}

std::string key_text(const io::row_keys& keys, std::uint64_t key, bool named) {
  std::string text;
  for (const io::key_column& column : keys.columns) {
    if (&column != keys.columns.data()) text += ", ";
    if (named) text += printable(column.name) + '=';
    text += column.cells[key] ? printable(*column.cells[key]) : "(missing)";
  }
  return text;
}

std::string slice_text(std::uint64_t slice, const input_report& input) {
  if (input.entries) return element_text(input.entries->entry(slice), input.entries->shape);
  std::vector<std::uint64_t> shape = output_shape(input);
  const std::size_t axis = input.axis.value_or(0);
  if (input.op.per_slice()) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  const std::vector<std::uint64_t> place = coordinates(slice, shape);
  std::vector<std::string> parts;
  parts.reserve(place.size());
  for (const std::uint64_t at : place) parts.push_back(std::to_string(at));
  switch (input.op.scope()) {
    case term_scope::slice: parts[axis] = ':'; break;
    case term_scope::prefix: parts[axis] = fmt::format(":{}", place[axis] + 1); break;
    case term_scope::window:
      parts[axis] += fmt::format(":{}", place[axis] + input.op.window());
      break;
    case term_scope::keyed: parts[axis] = key_text(*input.info.keys, place[axis], true);
  }
  return input.op.has_keys() && parts.size() == 1 ? parts[0]
                                                  : fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace sumscope::study
