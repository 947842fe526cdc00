#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"
#include "study/products.hpp"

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

// `3,17`, `[3, 17]`, or the entry's number in C order.
std::optional<std::uint64_t> entry_named(std::string name, const product_entries& entries) {
  std::erase_if(name, [](char c) { return c == '[' || c == ']' || c == ' '; });
  const std::vector<std::string_view> places = split(name, ',');
  const std::vector<std::uint64_t> shape =
      places.size() == 1 ? std::vector{entries.total()} : entries.shape;
  if (places.size() != shape.size()) return std::nullopt;
  std::uint64_t entry = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::uint64_t at = parse_count(places[i]).value_or(shape[i]);
    if (at >= shape[i]) return std::nullopt;
    entry = entry * shape[i] + at;
  }
  return entry;
}

std::vector<explain_input> pair_entries(operands whole, const std::vector<claim>& claims) {
  const product_entries all = whole.product->entries;
  const std::string last = all.total() == 0 ? "" : element_text(all.total() - 1, all.shape);
  if (all.total() == 0 ||
      (!claims.front().name && all.total() != 1 && all.total() != claims.size())) {
    throw error(fmt::format("the product has {} entries, not {}: say which a value is, as in {}",
                            all.total(), claims.size(),
                            option_text("value", all.shape.size() == 2 ? "0,1=V" : "17=V")));
  }
  std::vector<std::uint64_t> entries;
  std::vector<explain_input> inputs;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const auto& [name, printed] = claims[i];
    const std::optional<std::uint64_t> entry = name ? entry_named(*name, all) : i % all.total();
    if (!entry)
      throw error(fmt::format("the product's last entry is {}, so none is {}", last, quote(*name)));
    const auto place =
        static_cast<std::size_t>(std::ranges::find(entries, *entry) - entries.begin());
    if (place == entries.size()) {
      entries.push_back(*entry);
      inputs.emplace_back();
    }
    inputs[place].printed.push_back(printed);
  }
  lay_out_entries(whole, entries);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].array = slice_of(whole.x, whole.layout, i);
    inputs[i].with = slice_of(whole.with, whole.layout, i);
    if (!all.shape.empty())
      inputs[i].array.info.name = "entry " + element_text(entries[i], all.shape);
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
  const bool is_matrix = asked.chosen.op.is_matrix();
  std::vector<explain_input> inputs;
  std::vector<std::string> names;
  // A checkpoint can hold far more than is wanted, so only what a value can pair with is kept.
  feed([&](io::array data) {
    names.push_back(quote(data.info.name));
    const bool wanted = claims.front().name && !asked.axis && !is_matrix
                            ? std::ranges::count(claims, data.info.name, &claim::name) != 0
                            : inputs.size() < claims.size();
    if (wanted) inputs.push_back({std::move(data)});
  });
  if (names.empty()) throw error("there is no input to explain");
  if ((asked.axis || is_matrix) && names.size() != 1) {
    throw error(fmt::format("with {} the values are for the {} of one array: {} one of {}",
                            is_matrix ? option_text("op", "matmul") : option_text("axis"),
                            is_matrix ? "product" : "slices", option_text("select"),
                            some_of(names, 6)));
  }
  if (is_matrix) {
    input_report about = start_lone_report(inputs[0].array.info, asked);
    inputs = pair_entries(factors.prepare_with_gaps(std::move(inputs[0].array), about), claims);
  } else {
    for (explain_input& input : inputs) {
      input_report about = start_lone_report(input.array.info, asked);
      operands ready = factors.prepare(std::move(input.array), about);
      input = {std::move(ready.x), std::move(ready.with)};
    }
    if (asked.axis) {
      inputs = pair_slices(inputs.front(), claims, asked);
    } else {
      pair_arrays(inputs, claims, names);
    }
  }
  if (inputs.size() > 1 && claims.size() != inputs.size()) {
    throw error("with several inputs, each takes one " + option_text("value"));
  }
  return inputs;
}

}  // namespace sumscope::study
