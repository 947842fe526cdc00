#include "study/outputs/locate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "strategy/job.hpp"

namespace sumscope::study {
namespace {

// Fewer terms than this are lost in a row by chance.
constexpr std::uint64_t min_stall = 16;
// The square of such a term has 10 bits more than the usual ones.
constexpr double outlier_factor = 32;
// An outlier is blamed only if the errors fall this far without it.
constexpr double min_outlier_effect = 10;
constexpr std::uint64_t race_runs = 8;
constexpr std::size_t keys_listed = 5;

double median_of(std::vector<double>& all) {
  const auto middle = all.begin() + (std::ssize(all) - 1) / 2;
  std::nth_element(all.begin(), middle, all.end());
  return *middle;
}

class error_locator {
 public:
  error_locator(const input_report& input, const tested_array& tested)
      : input_(input),
        tested_(tested),
        x_(tested.data()),
        outputs_(input.op.outputs_of(x_)),
        worst_(*input.worst()),
        type_(worst_.what.types.round_to),
        slice_(input.worst_slice / x_.inner / outputs_.length * x_.inner +
               input.worst_slice % x_.inner),
        terms_(strided::of(x_, slice_)) {}

  error_places run(progress& monitor) {
    found_.result = &worst_ - input_.results.data();
    for (std::uint64_t i = 0; i < x_.all.count; ++i)
      found_.non_finite_terms += !std::isfinite(x_.all[i]);
    for (std::uint64_t i = 0; i < worst_.values.size(); ++i) {
      if (is_right(i)) continue;
      ++found_.wrong;
      const double value = worst_.values[i];
      found_.impossible += input_.op.is_centred() && value < 0;
    }
    if (input_.op.has_keys()) {
      terms_of_key_.resize(x_.key_count);
      for (const std::int64_t key : x_.keys) ++terms_of_key_[key];
      find_worst_keys();
      try_race(monitor);
    } else if (found_.wrong != 0) {
      measure_stretches();
      input_.op.window() != 0 ? try_without_outliers() : find_stall();
    }
    return std::move(found_);
  }

 private:
  bool is_right(std::uint64_t output) const {
    return worst_.long_integers ||
           same_number(worst_.values[output], tested_.nearest(output, type_));
  }
  std::uint64_t output_at(std::uint64_t position) const {
    return outputs_.start(slice_) + position * x_.inner;
  }
  std::uint64_t terms_of(std::uint64_t output) const {
    return terms_of_key_[output / x_.inner % x_.key_count];
  }

  // Each is ten times as long as the one before.
  void measure_stretches() {
    for (std::uint64_t first = 0, last = 10; first < outputs_.length; first = last, last *= 10) {
      output_stretch& s = found_.stretches.emplace_back(
          output_stretch{first, std::min(last, outputs_.length) - first});
      for (std::uint64_t i = first; i < first + s.count; ++i) {
        const std::uint64_t output = output_at(i);
        s.largest_error =
            std::max(s.largest_error, tested_.gap(output, worst_.values[output], type_));
        if (is_right(output)) {
          ++s.correctly_rounded;
        } else if (!found_.first_wrong) {
          found_.first_wrong = i;
        }
      }
    }
  }

  void find_stall() {
    prefix_stall run;
    for (std::uint64_t i = 1; i < outputs_.length; ++i) {
      const double value = worst_.values[output_at(i)];
      if (value != worst_.values[output_at(i - 1)] || !std::isfinite(value)) {
        run.terms = 0;
      } else if (terms_[i] != 0) {
        if (run.terms++ == 0) run = {i, 1, value};
        // A right result stands still too, while the terms are too small for its type.
        if (run.terms < min_stall || !tested_.rank(output_at(i), value, type_).exceeds(1)) continue;
        run.truth_after = tested_.nearest(output_at(i), type_);
        if (!found_.stall || run.terms > found_.stall->terms) found_.stall = run;
      }
    }
  }

