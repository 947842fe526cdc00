#include "drift/network.hpp"

#include <algorithm>
#include <cmath>

#include "base/philox.hpp"
#include "io/generators/elementary.hpp"
#include "strategy/job.hpp"
#include "sum/exact_products.hpp"

namespace sumscope::drift {
namespace {

constexpr float momentum = 0.9F;
constexpr double warm_up_steps = 30;
// Images are scaled to this root-mean-square norm, so that one learning rate suits any size.
constexpr double image_norm = 3.8;
// The most terms that are made at a time, unless one row of results needs more.
constexpr std::size_t max_terms = std::size_t{1} << 20;

constexpr std::uint64_t weight_stream = 0x3e16'4750'0000'0000;
constexpr std::uint64_t epoch_stream = 0xe90c'4000'0000'0000;
constexpr std::uint64_t race_stream = 0x7ace'0000'0000'0000;

// For x ≤ 0, without libm.
float exponential(float x) {
  if (!(x > -120)) return x == x ? 0 : x;
  const double twos = x / io::ln_two;
  const double whole = std::floor(twos);
  return static_cast<float>(io::two_to_the(twos - whole) *
                            io::power_of_two(static_cast<int>(whole)));
}

float logarithm(float x) { return std::isnormal(x) ? static_cast<float>(io::natural_log(x)) : x; }

float scale_for(const image_set& images) {
  const values all = values::of(std::span<const float>(images.pixels));
  const double mean = exact_dot_product(all, all, dtype::f64) / static_cast<double>(images.count());
  return mean > 0 ? static_cast<float>(image_norm / std::sqrt(mean)) : 1;
}

}  // namespace

network::network(const labelled_images& data, const drift_question& asked, plan sums,
                 std::uint64_t seed)
    : data_(data),
      asked_(asked),
      sums_(std::move(sums)),
      seed_(seed),
      input_scale_(scale_for(data.training)),
      input_width_(data.size() + 1),
      hidden_width_(asked.hidden + 1),
      classes_(data.labels.size()) {
  philox_sequence random(seed, weight_stream);
  const auto add_layer = [&](std::size_t units, std::size_t width, double fan_in) {
    const double reach = std::sqrt(6 / fan_in);
    for (std::size_t i = 1; i <= units * width; ++i) {
      const double weight = reach * (2 * io::unit_fraction(random.next()) - 1);
      weights_.push_back(i % width == 0 ? 0 : static_cast<float>(weight));
    }
  };
  // An image of any size has the norm of one with 64 pixels.
  add_layer(asked.hidden, input_width_, 64);
  add_layer(classes_, hidden_width_, static_cast<double>(asked.hidden));
  velocity_.resize(weights_.size());
}

std::vector<float> network::sum_rows(const float* terms, std::size_t count, std::size_t length) {
  plan p = sums_;
  if (p.races()) {
    p.at.set(condition::run, philox(sums_.at[condition::run], kernels_++, race_stream)[0]);
  }
  job work(std::move(p), {{terms, dtype::f32, count * length}, count, length, 1});
  const std::span<const double> found = work.run();
  std::vector<float> sums(count);
  std::ranges::transform(found, sums.begin(), [](double sum) { return static_cast<float>(sum); });
  return sums;
}

std::vector<float> network::dot_rows(rows a, rows b, std::size_t length) {
  const auto packed = [length](rows from) {
    std::vector<float> copy(from.count * length);
    for (std::size_t i = 0; i < from.count; ++i) {
      for (std::size_t k = 0; k < length; ++k) {
        copy[i * length + k] = from.data[i * from.row_step + k * from.step];
      }
    }
    return copy;
  };
  const std::vector<float> left = packed(a);
  const std::vector<float> right = packed(b);
  const std::size_t band = std::clamp<std::size_t>(max_terms / right.size(), 1, a.count);
  if (terms_.view().count < band * right.size()) {
    terms_ = array_buffer(dtype::f32, band * right.size(), sums_.at[condition::offset]);
  }
  std::vector<float> all;
  for (std::size_t first = 0; first < a.count; first += band) {
    const std::size_t last = std::min(first + band, a.count);
    float* out = terms_.as<float>();
    for (std::size_t i = first; i < last; ++i) {
      const float* x = &left[i * length];
      for (const float* y = right.data(); y != right.data() + right.size(); y += length) {
        for (std::size_t k = 0; k < length; ++k) out[k] = x[k] * y[k];
        out += length;
      }
    }
    const std::vector<float> sums = sum_rows(terms_.as<float>(), (last - first) * b.count, length);
    all.insert(all.end(), sums.begin(), sums.end());
  }
  return all;
}

std::vector<float> network::forward(const image_set& from, std::span<const std::size_t> chosen,
                                    float* losses) {
  const std::size_t count = chosen.size();
  const std::size_t units = asked_.hidden;
  inputs_.assign(count * input_width_, 1);
  for (std::size_t i = 0; i < count; ++i) {
    const float* image = &from.pixels[chosen[i] * data_.size()];
    for (std::size_t k = 0; k < data_.size(); ++k) {
      inputs_[i * input_width_ + k] = input_scale_ * image[k];
    }
  }
  const std::vector<float> sums = dot_rows({inputs_.data(), count, input_width_},
                                           {weights_.data(), units, input_width_}, input_width_);
  hidden_.assign(count * hidden_width_, 1);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < units; ++j) {
      const float sum = sums[i * units + j];
      hidden_[i * hidden_width_ + j] = sum <= 0 ? 0 : sum;
    }
  }

  std::vector<float> scores =
      dot_rows({hidden_.data(), count, hidden_width_},
               {&weights_[units * input_width_], classes_, hidden_width_}, hidden_width_);
  for (std::size_t i = 0; i < count; ++i) {
    const std::span row(&scores[i * classes_], classes_);
    const float top = std::ranges::max(row);
    if (losses != nullptr) losses[i] = top - row[from.classes[chosen[i]]];
    for (float& score : row) score = exponential(score - top);
  }
  const std::vector<float> totals = sum_rows(scores.data(), count, classes_);
  for (std::size_t i = 0; i < count; ++i) {
    for (float& score : std::span(&scores[i * classes_], classes_)) score /= totals[i];
    if (losses != nullptr) losses[i] += logarithm(totals[i]);
  }
  return scores;
}

