// One last-bit difference growing into a different model: a small classifier is trained twice from
// one seed, with every sum made by the chosen strategy, and once more from another seed for scale.
#pragma once

#include <array>

#include "base/progress.hpp"
#include "os/output_file.hpp"
#include "strategy/plan.hpp"

namespace sumscope::drift {

struct drift_question {
  strategy how = strategy::parse("gpu-block-atomic");
  std::optional<dtype> accumulate;
  /// Unset is the CPU for a strategy that has a kernel there and does not race, or else the model.
  std::optional<backend> where;
  /// The conditions of the first run.
  conditions at;
  /// What changes for the second. With none, a race is only run again, and for any other strategy
  /// every condition changes that reaches it and that `at` does not set.
  conditions against;

  /// A file of images and labels. Empty means generated digits.
  std::string path;
  /// The names of its arrays. Empty ones are found by their usual names, or their shapes.
  std::string images;
  std::string labels;

  std::uint64_t seed = 1;
  std::uint64_t steps = 600;
  std::uint64_t batch = 32;
  std::uint64_t hidden = 32;
  double learning_rate = 0.3;
};

/// Indices of the arrays below.
namespace drift_run {
inline constexpr std::size_t first = 0;
inline constexpr std::size_t second = 1;
inline constexpr std::size_t reseeded = 2;  ///< as the first, from the next seed
inline constexpr std::array names = {"first", "second", "reseeded"};
}  // namespace drift_run

struct drift_step {
  std::uint64_t step = 0;  ///< from 1
  /// Of this step's batch, before the update.
  std::array<float, 3> loss{};
  /// From the first run's weights after the update, over their norm. Exactly 0 only where the
  /// values are equal, and NaN or infinite once a training has blown up.
  double distance = 0;
  double reseeded_distance = 0;
  /// The second run's weights whose bits are not the first's.
  std::uint64_t differing = 0;
};

/// A held-out image that the two runs classify differently.
struct changed_prediction {
  std::uint64_t index = 0;  ///< in its array
  std::int64_t label = 0;
  std::array<std::int64_t, 2> predicted{};
  std::array<float, 2> confidence{};
  /// `image_rows` × `image_columns` in C order, from 0 (blank) to 1.
  std::vector<float> pixels;
};

struct drift_report {
  drift_question asked;
  /// What the first and the second run sum with. Their `run` seeds a new race for every sum.
  std::vector<plan> plans;

  std::string data_name;  ///< safe to print
  std::uint64_t training_count = 0;
  std::uint64_t held_out_count = 0;
  std::uint64_t image_rows = 0;
  std::uint64_t image_columns = 0;
  std::uint64_t classes = 0;
  std::uint64_t weight_count = 0;

  std::vector<drift_step> steps;
  // Each is absent if it never happened.
  std::optional<std::uint64_t> first_differing_step;
  std::optional<std::uint64_t> first_differing_loss;  ///< in its bits
  std::optional<std::uint64_t> first_differing_printed_loss;

  // What follows is filled in once the training has ended.
  std::array<double, 3> accuracy{};  ///< on the held-out images, from 0 to 1
  std::vector<changed_prediction> changed;
  std::uint64_t changed_by_reseeding = 0;
  /// The final weights: each hidden unit's and then each output's, with the bias last.
  std::array<std::vector<float>, 3> weights;
  std::vector<std::string> notes;
};

/// Called after each step, on the thread that started the study, with the report so far. It may be
/// empty, and may throw `cancelled`.
using drift_listener = std::function<void(const drift_report&)>;

/// What the first and the second run sum with. Throws `error` if the backend cannot run them.
std::vector<plan> plans_for(const drift_question& asked);

/// Throws `error` for data or settings that it cannot train with.
drift_report run_drift(const drift_question& asked, const drift_listener& listener = {},
                       progress& monitor = progress::none());

/// A loss as a training log has it, to four decimals.
std::string printed_loss(float loss);

/// One of `drift_report::weights` as a .safetensors file of four tensors.
void write_drift_weights(const drift_report& done, std::size_t run, const byte_sink& sink);

}  // namespace sumscope::drift
