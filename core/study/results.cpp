#include "study/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "strategy/product_job.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

deviation rescaled(deviation error, const exact_number& truth, dtype own, dtype unit) {
  if (own == unit || !error.ulps) return error;
  constexpr double most = std::numeric_limits<double>::max();
  const double ratio = ulp_ratio(truth.finite->binary_exponent(), own, unit);
  error.ulps = std::clamp(*error.ulps * ratio, -most, most);
  error.rank.size = std::abs(*error.ulps);
  return error;
}

}  // namespace

double ulp_ratio(int binade, dtype own, dtype unit) {
  const int doublings = spacing_exponent(binade, own) - spacing_exponent(binade, unit);
  return std::ldexp(1.0, std::clamp(doublings, -1022, 1023));
}

deviation in_ulps_of(dtype unit, const result& r) {
  return rescaled(r.worst->error, r.worst->truth, r.what.types.round_to, unit);
}

io::request request_for(io::request wanted, const question& asked) {
  wanted.as_matrix = asked.axis || asked.chosen.op.is_matrix();
  wanted.by = asked.by;
  wanted.by_rows = !asked.chosen.op.per_slice();
  wanted.keep_gaps = asked.axis || asked.chosen.op.takes_two() || wanted.by_rows;
  wanted.only_sums = !asked.axis && asked.chosen.op == ending::sum;
  wanted.keep_remainders = true;
  return wanted;
}

void load_each(io::input& source, const std::function<void(io::array)>& use) {
  source.load_each([&](io::array data) {
    data.info.keys = source.keys();
    use(std::move(data));
  });
}

std::string result::text(std::uint64_t slice, double value) const {
  if (long_integers && !long_integers->empty()) {
    const auto found = std::ranges::lower_bound(*long_integers, slice, {},
                                                [](const auto& each) { return each.first; });
    if (found != long_integers->end() && found->first == slice) return found->second;
  }
  return shortest_text(value, what.types.round_to);
}

std::vector<const result*> input_report::comparable() const {
  std::vector<const result*> all;
  std::vector<const result*> alike;
  for (const result& r : results) {
    all.push_back(&r);
    if (r.what.types.accumulate == accumulator && !narrows(r.what)) alike.push_back(&r);
  }
  const auto is_library = [](const result* r) { return r->what.how.info().library != nullptr; };
  if (const auto plain = std::ranges::find_if_not(alike, is_library); plain != alike.end()) {
    const dtype usual = (*plain)->what.types.round_to;
    std::erase_if(
        alike, [&](const result* r) { return is_library(r) && r->what.types.round_to != usual; });
  }
  return alike.empty() ? all : alike;
}

const result* input_report::worst() const {
  const dtype unit = ulp_type();
  const result* found = nullptr;
  severity greatest;
  const auto weigh = [&](const result& r) {
    if (!r.worst) return;
    const severity rank =
        r.what.types.round_to == unit ? r.worst->error.rank : in_ulps_of(unit, r).rank;
    if (found != nullptr && rank <= greatest) return;
    found = &r;
    greatest = rank;
  };
  if (!named) {
    for (const result* r : comparable()) weigh(*r);
  }
  // Results that have no error single out no slice.
  if (greatest == severity{}) {
    for (const result& r : results) weigh(r);
  }
  return found;
}

dtype input_report::ulp_type() const {
  const auto type_of = [](const result& r) { return r.what.types.round_to; };
  const bool alike =
      std::ranges::adjacent_find(results, std::not_equal_to{}, type_of) == results.end();
  return alike && !results.empty() ? type_of(results[0]) : default_accumulator(info.type);
}

deviation input_report::error_of(const result& r) const {
  if (r.worst->slice == worst_slice || r.long_integers) return in_ulps_of(ulp_type(), r);
  const dtype own = r.what.types.round_to;
  return rescaled(deviation_of(r.values[worst_slice], *truth, own), *truth, own, ulp_type());
}