  void try_without_outliers() {
    std::vector<double> sizes;
    for (std::uint64_t i = 0; i < x_.length; ++i) {
      if (std::isfinite(terms_[i]) && terms_[i] != 0) sizes.push_back(std::abs(terms_[i]));
    }
    const double limit = sizes.empty() ? 0 : outlier_factor * median_of(sizes);
    const auto is_outlier = [&](double term) {
      return !std::isfinite(term) || std::abs(term) > limit;
    };
    array_buffer calm(x_.all.type, x_.length);
    outlier_trace trace;
    for (std::uint64_t i = 0; i < x_.length; ++i) {
      if (is_outlier(terms_[i]) && trace.outliers++ == 0) trace = {i, terms_[i], 1};
      output_array{calm.data(), x_.all.type}.set(i, is_outlier(terms_[i]) ? 0 : terms_[i]);
    }
    if (trace.outliers == 0) return;
    job again(worst_.what, slices::whole(calm.view()));
    const std::span<const double> calmer = again.run();
    const std::uint64_t window = input_.op.window();
    for (std::uint64_t i = trace.first, latest = i; i < x_.length; ++i) {
      if (is_outlier(terms_[i])) latest = i;
      if (i - latest < window) continue;
      const std::uint64_t position = i + 1 - window;
      const std::uint64_t output = output_at(position);
      ++trace.later_outputs;
      trace.largest_error =
          std::max(trace.largest_error, tested_.gap(output, worst_.values[output], type_));
      trace.error_without =
          std::max(trace.error_without, tested_.gap(output, calmer[position], type_));
    }
    if (trace.largest_error > min_outlier_effect * trace.error_without) found_.outlier = trace;
  }

  void find_worst_keys() {
    std::vector<std::pair<severity, std::uint64_t>> ranked;
    for (std::uint64_t i = 0; i < worst_.values.size(); ++i) {
      if (!is_right(i)) ranked.emplace_back(tested_.rank(i, worst_.values[i], type_), i);
    }
    const auto end =
        ranked.begin() + static_cast<std::ptrdiff_t>(std::min(ranked.size(), keys_listed));
    std::partial_sort(ranked.begin(), end, ranked.end(), [](const auto& a, const auto& b) {
      return a.first != b.first ? a.first > b.first : a.second < b.second;
    });
    for (const auto& [rank, i] : std::span(ranked.begin(), end)) {
      found_.worst_keys.push_back(
          {i, terms_of(i), deviation_of(worst_.values[i], tested_.truth(i), type_)});
    }
  }

  // The race with the most runners: that of a GPU, if there is one.
  void try_race(progress& monitor) {
    const auto runners = [](const result& r) {
      return !r.what.races() ? 0 : r.what.depends_on().contains(condition::threads) ? 1 : 2;
    };
    const auto racer = std::ranges::max_element(input_.results, {}, runners);
    if (runners(*racer) == 0) return;
    monitor.report("racing", -1);
    found_.racer = racer - input_.results.begin();
    found_.runs = race_runs;
    std::vector<std::uint64_t> runs(race_runs);
    std::iota(runs.begin(), runs.end(), 0);
    const std::vector<double> all = job(racer->what, x_).run_each(runs);
    const std::uint64_t count = tested_.count();
    // By the number of digits in the count of terms.
    std::map<std::size_t, std::pair<contention_row, std::vector<double>>> groups;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t terms = terms_of(i);
      auto& [row, ranges] = groups[std::to_string(terms).size()];
      double range = 0;
      for (std::uint64_t a = i; a < all.size(); a += count) {
        for (std::uint64_t b = i; b < a; b += count) {
          if (same_number(all[a], all[b])) continue;
          range =
              std::isnan(all[a] - all[b]) ? infinity : std::max(range, std::abs(all[a] - all[b]));
        }
      }
      row.min_terms = row.outputs++ == 0 ? terms : std::min(row.min_terms, terms);
      row.max_terms = std::max(row.max_terms, terms);
      row.moved += range != 0;
      row.largest_range = std::max(row.largest_range, ranges.emplace_back(range));
    }
    for (auto& [digits, group] : groups) {
      group.first.median_range = median_of(group.second);
      found_.contention.push_back(group.first);
    }
  }

  const input_report& input_;
  const tested_array& tested_;
  const slices& x_;
  slices outputs_;
  const result& worst_;
  dtype type_;
  std::uint64_t slice_;
  strided terms_;
  std::vector<std::uint64_t> terms_of_key_;
  error_places found_;
};

}  // namespace

error_places locate_errors(const input_report& input, const tested_array& tested,
                           progress& monitor) {
  return error_locator(input, tested).run(monitor);
}

}  // namespace sumscope::study
