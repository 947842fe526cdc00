// Which orders print some outputs of a prefix, window or keyed operation.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "strategy/job.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"
#include "study/outputs/totals.hpp"

namespace sumscope::study {
namespace {

// A model takes some 10 ns for a value.
constexpr std::uint64_t work_for_output_orders = 500'000'000;

std::uint64_t key_named(std::string_view name, const io::row_keys& keys) {
  for (std::uint64_t key = 0; key < keys.count(); ++key) {
    std::string cells;
    for (const io::key_column& c : keys.columns) cells += c.cells[key].value_or("") + ',';
    cells.pop_back();
    if (cells == name || key_text(keys, key) == name) return key;
  }
  throw error(fmt::format("there is no key {}{}", quote(name),
                          keys.count() == 0 ? "" : "; the first is " + quote(key_text(keys, 0))));
}

// A number in C order, which counts from the end if it is negative. Or a key, and after a colon the
// number of the slice if there are several.
std::uint64_t output_named(std::string_view name, const input_report& input, const slices& x,
                           bool by_number) {
  const slices outputs = input.op.outputs_of(x);
  const std::uint64_t count = input.op.output_count(x);
  if (input.op.has_keys() && !by_number) {
    if (x.count() == 1) return key_named(name, *input.info.keys);
    const std::size_t colon = name.rfind(':');
    const std::optional<std::uint64_t> slice =
        colon == npos ? std::nullopt : parse_count(name.substr(colon + 1));
    if (!slice || *slice >= x.count()) {
      throw error(fmt::format("each key has {}: name one as KEY:N, with N from 0, and not as {}",
                              counted(x.count(), "output"), quote(name)));
    }
    return outputs.start(*slice) + key_named(name.substr(0, colon), *input.info.keys) * x.inner;
  }
  // As reports name it.
  if (const std::size_t colon = name.find(':'); colon != npos && x.count() == 1) {
    const std::uint64_t end =
        parse_count(name.substr(colon + 1, name.find(']') - colon - 1)).value_or(0);
    const std::uint64_t output = end - std::max<std::uint64_t>(input.op.window(), 1);
    const std::string label = name.starts_with('[') ? std::string(name) : fmt::format("[{}]", name);
    if (output < count && slice_text(output, input) == label) return output;
  }
  const bool from_end = name.starts_with('-');
  const std::uint64_t number = parse_count(name.substr(from_end ? 1 : 0)).value_or(count + 1);
  const std::uint64_t output = from_end ? count - number : number;
  if (output < count) return output;
  throw error(fmt::format("{} has {}, numbered from 0 or back from -1, so none is {}",
                          quote(input.info.name), counted(count, "output"), quote(name)));
}

struct output_candidate {
  plan what;
  bool own_types;
  std::vector<double> values = {};  // for each reading
};

// Each condition that it depends on and the user left free, at its usual settings.
std::vector<conditions> settings_for(const plan& p, const conditions& given, std::uint64_t length) {
  std::vector<conditions> all = {given};
  const auto vary = [&](condition c, const std::vector<std::uint64_t>& settings) {
    if (given.has(c)) return;
    std::vector<conditions> finer;
    for (const conditions& at : all) {
      for (const std::uint64_t setting : settings) finer.push_back(conditions(at).set(c, setting));
    }
    all = std::move(finer);
  };
  const condition_set depends = p.depends_on();
  if (depends.contains(condition::threads)) vary(condition::threads, {4, 2, 8, 16, 3, 6, 12, 32});
  if (depends.contains(condition::sms) && !p.races()) vary(condition::sms, distinct_sms(p, length));
  return all;
}

std::vector<output_candidate> output_candidates(const question& asked, const operands& of) {
  const slices& x = of.layout;
  const dtype storage = x.all.type;
  std::vector<strategy> strategies = asked.strategies;
  for (const strategy& how : asked.strategies.empty() ? strategy::all() : std::vector<strategy>()) {
    if (can_compute(how, asked.chosen.op) && !how.info().is_oracle()) strategies.push_back(how);
  }
  std::vector<output_candidate> all;
  for (const strategy& how : strategies) {
    choices chosen = asked.chosen;
    chosen.where = backend::model;
    const plan own = make_plan(how, storage, chosen);
    for (const conditions& at :
         settings_for(placed(own, {x.outer, x.inner}), asked.chosen.at, x.length)) {
      chosen.at = at;
      all.push_back(
          {placed(formed(make_plan(how, storage, chosen), of.x.info), {x.outer, x.inner}), true});
    }
    if (chosen.accumulate || chosen.round_to || !has_cpu_kernel(how, chosen.op)) continue;
    for (const dtype accumulator : {storage, dtype::f32, dtype::f64}) {
      for (const dtype result : {storage, accumulator}) {
        plan p = own;
        p.types = {accumulator, result, own.types.end};
        const auto is_same = [&](const output_candidate& c) {
          return c.what.how == how && c.what.types.round_to == result &&
                 (p.never_rounds() || c.what.types.accumulate == accumulator);
        };
        if (std::ranges::none_of(all, is_same)) all.push_back({p, false});
      }
    }
  }
  std::ranges::stable_sort(all, {}, [](const output_candidate& c) {
    return std::tuple(c.what.races(), c.what.how.info().library == nullptr, !c.own_types,
                      c.what.depends_on().contains(condition::threads));
  });
  return all;
}

class output_search {
 public:
  output_search(io::array data, const explain_question& what, operand_reader& reader)
      : what_(what),
        claims_(read_claims(what.values)),
        input_(start_lone_report(data.info, what.asked)),
        of_(reader.prepare(std::move(data), input_)),
        totals_(of_, input_.op) {}

