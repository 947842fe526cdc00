#include "study/operand_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/converter.hpp"
#include "io/typed_codes.hpp"
#include "study/axis.hpp"
#include "study/outputs/gaps.hpp"
#include "study/products.hpp"

namespace sumscope::study {
namespace {

void check_question(const question& asked) {
  const operation& op = asked.chosen.op;
  const bool paired = asked.with || asked.with_array;
  const auto those = [](bool (operation::*trait)() const) {
    std::vector<std::string> names;
    for (const operation each : all_operations()) {
      if ((each.*trait)()) names.push_back(option_text("op", each.name()));
    }
    return join_words(names, "or");
  };
  if (op.takes_two() && !paired) {
    throw error(fmt::format("{} needs a second input: {}", option_text("op", op.name()),
                            option_text("with", "INPUT")));
  }
  if (paired && !op.takes_two()) {
    throw error(option_text("with") + " is for " + those(&operation::takes_two));
  }
  if (op.ddof() != 0 && !op.is_centred()) {
    throw error(option_text("ddof") + " is for " + those(&operation::is_centred));
  }
  if (op.has_keys() && op.window() != 0) {
    throw error(fmt::format("give {} or {}, not both", option_text("by"), option_text("window")));
  }
  if ((op.has_keys() || op.window() != 0) && !op.takes_groups()) {
    throw error(option_text(op.has_keys() ? "by" : "window") + " is for " +
                those(&operation::takes_groups));
  }
  const std::pair<const char*, bool> only_for_matrices[] = {
      {"bias", asked.bias || asked.bias_array},
      {"transposed", asked.transposed},
      {"with-transposed", asked.with_transposed}};
  for (const auto& [key, given] : only_for_matrices) {
    if (given && !op.is_matrix())
      throw error(option_text(key) + " is for " + those(&operation::is_matrix));
  }
  if (asked.axis && op.is_matrix()) {
    throw error(fmt::format("{} sums over the last axis of the first factor, and takes no {}",
                            option_text("op", op.name()), option_text("axis")));
  }
  if (asked.bias && asked.bias->path.empty())
    throw error(
        fmt::format("{} needs {}", option_text("bias-select"), option_text("bias", "INPUT")));
  if (asked.with && asked.with->path.empty())
    throw error(
        fmt::format("{} needs {}", option_text("with-select"), option_text("with", "INPUT")));
}

bool has_size(std::string_view generator) {
  return std::ranges::any_of(split(generator, ','), [](std::string_view piece) {
    return piece.starts_with("n=") || piece.starts_with("shape=");
  });
}

std::vector<std::uint64_t> without_ones(std::vector<std::uint64_t> shape) {
  std::erase(shape, 1U);
  return shape;
}

// A value dropped from one array alone would pair every later value with the wrong one.
void refuse_closed_gaps(const io::description& info) {
  if (info.skipped == 0 || info.has_gaps) return;
  throw error(fmt::format("{} has {}, so its values cannot be paired for {}", quote(info.name),
                          counted(info.skipped, "missing cell"), option_text("op", "dot")));
}

bool is_stored_as_integers(const io::description& info) {
  return info.whole && info.source_type != "text";
}

/// Gives `a` the type `to`, unless that would change a value.
bool retype(io::array& a, dtype to) {
  if (a.info.remainder) return false;
  const auto copy = std::make_shared<array_buffer>(to, a.data.count);
  io::converter rounder(io::element_type_of(a.data.type), to);
  rounder.run(a.data.data, a.data.count, copy->data());
  io::description info = a.info;
  std::vector<std::string> unused;
  rounder.finish(info, unused);
  if (info.rounded != a.info.rounded) return false;
  a = {std::move(info), copy->view(), copy};
  return true;
}

/// Integers count as f64 in the first place, and in the second take the other's type if they fit.
void give_one_type(io::array& first, io::array& second, const operation& op) {
  if (first.data.type == second.data.type) return;
  if (is_stored_as_integers(first.info)) {
    for (io::array* a : {&first, &second}) {
      if (a->data.type != dtype::f64) retype(*a, dtype::f64);
    }
  } else if (!is_stored_as_integers(second.info) || !retype(second, first.data.type)) {
    throw error(fmt::format(
        "{} is {} and {} is {}, but {} needs one type: add {}", quote(first.info.name),
        name_of(first.data.type), quote(second.info.name),
        second.info.whole ? second.info.source_type : name_of(second.data.type),
        option_text("op", op.name()),
        option_text("convert",
                    fmt::to_string(first.data.type == dtype::f64 || second.data.type == dtype::f64
                                       ? "f64"
                                       : "f32"))));
  }
}

void repeat_for_each_slice(values vector, const slices& layout, void* into) {
  with_type(vector.type, [&]<class T>(T) {
    T* out = static_cast<T*>(into);
    for (std::uint64_t outer = 0; outer < layout.outer; ++outer) {
      for (std::uint64_t i = 0; i < layout.length; ++i) {
        out = std::fill_n(out, layout.inner, vector.as<T>()[i]);
      }
    }
  });
}

io::array repeated_for_each_slice(io::array vector, const slices& layout) {
  if (vector.info.remainder) {
    auto left = std::make_shared<io::remainders>(*vector.info.remainder);
    for (std::vector<double>& part : left->parts) {
      std::vector<double> repeated(layout.all.count);
      repeat_for_each_slice(values::of<double>(part), layout, repeated.data());
      part = std::move(repeated);
    }
    vector.info.remainder = std::move(left);
  }
  const auto all = std::make_shared<array_buffer>(vector.data.type, layout.all.count);
  repeat_for_each_slice(vector.data, layout, all->data());
  return {std::move(vector.info), all->view(), all};
}

/// For a report, which outlives the values and needs only to know that there were remainders.
io::description without_parts(io::description info) {
  if (info.remainder) {
    info.remainder = std::make_shared<io::remainders>(
        io::remainders{{}, info.remainder->complete, info.remainder->non_finite});
  }
  return info;
}

}  // namespace

io::request read_like(io::request second, const io::request& first) {
  const auto extension = [](const io::request& r) {
    return r.path.starts_with("gen:") ? "gen:" : std::filesystem::path(r.path).extension().string();
  };
  if (extension(second) == extension(first)) {
    io::request alike = first;
    alike.path = std::move(second.path);
    alike.select = std::move(second.select);
    alike.sum_as_typed = false;
    return alike;
  }
  if (second.declared_type.empty()) second.declared_type = first.declared_type;
  if (!second.convert) second.convert = first.convert;
  // A word is for the first input's text.
  std::ranges::copy_if(
      first.missing, std::back_inserter(second.missing),
      [](const std::string& code) { return io::typed_number::parse(code).has_value(); });
  second.narrow_integers = first.narrow_integers;
  return second;
}

operand_reader::operand_reader(const question& asked, const io::request* first, progress& monitor)
    : asked_(asked), monitor_(monitor) {
  check_question(asked);
  const auto is_piped = [](const auto& wanted) { return wanted && wanted->path == "-" ? 1 : 0; };
  if (is_piped(first) + is_piped(asked.with) + is_piped(asked.bias) > 1) {
    throw error(fmt::format("{} and {} cannot both be standard input",
                            is_piped(first) != 0 ? "INPUT" : option_text("bias"),
                            option_text(is_piped(asked.with) != 0 ? "with" : "bias")));
  }
  if (asked.with_array) {
    with_.arrays = {*asked.with_array};
  } else if (asked.with) {
    open(with_, *asked.with, first);
  }
  if (asked.bias_array) {
    bias_.arrays = {*asked.bias_array};
  } else if (asked.bias) {
    open(bias_, *asked.bias, first);
  }
}

void operand_reader::open(other_input& into, const io::request& wanted, const io::request* first) {
  io::request reading = request_for(first != nullptr ? read_like(wanted, *first) : wanted, asked_);
  if (reading.path.starts_with("gen:")) {
    into.generator = std::move(reading);
  } else {
    load(into, reading);
  }
}

void operand_reader::load(other_input& into, const io::request& wanted) {
  into.arrays.clear();
  const std::unique_ptr<io::input> source = io::open(wanted, monitor_);
  source->load_each([&](io::array data) { into.arrays.push_back(std::move(data)); });
  into.notes = source->notes();
  if (into.arrays.empty())
    throw error(fmt::format("{} has no arrays", option_text(into.key, quote(wanted.path))));
}

const io::array& operand_reader::choose(other_input& from, const io::description& first,
                                        std::uint64_t count) {
  if (from.generator) {
    io::request wanted = *from.generator;
    if (wanted.declared_type.empty() && !wanted.convert) {
      wanted.declared_type = name_of(first.whole ? dtype::f64 : first.type);
    }
    if (!has_size(wanted.path)) wanted.path += fmt::format(",n={}", count);
    load(from, wanted);
  }
  if (from.arrays.size() == 1) return from.arrays.front();
  for (const io::array& second : from.arrays) {
    if (second.info.name == first.name) return second;
  }
  throw error(fmt::format("{} has {} arrays, and none is named {}; choose one with {}, such as {}",
                          option_text(from.key), from.arrays.size(), quote(first.name),
                          option_text(fmt::format("{}-select", from.key)),
                          quote(from.arrays.front().info.name)));
}

operands operand_reader::product_for(io::array data, input_report& input) {
  const std::vector<std::uint64_t>& shape = data.info.shape;
  const std::uint64_t depth =
      shape.empty() ? 1 : shape.end()[asked_.transposed && shape.size() > 1 ? -2 : -1];
  io::array with = choose(with_, data.info, depth);
  give_one_type(data, with, input.op);
  io::array bias;
  if (input.op.has_bias()) {
    bias = choose(bias_, data.info, 1);
    give_one_type(data, bias, input.op);
    give_one_type(data, with, input.op);
    input.bias = bias.info.name;
  }
  operands ready = product_operands(std::move(data), std::move(with), std::move(bias), asked_);
  input.info = ready.x.info;
  input.with = ready.with.info;
  input.transposed = {asked_.transposed, asked_.with_transposed};
  input.entries = ready.product->entries;
  return ready;
}

operands operand_reader::prepare_with_gaps(io::array data, input_report& input) {
  if (input.op.is_matrix()) return product_for(std::move(data), input);
  operands ready{std::move(data), {}, {}};
  if (input.op.takes_two()) ready.with = factor_for(ready.x, input);
  if (ready.has_gaps() && input.op.per_slice() && slices_of(ready.x.data, input).count() == 1) {
    std::vector<std::uint64_t> shape = input.info.shape;
    close_gaps(ready.x, ready.with);
    if (input.axis) {
      shape[*input.axis] = ready.x.info.count;
      ready.x.info.shape = shape;
    }
    if (input.with) input.with = without_parts(ready.with.info);
  }
  input.info = without_parts(ready.x.info);
  ready.layout = slices_of(ready.x.data, input);
  if (input.op.has_keys() && ready.layout.count() != 0 &&
      ready.layout.keys.size() != ready.layout.length) {
    throw error(fmt::format("{} gives {}, but {} has {}{}", option_text("by"),
                            counted(input.info.keys->numbers.size(), "key"), quote(input.info.name),
                            counted(ready.layout.length, input.axis ? "place" : "value"),
                            input.axis ? fmt::format(" along axis {}", *input.axis) : ""));
  }
  return ready;
}

operands operand_reader::prepare(io::array data, input_report& input) {
  operands ready = prepare_with_gaps(std::move(data), input);
  if (ready.product) {
    lay_out_entries(ready, entries_to_study(ready, asked_, monitor_));
    input.entries = ready.product->entries;
  }
  if (!ready.has_gaps()) return ready;
  if (!input.op.per_slice()) return without_gaps(ready, input.op);
  const io::description& info = ready.x.info.has_gaps ? ready.x.info : ready.with.info;
  throw error(
      fmt::format("{} has {}, and this study needs slices with none: leave out {}, or use sumscope "
                  "sum, which takes the values that are present in each slice",
                  quote(info.name), counted(info.skipped, "missing value"), option_text("axis")));
}

io::array operand_reader::factor_for(io::array& data, input_report& input) {
  io::array found = choose(with_, data.info, data.info.count);
  // A caller that paired the two in memory kept their places.
  if (!asked_.with_array) {
    refuse_closed_gaps(data.info);
    refuse_closed_gaps(found.info);
  }
  give_one_type(data, found, input.op);
  const io::description& first = data.info;
  const io::description& second = found.info;
  input.with = without_parts(second);

  const std::vector<std::uint64_t> shape = without_ones(second.shape);
  const bool flat = shape.size() <= 1 || without_ones(first.shape).size() <= 1;
  if (first.count == second.count && (flat || shape == without_ones(first.shape))) return found;
  const slices layout = slices_of({nullptr, first.type, first.count}, input);
  // A 1×n or n×1 array says which axis it lies along, and it must be the right one.
  const bool along =
      second.shape.size() == 1 || (input.axis && second.shape.size() == first.shape.size() &&
                                   second.shape[*input.axis] == second.count);
  if (input.axis && along && second.count == layout.length) {
    return repeated_for_each_slice(std::move(found), layout);
  }
  throw error(fmt::format("{} has shape {} and {} has shape {}, but {} needs the same shape{}",
                          quote(first.name), shape_text(first.shape), quote(second.name),
                          shape_text(second.shape), option_text("op", "dot"),
                          input.axis
                              ? fmt::format(", or a vector of {} for every slice", layout.length)
                          : first.shape.size() > 1
                              ? ", or " + option_text("axis") + " and a vector as long as that axis"
                              : ""));
}

void operand_reader::add_notes(data_report& into) const {
  into.note_inputs();
  for (const other_input* other : {&with_, &bias_}) {
    for (const std::string& text : other->notes) into.note(option_text(other->key) + ": " + text);
  }
  for (const input_report& input : into.inputs) {
    if (input.entries && input.entries->studied) {
      into.note(fmt::format(
          "studied {} of the {} entries, spread evenly and with those in which fused and exact err "
          "most; another strategy may err more elsewhere{}",
          input.entries->count(), input.entries->total(),
          asked_.thorough ? "" : ", and " + option_text("thorough") + " studies more"));
    }
    if (input.with && input.with->rounded != 0 && !input.with->remainder) {
      into.note(fmt::format("{}: converting to {} changed {} of {} values",
                            option_text("with", quote(input.with->name)), name_of(input.with->type),
                            input.with->rounded, input.with->count));
    }
    const std::uint64_t length = input.axis ? input.info.shape[*input.axis] : input.info.count;
    if (input.op.window() > length) {
      into.note(fmt::format("{}: a window of {} is longer than its {}, so there are no outputs",
                            quote(input.info.name), input.op.window(), counted(length, "value")));
    }
    if (input.op.per_slice() && input.op.is_centred() && length != 0 && length <= input.op.ddof()) {
      into.note(fmt::format("{}: with {}, the {} of {} is nan", quote(input.info.name),
                            option_text("ddof", fmt::to_string(input.op.ddof())), input.op.title(),
                            counted(length, "value")));
    }
  }
}

}  // namespace sumscope::study
