#include "report/captions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "strategy/library.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

std::string product_caption(const input_report& input) {
  const auto factor = [](const io::description& info, bool transposed) {
    return fmt::format("{} ({}{})", printable(info.name), shape_text(info.shape),
                       transposed ? ", transposed" : "");
  };
  const product_entries& entries = *input.entries;
  return fmt::format("{} times {}{}: {}{} of {} each", factor(input.info, input.transposed[0]),
                     factor(*input.with, input.transposed[1]),
                     input.bias ? ", plus " + printable(*input.bias) : "",
                     entries.studied ? fmt::format("{} of ", entries.count()) : "",
                     counted(entries.total(), "dot product"),
                     counted(entries.length, fmt::format("{} term", name_of(input.info.type))));
}

}  // namespace

std::vector<std::string> key_names(const input_report& input) {
  std::vector<std::string> names;
  for (const io::key_column& c : input.info.keys->columns) names.push_back(printable(c.name));
  return names;
}

std::string input_caption(const input_report& input) {
  const io::description& info = input.info;
  if (input.entries) return product_caption(input);
  std::string text =
      fmt::format("{}: {}", printable(info.name),
                  counted(input.present(), fmt::format("{} value", name_of(info.type))));
  if (info.source_type != name_of(info.type)) text += " from " + info.source_type;
  if (info.shape.size() > 1) text += ", shape " + shape_text(info.shape);
  if (info.skipped != 0) text += fmt::format(", {} missing", info.skipped);
  if (input.has_arrays()) text += ", " + counted(output_count(input), input.op.title());
  if (input.op.window() != 0) text += fmt::format(" of windows of {}", input.op.window());
  if (input.op.has_keys()) text += " by " + join_words(key_names(input), "and");
  if (input.axis) text += fmt::format(" along axis {}", *input.axis);
  if (input.op.is_centred()) text += fmt::format(", ddof {}", input.op.ddof());
  if (input.with) text += ", with " + printable(input.with->name);
  if (input.op.has_bias()) text += "; the first term is the bias";
  return text;
}

std::string guarantee_text(const plan& p) {
  const condition_set depends = p.depends_on();
  if (depends.empty() && !p.op.is_ordered()) return "anywhere, any order";
  if (depends.contains(condition::run)) return "no: a race";
  std::vector<std::string> needs;
  for (const condition c : depends.members()) {
    if (c == condition::shuffle) continue;
    needs.push_back(fmt::format("{}={}", name_of(c), p.at[c]));
  }
  const library_info* library = p.how.info().library;
  if (library != nullptr && (library->launch != nullptr || !p.place.alone())) {
    return needs.empty() ? "in this shape"
                         : fmt::format("in this shape, at {}", fmt::join(needs, " "));
  }
  return needs.empty() ? "anywhere" : fmt::format("at {}", fmt::join(needs, " "));
}

std::string truth_caption(const input_report& input) {
  const std::string_view op = input.op.title();
  // An input that nothing qualifies for has slices, but no results.
  if (output_count(input) < 2) return std::string(op);
  return fmt::format("{} of the worst {}, {}", op, output_noun(input),
                     slice_text(input.worst_slice, input));
}

document truth_line(const input_report& input) {
  if (!input.truth) return {};
  return document().text(
      fmt::format("true {}: {}", truth_caption(input), input.truth->text(input.truth_digits())));
}

document input_heading(const input_report& input) {
  return document().text(input_caption(input)).add(truth_line(input));
}

std::string diagnosis_caption(const input_report& input) {
  return is_sliced(input) ? "Diagnosis of " + slice_text(input.worst_slice, input) : "Diagnosis";
}

std::string error_cell(const deviation& error) {
  return error_cell(error.absolute, error.ulps, error.correctly_rounded);
}

std::string error_cell(const exact_number& absolute, std::optional<double> ulps,
                       bool correctly_rounded) {
  if (absolute.is_zero() && ulps.value_or(0) == 0) return "0";
  if (!absolute.finite) return correctly_rounded ? "overflow" : absolute.text(1);
  if (!ulps) return figure(absolute) + " abs";
  return std::abs(*ulps) < 0.01 ? "<0.01" : figure(*ulps);
}