std::optional<double> input_report::in_ulps(std::optional<double> size) const {
  if (!size || !truth || !truth->finite || truth->is_zero()) return std::nullopt;
  const double ulps =
      std::ldexp(*size, -spacing_exponent(truth->finite->binary_exponent(), ulp_type()));
  return std::isfinite(ulps) ? std::optional(ulps) : std::nullopt;
}

bool input_report::is_whole() const {
  return info.whole && op.keeps_integers() && (!with || with->whole);
}

int input_report::truth_digits() const {
  // Enough for 2^64 products of 64-bit integers. Only text has longer ones.
  if (is_whole()) return info.source_type == "text" && info.remainder ? 640 : 60;
  const bool wide = info.type == dtype::f64 || std::ranges::any_of(results, [](const result& r) {
                      return r.what.types.round_to == dtype::f64;
                    });
  return wide ? 34 : 17;
}

void data_report::note(std::string text) {
  if (std::ranges::find(notes, text) == notes.end()) notes.push_back(std::move(text));
}

void data_report::note_doubt(const plan& p, std::uint64_t length) {
  if (const std::optional<std::string> doubt = library_doubt(p, length)) {
    note("the model of " + p.how.text() + " is unconfirmed here: " + *doubt);
  }
}

void data_report::note_inputs() {
  std::vector<const io::description*> skipping;
  std::uint64_t skipped = 0;
  for (const input_report& input : inputs) {
    const io::description& info = input.info;
    if (input.with && info.skipped + input.with->skipped != 0) {
      note(fmt::format("{} and {}: left out the pairs in which either value is missing",
                       quote(info.name), quote(input.with->name)));
    } else if (info.skipped != 0 && info.source_type != "text") {
      skipping.push_back(&info);
      skipped += info.skipped;
    }
    // `sum` gives its exact results nothing but their values, and those need no caveat.
    const bool only_exact = !input.truth && std::ranges::all_of(input.results, [](const result& r) {
      return r.what.never_rounds();
    });
    if (only_exact) continue;
    const auto is_long_library_sum = [](const result& r) {
      return r.what.how.info().library != nullptr &&
             std::ranges::any_of(r.values, [](double value) { return std::abs(value) >= 0x1p53; });
    };
    if (input.is_whole() && !info.remainder && info.source_type != "text" &&
        std::ranges::any_of(input.results, is_long_library_sum)) {
      note(quote(info.name) + ": a library's model adds a copy in f64, and not the integers");
    }
    // A full diagnosis begins by saying it of the first.
    bool said = input.diagnosed && input.diagnosed->full;
    for (const io::description* each : {&info, input.with ? &*input.with : nullptr}) {
      if (each == nullptr || !each->remainder || std::exchange(said, false)) continue;
      note(
          fmt::format("{}: f64 cannot hold {} of its values. The true {} and exact take them as "
                      "stored; all else, a library's model too, is about a copy rounded to f64",
                      quote(each->name), each->rounded, input.op.title()));
    }
  }
  if (skipping.empty()) return;
  note(fmt::format("skipped {} in {}{}", counted(skipped, "missing value"),
                   quote(skipping[0]->name),
                   skipping.size() > 1 ? fmt::format(" and {} more", skipping.size() - 1) : ""));
}

std::pair<bool, severity> input_report::urgency() const {
  const result* found = worst();
  return {diagnosed && diagnosed->non_finite,
          found != nullptr ? in_ulps_of(ulp_type(), *found).rank : severity{}};
}

std::vector<const input_report*> data_report::worst_first() const {
  std::vector<const input_report*> order;
  order.reserve(inputs.size());
  for (const input_report& input : inputs) order.push_back(&input);
  std::ranges::sort(order, [](const input_report* a, const input_report* b) {
    return std::pair(a->urgency(), b) > std::pair(b->urgency(), a);
  });
  return order;
}

}  // namespace sumscope::study
