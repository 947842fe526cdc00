#include "drift/drift.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "drift/network.hpp"
#include "sum/environment.hpp"
#include "sum/exact_products.hpp"
#include "sum/threads.hpp"

namespace sumscope::drift {
namespace {

void check_range(std::string_view name, std::uint64_t value, std::uint64_t most) {
  if (value >= 1 && value <= most) return;
  throw error(fmt::format("{} must be from 1 to {}, not {}", name, most, value));
}

void check(const drift_question& asked) {
  check_range(option_text("steps"), asked.steps, 1'000'000);
  check_range(option_text("batch"), asked.batch, 4096);
  check_range(option_text("hidden"), asked.hidden, 4096);
  if (std::isnan(asked.learning_rate) || asked.learning_rate <= 0 || asked.learning_rate > 1e6) {
    throw error(option_text("learning-rate") + " must be above 0, and at most 1e6");
  }
  if (asked.path.empty() && !(asked.images.empty() && asked.labels.empty())) {
    throw error(fmt::format("{} and {} name arrays in the file that {} gives",
                            option_text("images"), option_text("labels"), option_text("data")));
  }
}

plan plan_at(const drift_question& asked, const conditions& at) {
  choices chosen{asked.accumulate, dtype::f32, ending::sum, at, backend::model};
  const plan simulated = make_plan(asked.how, dtype::f32, chosen);
  // Sums this short seldom race for real, and a simulated race can be repeated.
  const bool races = asked.how.info().depends_on.contains(condition::run);
  chosen.where = asked.where.value_or(races || obstacle(simulated, backend::cpu) ? backend::model
                                                                                 : backend::cpu);
  return make_plan(asked.how, dtype::f32, chosen);
}

struct two_settings {
  condition varied;
  std::uint64_t first;
  std::uint64_t second;
};

}  // namespace

std::vector<plan> plans_for(const drift_question& asked) {
  const strategy_info& info = asked.how.info();
  // Blocks of 8 spread these short sums over several blocks, as long ones are in blocks of 256.
  const two_settings usual[] = {{condition::simd, 128, 0},  {condition::offset, 0, 3},
                                {condition::threads, 4, 3}, {condition::ranks, 8, 4},
                                {condition::grid, 528, 3},  {condition::block, 8, 16},
                                {condition::run, 0, 1}};
  conditions first = asked.at;
  conditions changes = asked.against;
  const bool races = info.depends_on.contains(condition::run);
  for (auto [c, one, other] : usual) {
    const bool on_gpu = c == condition::grid || c == condition::block;
    const bool obeyed = info.obeys.contains(c) && c != condition::offset &&
                        asked.where != backend::model && on_gpu == (asked.where == backend::cuda);
    if (!info.depends_on.contains(c) && !obeyed) continue;
    if (obeyed && c == condition::block) std::tie(one, other) = std::pair(256, 64);
    if (!asked.at.has(c)) first.set(c, one);
    if (!asked.against.given().empty()) continue;
    if (c == condition::run) changes.set(condition::run, first[condition::run] + 1);
    if (!races && !asked.at.has(c)) changes.set(c, other);
  }
  conditions second = first;
  for (const condition c : changes.given().members()) second.set(c, changes[c]);
  return {plan_at(asked, first), plan_at(asked, second)};
}

namespace {

// Exact sums, so that the figure is the same on any machine.
double relative_distance(std::span<const float> from, std::span<const float> to) {
  std::vector<double> gaps(from.size());
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = double{to[i]} - double{from[i]};
  const values gap = values::of(std::span<const double>(gaps));
  const values all = values::of(from);
  return std::sqrt(exact_dot_product(gap, gap, dtype::f64) /
                   exact_dot_product(all, all, dtype::f64));
}

// The sign and the payload of a NaN are the machine's own.
bool same_bits(float a, float b) { return bits_of(a) == bits_of(b) || (a != a && b != b); }

class experiment {
 public:
  experiment(const drift_question& asked, progress& monitor)
      : plans_(plans_for(asked)),
        data_(asked.path.empty() ? generate_digits() : read_images(asked, monitor)),
        runs_{network(data_, asked, plans_[0], asked.seed),
              network(data_, asked, plans_[1], asked.seed),
              network(data_, asked, plans_[0], asked.seed + 1)},
        monitor_(monitor) {
    done_.asked = asked;
    done_.plans = plans_;
    done_.data_name = data_.name;
    done_.training_count = data_.training.count();
    done_.held_out_count = data_.held_out.count();
    done_.image_rows = data_.rows;
    done_.image_columns = data_.columns;
    done_.classes = data_.labels.size();
    done_.weight_count = runs_[0].weights().size();
    done_.notes = data_.notes;
    if (asked.how.info().library != nullptr) {
      done_.notes.push_back(asked.how.text() +
                            " models that library's sum, and not its matrix product");
    }
  }