  explain_report run(progress& monitor) {
    read_outputs();
    try_candidates(monitor);
    for (std::size_t k = 0; k < claims_.size(); ++k) judge(k);
    // Two values of one output come from two runs.
    std::set<std::uint64_t> outputs;
    for (const value_reading& r : readings_) outputs.insert(r.output);
    const std::size_t together = outputs.size() == readings_.size() ? readings_.size() : 1;
    for (std::size_t k = 0; k < readings_.size(); k += together)
      done_.explanations.push_back(explanation_of(k, together));
    done_.data.inputs.push_back(std::move(input_));
    return std::move(done_);
  }

 private:
  void read_outputs() {
    const std::uint64_t count = input_.op.output_count(of_.layout);
    if (!claims_.front().name && claims_.size() != count) {
      throw error(fmt::format("{} has {}, not {}: say which a value is, as in {}",
                              quote(input_.info.name), counted(count, "output"), claims_.size(),
                              option_text("value", input_.op.has_keys() ? "KEY=V" : "17=V")));
    }
    for (std::size_t k = 0; k < claims_.size(); ++k) {
      value_reading& r = readings_.emplace_back();
      r.printed = claims_[k].printed.text();
      r.output =
          claims_[k].name ? output_named(*claims_[k].name, input_, of_.layout, what_.by_number) : k;
      r.truth = totals_.at(r.output).truth(input_.op);
    }
  }

  void try_candidates(progress& monitor) {
    const slices& x = of_.layout;
    candidates_ = output_candidates(what_.asked, of_);
    const std::uint64_t most =
        std::max<std::uint64_t>(work_for_output_orders / (x.all.count + 1), 12);
    if (!what_.exhaustive && candidates_.size() > most) {
      done_.data.note(fmt::format(
          "with so many values, only the {} most usual of {} orders were tried; {} tries them all",
          most, candidates_.size(), option_text("exhaustive")));
      candidates_.erase(candidates_.begin() + static_cast<std::ptrdiff_t>(most), candidates_.end());
    }
    run_in_batches(
        candidates_.size(), 8 * x.all.count, printable(input_.info.name), monitor,
        [&](std::size_t i) {
          output_candidate& c = candidates_[i];
          std::optional<job> work;
          const std::span<const double> outputs =
              c.what.never_rounds() ? std::span<const double>() : work.emplace(c.what, x).run();
          for (const value_reading& r : readings_) {
            c.values.push_back(work ? outputs[r.output] : r.truth.round_to(c.what.types.round_to));
          }
        });
  }

  bool prints(const output_candidate& c, std::size_t k) const {
    return claims_[k].printed.matches(c.values[k], c.what.types.round_to);
  }

