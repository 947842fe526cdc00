#include "study/partner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/axis.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

void check_question(const question& asked) {
  const statistic stat = asked.chosen.stat;
  const bool paired = asked.with || asked.with_array;
  if (stat.is_dot() && !paired) throw error("--op dot needs a second input: --with INPUT");
  if (paired && !stat.is_dot()) throw error("--with is for --op dot");
  if (stat.ddof != 0 && !stat.is_spread()) throw error("--ddof is for --op var or --op std");
  if (asked.with && asked.with->path.empty()) throw error("--with-select needs --with INPUT");
}

io::request read_like(io::request second, const io::request& first) {
  if (second.path == "-" && first.path == "-") {
    throw error("INPUT and --with cannot both be standard input");
  }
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
  return second;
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

// A gap in one column alone would pair every later value with the wrong one.
void refuse_gaps(const io::description& info) {
  if (info.skipped == 0) return;
  throw error(fmt::format("{} has {}, so its values cannot be paired for --op dot",
                          quote(info.name), counted(info.skipped, "missing cell")));
}

array_buffer repeated_for_each_slice(values vector, const slices& layout) {
  array_buffer all(vector.type, layout.all.count);
  with_type(vector.type, [&]<class T>(T) {
    T* out = all.as<T>();
    for (std::uint64_t outer = 0; outer < layout.outer; ++outer) {
      for (std::uint64_t i = 0; i < layout.length; ++i) {
        out = std::fill_n(out, layout.inner, vector.as<T>()[i]);
      }
    }
  });
  return all;
}

}  // namespace

partner::partner(const question& asked, const io::request* first, progress& monitor)
    : monitor_(monitor) {
  check_question(asked);
  if (asked.with_array) {
    arrays_ = {*asked.with_array};
  } else if (asked.with) {
    io::request wanted = first != nullptr ? read_like(*asked.with, *first) : *asked.with;
    if (wanted.path.starts_with("gen:")) {
      generator_ = std::move(wanted);
    } else {
      load(wanted);
    }
  }
}

void partner::load(const io::request& wanted) {
  arrays_.clear();
  const std::unique_ptr<io::input> source = io::open(wanted, monitor_);
  source->load_each([&](io::array data) { arrays_.push_back(std::move(data)); });
  notes_ = source->notes();
  if (arrays_.empty()) throw error(fmt::format("--with {} has no arrays", quote(wanted.path)));
}

const io::array& partner::choose(const io::description& first) {
  if (generator_) {
    io::request wanted = *generator_;
    if (wanted.declared_type.empty() && !wanted.convert) wanted.declared_type = name_of(first.type);
    if (!has_size(wanted.path)) wanted.path += fmt::format(",n={}", first.count);
    load(wanted);
  }
  if (arrays_.size() == 1) return arrays_.front();
  for (const io::array& second : arrays_) {
    if (second.info.name == first.name) return second;
  }
  throw error(fmt::format(
      "--with has {} arrays, and none is named {}; choose one with --with-select, such as {}",
      arrays_.size(), quote(first.name), quote(arrays_.front().info.name)));
}

values partner::for_input(input_report& input) {
  if (!input.stat.is_dot()) return {};
  const io::description& first = input.info;
  const io::array& found = choose(first);
  const io::description& second = found.info;
  refuse_gaps(first);
  refuse_gaps(second);
  if (first.type != second.type) {
    throw error(fmt::format("{} is {} and {} is {}, but --op dot needs one type: add --convert {}",
                            quote(first.name), name_of(first.type), quote(second.name),
                            name_of(second.type),
                            first.type == dtype::f64 || second.type == dtype::f64 ? "f64" : "f32"));
  }
  input.with = second;

  const std::vector<std::uint64_t> shape = without_ones(second.shape);
  const bool flat = shape.size() <= 1 || without_ones(first.shape).size() <= 1;
  if (first.count == second.count && (flat || shape == without_ones(first.shape)))
    return found.data;
  const slices layout = slices_of({nullptr, first.type, first.count}, input);
  // A 1×n or n×1 array says which axis it lies along, and it must be the right one.
  const bool along =
      second.shape.size() == 1 || (input.axis && second.shape.size() == first.shape.size() &&
                                   second.shape[*input.axis] == second.count);
  if (input.axis && along && second.count == layout.length) {
    const auto all = std::make_shared<array_buffer>(repeated_for_each_slice(found.data, layout));
    repeated_ = all;
    return all->view();
  }
  throw error(fmt::format(
      "{} has shape {} and {} has shape {}, but --op dot needs the same shape{}", quote(first.name),
      shape_text(first.shape), quote(second.name), shape_text(second.shape),
      input.axis               ? fmt::format(", or a vector of {} for every slice", layout.length)
      : first.shape.size() > 1 ? ", or --axis and a vector as long as that axis"
                               : ""));
}

void partner::add_notes(report& into) const {
  for (const std::string& text : notes_) into.note("--with: " + text);
  for (const input_report& input : into.inputs) {
    if (input.with && input.with->rounded != 0) {
      into.note(fmt::format("--with {}: converting to {} changed {} of {} values",
                            quote(input.with->name), name_of(input.with->type), input.with->rounded,
                            input.with->count));
    }
    const std::uint64_t length = input.axis ? input.info.shape[*input.axis] : input.info.count;
    if (input.stat.is_spread() && length != 0 && length <= input.stat.ddof) {
      into.note(fmt::format("{}: with --ddof {}, the {} of {} is nan", quote(input.info.name),
                            input.stat.ddof, input.op_title(), counted(length, "value")));
    }
  }
}

}  // namespace sumscope::study
