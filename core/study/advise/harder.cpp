// Whether what holds for the user's data holds for data that is less kind.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/generator.hpp"
#include "strategy/job.hpp"
#include "study/advise/steps.hpp"
#include "study/effort.hpp"
#include "sum/pairs.hpp"

namespace sumscope::study {
namespace {

constexpr std::uint64_t thread_counts = 8;

struct recipe {
  std::string_view name;
  /// The first of these that the type and the length allow is used.
  std::vector<std::string_view> generators;
};

// A condition number of 1e15 leaves a double about one digit, and 1e40 defeats two
// doubles as well. Equal terms make every rounding error lean the same way.
std::vector<recipe> recipes(const operation& op) {
  // What hurts a variance is a mean far from zero.
  if (op.is_centred()) {
    return {{"shifted", {"normal,mean=1e4", "normal,mean=100"}},
            {"biased", {"constant,value=0.1"}}};
  }
  // Squares cannot cancel.
  if (op.takes_root()) return {{"biased", {"constant,value=0.1"}}, {"wide", {"wide"}}};
  return {{"cancelling", {"ill,cond=1e15", "ill,cond=1e12", "ill,cond=1e9", "ill,cond=1e6"}},
          {"extreme", {"ill,cond=1e40"}},
          {"biased", {"constant,value=0.1"}},
          {"wide", {"wide"}}};
}

std::optional<array_buffer> generate(const recipe& r, dtype type, std::uint64_t length,
                                     harder_input& made) {
  for (const std::string_view generator : r.generators) {
    made = {std::string(r.name), fmt::format("gen:{},n={}", generator, length), 0};
    try {
      return io::generate(made.generator, type);
    } catch (const error&) {
      continue;
    }
  }
  return std::nullopt;
}

// Of the finite terms, as powers of two.
struct magnitudes {
  double total = -std::numeric_limits<double>::infinity();
  double largest = total;
};

magnitudes magnitudes_of(const slices& x, values with = {}) {
  magnitudes most;
  for_each_pair(x, with, 0, x.count(), [&](std::uint64_t, values terms, values others) {
    const auto size_of_term = [&](std::uint64_t i) {
      return std::abs(others.count == 0 ? terms[i] : terms[i] * others[i]);
    };
    double largest = 0;
    for (std::uint64_t i = 0; i < terms.count; ++i) {
      if (std::isfinite(size_of_term(i))) largest = std::max(largest, size_of_term(i));
    }
    if (largest == 0) return;
    double shares = 0;
    for (std::uint64_t i = 0; i < terms.count; ++i) {
      if (std::isfinite(size_of_term(i))) shares += size_of_term(i) / largest;
    }
    most.total = std::max(most.total, std::log2(largest) + std::log2(shares));
    most.largest = std::max(most.largest, std::log2(largest));
  });
  return most;
}

// Brings Σ|x| near 2^total, as far as the type allows. Returns the power of two that it took.
int rescale(array_buffer& data, double total) {
  const values x = data.view();
  const magnitudes now = magnitudes_of(slices::whole(x));
  if (!std::isfinite(total) || !std::isfinite(now.total)) return 0;
  const double room = format_of(x.type).max_exponent() - std::ceil(now.largest);
  const int scale = static_cast<int>(std::min(std::round(total - now.total), room));
  with_type(x.type, [&]<class T>(T) {
    for (std::uint64_t i = 0; i < x.count; ++i)
      data.as<T>()[i] = convert<T>(std::ldexp(x[i], scale));
  });
  return scale;
}

std::uint64_t distinct_on_threads(const slices& x, const arithmetic& types, progress& monitor) {
  choices chosen{dtype::f64, types.round_to, types.end, {}, backend::model};
  std::vector<std::vector<double>> results;
  for (std::uint64_t threads = 1; threads <= thread_counts; ++threads) {
    monitor.report("trying an f64 accumulator", -1);
    chosen.at.set(condition::threads, threads);
    job work(make_plan(strategy::parse("threads-static"), x.all.type, chosen), x);
    const std::span<const double> found = work.run();
    results.emplace_back(found.begin(), found.end());
  }
  std::size_t most = 0;
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    std::array<std::uint64_t, thread_counts> bits{};
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = bits_of(results[i][slice]);
    std::ranges::sort(bits);
    most = std::max(most, bits.size() - std::ranges::unique(bits).size());
  }
  return most;
}

}  // namespace

void try_harder_inputs(advice& into, tested_array& tested, const inquiry& q) {
  const slices& x = tested.data();
  if (x.all.count == 0) return;
  const arithmetic& types = into.best()->what().types;
  const magnitudes own = q.wanted.absolute() ? magnitudes_of(x, tested.with()) : magnitudes{};
  const operation& op = q.asked.chosen.op;
  if (is_abridged(q.asked, x.length)) into.harder_length = abridged_harder_length;
  const std::uint64_t length = into.harder_length.value_or(x.length);
  // Against ones, the products are the hard terms themselves.
  const array_buffer ones =
      op.takes_two() ? io::generate(fmt::format("gen:constant,value=1,n={}", length), x.all.type)
                     : array_buffer();
  for (const recipe& r : recipes(op)) {
    harder_input made;
    q.monitor.report(fmt::format("trying {} data", r.name), -1);
    std::optional<array_buffer> data = generate(r, x.all.type, length, made);
    if (!data) continue;
    if (q.wanted.absolute()) made.scale = rescale(*data, own.total);
    const auto owner = std::make_shared<array_buffer>(std::move(*data));
    tested_array hard(
        {{{}, owner->view(), owner}, {{}, ones.view(), {}}, slices::whole(owner->view())}, op,
        q.asked.chosen.at[condition::offset]);
    for (candidate& c : into.candidates) {
      if (!c.qualifies) break;
      q.monitor.report(fmt::format("trying {} data", r.name), -1);
      trial_error& outcome = c.harder.emplace_back(try_unshuffled(c.what(), hard, q));
      // Where the result type itself cannot meet the budget, the strategy is not to blame.
      outcome.holds = outcome.holds || outcome.error.correctly_rounded;
    }
    if (r.name == "cancelling" && x.all.type != dtype::f64 && types.round_to != dtype::f64 &&
        !into.non_finite && !op.is_statistic() && !is_abridged(q.asked, x.all.count)) {
      into.doubles = {thread_counts, distinct_on_threads(x, types, q.monitor),
                      distinct_on_threads(hard.data(), types, q.monitor)};
    }
    into.harder.push_back(std::move(made));
  }
}

}  // namespace sumscope::study