  void judge(std::size_t k) {
    value_reading& r = readings_[k];
    const printed_number& printed = claims_[k].printed;
    const dtype usual = input_.accumulator;
    const double truth = nearest(r.truth);
    r.error = deviation_of(printed.number().round_to(dtype::f64), r.truth, usual);
    r.orders.trials = candidates_.size();
    r.alone = explain_verdict::too_far;
    for (const output_candidate& c : candidates_) {
      if (prints(c, k)) {
        ++r.orders.hits;
        r.alone = std::min(r.alone, c.what.how.info().library != nullptr ? explain_verdict::library
                                                                         : explain_verdict::order);
      }
      // The root of a variance that came out below zero is no nearer than zero is.
      const bool no_root = std::isnan(c.values[k]) && input_.op.as_statistic() == statistic::std;
      const double gap = std::abs((no_root ? 0 : c.values[k]) - truth);
      const bool is_usual = c.own_types || holds(c.what.types.accumulate, usual);
      if (is_usual && std::isfinite(gap)) r.usual_error = std::max(r.usual_error, gap);
    }
    // A running window's error is a random walk, which the few orders may all have near zero here.
    const std::uint64_t row = r.output / of_.layout.inner % input_.op.outputs_of(of_.layout).length;
    const double steps = input_.op.window() == 0 ? 1 : std::sqrt(row + input_.op.window());
    const auto is_near = [&](double value) {
      const double ulp = value == 0 || !std::isfinite(value)
                             ? 0
                             : std::ldexp(1, spacing_exponent(std::ilogb(value), usual));
      return printed.distance(value) <= error_margin * std::max(r.usual_error, steps * ulp);
    };
    if (is_near(truth)) r.alone = std::min(r.alone, explain_verdict::rounding_size);
    const auto shares_half_its_bits = [&](double value) {
      return printed.distance(value) <=
             std::abs(value) * std::sqrt(std::ldexp(1, spacing_exponent(0, usual)));
    };
    r.is_far = !shares_half_its_bits(truth);
    // pandas and Polars number a window by its last term.
    const std::uint64_t back = (input_.op.window() - 1) * of_.layout.inner;
    if (r.is_far && input_.op.window() > 1 && of_.layout.outer == 1 && r.output >= back) {
      const double earlier = nearest(totals_.at(r.output - back).truth(input_.op));
      r.fits_window_ending_there = shares_half_its_bits(earlier) ||
                                   (r.alone == explain_verdict::too_far && is_near(earlier));
    }
  }

  explanation explanation_of(std::size_t first, std::size_t count) const {
    explanation found;
    for (std::size_t k = first; k < first + count; ++k) found.readings.push_back(readings_[k]);
    found.found = explain_verdict::rounding_size;
    for (const value_reading& r : found.readings) found.found = std::max(found.found, r.alone);
    found.orders.trials = candidates_.size();
    for (const output_candidate& c : candidates_) {
      bool all = true;
      for (std::size_t k = first; k < first + count; ++k) all = all && prints(c, k);
      if (!all) continue;
      ++found.orders.hits;
      const auto is_alike = [&](const plan& p) {
        return p.how == c.what.how && p.types.accumulate == c.what.types.accumulate &&
               p.types.round_to == c.what.types.round_to;
      };
      auto match = std::ranges::find_if(
          found.matches, [&](const order_match& m) { return is_alike(m.plans.front()); });
      if (match == found.matches.end()) {
        match = found.matches.emplace(match);
        match->family = library_title(c.what);
        match->doubt = doubt_about(c.what, of_.layout.length);
        match->settings_tried =
            std::ranges::count_if(candidates_, is_alike, &output_candidate::what);
        match->own_types = c.own_types;
        match->settled = what_.asked.chosen.at.given();
        for (const condition ignored : c.what.how.info().outputs->ignores.members())
          match->settled.insert(ignored);
      }
      match->plans.push_back(c.what);
    }
    for (order_match& m : found.matches) {
      m.library = library_title(m.plans, of_.layout.length);
      if (m.library == m.family && m.plans.front().how.info().library != nullptr)
        m.settled.insert(condition::sms);
    }
    if (found.matches.empty()) return found;
    found.found =
        found.matches.front().library.empty() ? explain_verdict::order : explain_verdict::library;
    return found;
  }

  const explain_question& what_;
  std::vector<claim> claims_;
  input_report input_;
  operands of_;
  output_totals totals_;
  std::vector<output_candidate> candidates_;
  std::vector<value_reading> readings_;
  explain_report done_;
};

}  // namespace

explain_report explain_outputs(const array_feed& feed, const explain_question& what,
                               operand_reader& reader, progress& monitor) {
  std::optional<io::array> only;
  std::vector<std::string> names;
  feed([&](io::array data) {
    names.push_back(quote(data.info.name));
    only = std::move(data);
  });
  if (!only) throw error("there is no input to explain");
  if (names.size() != 1) {
    throw error(fmt::format("for {} the values are those of one array: {} one of {}",
                            title_of(what.asked.chosen.op.scope()), option_text("select"),
                            some_of(names, 6)));
  }
  return output_search(std::move(*only), what, reader).run(monitor);
}

}  // namespace sumscope::study