std::vector<std::size_t> network::next_batch() {
  std::vector<std::size_t> chosen;
  while (chosen.size() < asked_.batch) {
    if (epoch_.empty()) {
      epoch_ = shuffled_indices(data_.training.count(), seed_, epoch_stream + epochs_++);
    }
    chosen.push_back(epoch_.back());
    epoch_.pop_back();
  }
  return chosen;
}

void network::update(std::span<const float> gradient, std::size_t first) {
  // The rate rises at first, and falls to nothing over the last quarter.
  const auto steps = static_cast<double>(asked_.steps);
  const auto done = static_cast<double>(steps_);
  const auto rate =
      static_cast<float>(asked_.learning_rate *
                         std::min({1.0, (done + 1) / warm_up_steps, 4 * (steps - done) / steps}));
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    float& velocity = velocity_[first + i];
    velocity = momentum * velocity + gradient[i];
    weights_[first + i] -= rate * velocity;
  }
}

float network::train() {
  const std::vector<std::size_t> chosen = next_batch();
  const std::size_t count = chosen.size();
  const std::size_t units = asked_.hidden;
  const auto images = static_cast<float>(count);
  std::vector<float> losses(count);
  std::vector<float> by_score = forward(data_.training, chosen, losses.data());
  const float loss = sum_rows(losses.data(), 1, count)[0] / images;

  for (std::size_t i = 0; i < count; ++i) {
    by_score[i * classes_ + data_.training.classes[chosen[i]]] -= 1;
  }
  for (float& slope : by_score) slope /= images;
  const std::size_t output_layer = units * input_width_;
  std::vector<float> by_unit =
      dot_rows({by_score.data(), count, classes_},
               {&weights_[output_layer], units, 1, hidden_width_}, classes_);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < units; ++j) {
      if (hidden_[i * hidden_width_ + j] == 0) by_unit[i * units + j] = 0;
    }
  }
  update(dot_rows({by_score.data(), classes_, 1, classes_},
                  {hidden_.data(), hidden_width_, 1, hidden_width_}, count),
         output_layer);
  update(dot_rows({by_unit.data(), units, 1, units},
                  {inputs_.data(), input_width_, 1, input_width_}, count),
         0);
  ++steps_;
  return loss;
}

std::vector<prediction> network::predict(std::size_t first) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = first; i < data_.held_out.count() && chosen.size() < asked_.batch; ++i) {
    chosen.push_back(i);
  }
  const std::vector<float> chances = forward(data_.held_out, chosen);
  std::vector<prediction> found;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::span row(&chances[i * classes_], classes_);
    const auto best = std::ranges::max_element(row);
    found.push_back({static_cast<std::uint32_t>(best - row.begin()), *best});
  }
  return found;
}

}  // namespace sumscope::drift