slice_cells::slice_cells(const input_report& input, const result& r) {
  const deviation found = input.error_of(r);
  const bool in_ulps = !unit(input).empty();
  error = in_ulps || !found.absolute.finite ? error_cell(found) : figure(found.absolute);
  std::optional<double> limit;
  if (!input.compared.empty()) limit = input.compared[&r - input.results.data()].bound;
  if (in_ulps) limit = input.in_ulps(limit);
  bound = limit ? bound_figure(*limit) : "-";
}

std::string_view slice_cells::unit(const input_report& input) {
  return input.in_ulps(0) ? " ulps" : "";
}

std::string slice_cells::note(const input_report& input) {
  if (unit(input).empty()) {
    return input.truth->is_zero()
               ? "Errors and bounds are absolute: a true result of 0 has no ulps."
               : "";
  }
  const dtype type = input.ulp_type();
  const int binade = input.truth->finite->binary_exponent();
  std::string text = fmt::format("One ulp is {}, the spacing of {} at the true {}.",
                                 figure({rational::of_integer(1, spacing_exponent(binade, type))}),
                                 name_of(type), input.op.title());
  for (const dtype other : {dtype::f16, dtype::bf16, dtype::f64}) {
    const auto has_it = [&](const result& r) { return r.what.types.round_to == other; };
    if (other == type || std::ranges::none_of(input.results, has_it)) continue;
    text += fmt::format(" That of {} is {} of these.", name_of(other),
                        figure(ulp_ratio(binade, other, type)));
  }
  return text;
}

overall_cells::overall_cells(const overall_error& all, std::uint64_t slices)
    : texts{all.relative_l2 ? figure(*all.relative_l2) : "-", figure(all.largest),
            all.worst.kind == severity::grade::missed_zero                  ? "missed 0"
            : all.worst.kind == severity::grade::ulps && all.largest.finite ? figure(all.worst.size)
                                                                            : "inf",
            share_cell(static_cast<double>(all.correctly_rounded) / static_cast<double>(slices))} {}

std::string overall_cells::note(const input_report& input) {
  return fmt::format(
      "Rel. L2 is the 2-norm of the errors over that of the true results. Ulps are those of {}. "
      "Correct is the share that is correctly rounded to the row's own type.{}",
      name_of(input.ulp_type()),
      (input.located ? input.located->non_finite_terms != 0
                     : input.diagnosed && input.diagnosed->non_finite)
          ? fmt::format(
                " {} whose true result is not finite counts in that share, but not in rel. L2.",
                input.located   ? "An output"
                : input.entries ? "An entry"
                                : "A slice")
          : "");
}

std::string share_cell(double share) {
  if (share == 0 || share == 1) return share == 0 ? "none" : "all";
  if (share < 0.0001 || share > 0.999) return share < 0.5 ? "<0.01%" : ">99.9%";
  return share > 0.99 ? fmt::format("{:.1f}%", 100 * share) : figure(100 * share) + '%';
}

marked_number mark_wrong_digits(std::string text, double error) {
  if (error == 0) return {std::move(text)};
  std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t leading = text.find_first_of("123456789");
  if (!std::isfinite(error) || leading >= end) {
    const std::size_t length = text.size();
    return {std::move(text), 0, length};
  }
  const int exponent = end < text.size() ? std::stoi(text.substr(end + 1)) : 0;
  const std::size_t point = std::min(text.find('.'), end);
  // The highest wrong place, as a power of ten of the part before the exponent.
  const long double doubled = 2 * std::abs(static_cast<long double>(error));
  const int place = static_cast<int>(std::ceil(std::log10(doubled))) - 1 - exponent;
  if (place >= 0) {
    const std::size_t from_point = static_cast<std::size_t>(place) + 1;
    return {std::move(text), std::max(point - std::min(from_point, point), leading), end};
  }
  const std::size_t first = point + static_cast<std::size_t>(-place);
  if (first >= end) {
    const std::string zeros =
        point == end ? '.' + std::string(first - end, '0') : std::string(first + 1 - end, '0');
    text.insert(end, zeros);
    end += zeros.size();
  }
  return {std::move(text), std::max(first, leading), end};
}

}  // namespace sumscope::report