  drift_report run(const drift_listener& listener) {
    const std::uint64_t steps = done_.asked.steps;
    for (std::uint64_t step = 1; step <= steps; ++step) {
      monitor_.report("training", static_cast<double>(step - 1) / static_cast<double>(steps));
      take_step(step);
      if (listener) listener(done_);
    }
    classify();
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      done_.weights[i].assign(runs_[i].weights().begin(), runs_[i].weights().end());
    }
    return std::move(done_);
  }

 private:
  // A kernel has the machine to itself, and is too quick to be worth a thread.
  void for_each_run(const std::function<void(unsigned)>& work) const {
    if (plans_[0].where == backend::model && plans_[1].where == backend::model &&
        available_cores() > 1) {
      return run_on_threads(runs_.size(), work);
    }
    for (unsigned i = 0; i < runs_.size(); ++i) work(i);
  }

  void take_step(std::uint64_t number) {
    drift_step& step = done_.steps.emplace_back();
    step.step = number;
    for_each_run([&](unsigned i) { step.loss[i] = runs_[i].train(); });
    const std::span<const float> first = runs_[drift_run::first].weights();
    const std::span<const float> second = runs_[drift_run::second].weights();
    for (std::size_t i = 0; i < first.size(); ++i) {
      step.differing += same_bits(first[i], second[i]) ? 0 : 1;
    }
    step.distance = step.differing == 0 ? 0 : relative_distance(first, second);
    step.reseeded_distance = relative_distance(first, runs_[drift_run::reseeded].weights());

    const auto mark = [&](std::optional<std::uint64_t>& when, bool happened) {
      if (happened && !when) when = number;
    };
    mark(done_.first_differing_step, step.differing != 0);
    mark(done_.first_differing_loss, !same_bits(step.loss[0], step.loss[1]));
    mark(done_.first_differing_printed_loss,
         printed_loss(step.loss[0]) != printed_loss(step.loss[1]));
  }

  void classify() {
    const image_set& images = data_.held_out;
    std::array<std::uint64_t, 3> right{};
    for (std::size_t first = 0; first < images.count(); first += done_.asked.batch) {
      monitor_.report("classifying", 1);
      std::array<std::vector<prediction>, 3> found;
      for_each_run([&](unsigned i) { found[i] = runs_[i].predict(first); });
      for (std::size_t k = 0; k < found[0].size(); ++k) {
        const std::uint32_t truth = images.classes[first + k];
        for (std::size_t i = 0; i < found.size(); ++i)
          right[i] += found[i][k].chosen == truth ? 1 : 0;
        const prediction one = found[drift_run::first][k];
        const prediction other = found[drift_run::second][k];
        done_.changed_by_reseeding += found[drift_run::reseeded][k].chosen != one.chosen ? 1 : 0;
        if (one.chosen == other.chosen) continue;
        const float* pixels = &images.pixels[(first + k) * data_.size()];
        done_.changed.push_back({images.indices[first + k],
                                 data_.labels[truth],
                                 {data_.labels[one.chosen], data_.labels[other.chosen]},
                                 {one.confidence, other.confidence},
                                 {pixels, pixels + data_.size()}});
      }
    }
    for (std::size_t i = 0; i < right.size(); ++i) {
      done_.accuracy[i] = static_cast<double>(right[i]) / static_cast<double>(images.count());
    }
  }

  std::vector<plan> plans_;
  labelled_images data_;
  std::array<network, 3> runs_;
  progress& monitor_;
  drift_report done_;
};

}  // namespace

std::string printed_loss(float loss) { return loss == loss ? fmt::format("{:.4f}", loss) : "nan"; }

drift_report run_drift(const drift_question& asked, const drift_listener& listener,
                       progress& monitor) {
  const default_environment environment;
  check(asked);
  return experiment(asked, monitor).run(listener);
}

}  // namespace sumscope::drift
