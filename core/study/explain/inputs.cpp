#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

std::vector<explain_input> pair_slices(const explain_input& whole, const std::vector<claim>& claims,
                                       const question& asked) {
  const input_report cut = start_lone_report(whole.array.info, asked);
  const slices x = slices_of(whole.array.data, cut);
  std::vector<explain_input> inputs;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const auto& [name, printed] = claims[i];
    const std::optional<std::uint64_t> slice = name ? parse_count(*name) : x.count() == 1 ? 0 : i;
    if (!slice || *slice >= x.count()) {
      throw error(fmt::format("{} has {} along this axis, numbered from 0, so none is {}",
                              quote(whole.array.info.name), counted(x.count(), "slice"),
                              quote(name.value_or(std::to_string(i)))));
    }
    auto same = std::ranges::find(inputs, *slice, [](const auto& in) { return in.place.slice; });
    if (same == inputs.end()) {
      same = inputs.insert(same, {slice_of(whole.array, x, *slice)});
      same->array.info.name += slice_text(*slice, cut);
      if (asked.chosen.op.takes_two()) {
        same->with = slice_of(whole.with, x, *slice);
        if (whole.with.info.shape == cut.info.shape)
          same->with.info.name += slice_text(*slice, cut);
      }
      same->place = {x.outer, x.inner, *slice};
    }
    same->printed.push_back(printed);
  }
  return inputs;
}

void pair_arrays(std::vector<explain_input>& inputs, const std::vector<claim>& claims,
                 const std::vector<std::string>& names) {
  if (!claims.front().name && names.size() != 1 && names.size() != claims.size()) {
    throw error(
        fmt::format("there are {} inputs, {}, but {}: give one for each, in order, or pick with {}",
                    names.size(), some_of(names, 6), counted(claims.size(), "value"),
                    option_text("value", "NAME=V")));
  }
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const std::optional<std::string>& name = claims[i].name;
    if (!name) {
      inputs[inputs.size() == 1 ? 0 : i].printed.push_back(claims[i].printed);
      continue;
    }
    const auto name_of_input = [](const explain_input& in) { return in.array.info.name; };
    const auto found = std::ranges::count(inputs, *name, name_of_input);
    if (found != 1) {
      throw error(fmt::format("{} input is named {}: the inputs are {}",
                              found == 0 ? "no" : "more than one", quote(*name),
                              some_of(names, 6)));
    }
    std::ranges::find(inputs, *name, name_of_input)->printed.push_back(claims[i].printed);
  }
}

}  // namespace

std::vector<claim> read_claims(const std::vector<std::string>& values) {
  if (values.empty())
    throw error(option_text("value") + " is required: the number to explain, as it was printed");
  std::vector<claim> claims;
  for (const std::string& text : values) {
    const std::size_t sign = text.rfind('=');
    const bool named = sign != std::string::npos;
    claims.push_back({named ? std::optional(text.substr(0, sign)) : std::nullopt,
                      printed_number(named ? text.substr(sign + 1) : text)});
    if (claims.front().name.has_value() != named) {
      throw error("give every " + option_text("value") + " as NAME=V, or none");
    }
  }
  return claims;
}

std::vector<explain_input> pair_inputs(const array_feed& feed, const explain_question& what,
                                       operand_reader& factors) {
  const std::vector<claim> claims = read_claims(what.values);
  const question& asked = what.asked;
  std::vector<explain_input> inputs;
  std::vector<std::string> names;
  // A checkpoint can hold far more than is wanted, so only what a value can pair with is kept.
  feed([&](io::array data) {
    names.push_back(quote(data.info.name));
    const bool wanted = claims.front().name && !asked.axis
                            ? std::ranges::count(claims, data.info.name, &claim::name) != 0
                            : inputs.size() < claims.size();
    if (wanted) inputs.push_back({std::move(data)});
  });
  if (names.empty()) throw error("there is no input to explain");
  if (asked.axis && names.size() != 1) {
    throw error(fmt::format("with {} the values are for the slices of one array: {} one of {}",
                            option_text("axis"), option_text("select"), some_of(names, 6)));
  }
  for (explain_input& input : inputs) {
    input_report about = start_lone_report(input.array.info, asked);
    operands ready = factors.prepare(std::move(input.array), about);
    input = {std::move(ready.x), std::move(ready.with)};
  }
  if (!asked.axis) {
    pair_arrays(inputs, claims, names);
  } else {
    inputs = pair_slices(inputs.front(), claims, asked);
  }
  if (inputs.size() > 1 && claims.size() != inputs.size()) {
    throw error("with several inputs, each takes one " + option_text("value"));
  }
  return inputs;
}

}  // namespace sumscope::study
