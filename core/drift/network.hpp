// A classifier with one hidden layer of ReLUs, in f32, trained by SGD with momentum. Every sum goes
// through one plan. All else is single IEEE operations, so that plan alone decides the bits.
#pragma once

#include "base/array_buffer.hpp"
#include "drift/images.hpp"

namespace sumscope::drift {

struct prediction {
  std::uint32_t chosen = 0;
  float confidence = 0;
};

class network {
 public:
  /// `data` and `asked` must outlive this.
  network(const labelled_images& data, const drift_question& asked, plan sums, std::uint64_t seed);

  /// Takes the next step, and returns the loss of its batch.
  float train();

  /// For up to a batch of held-out images, from `first` on.
  std::vector<prediction> predict(std::size_t first);

  /// As `drift_report::weights`.
  std::span<const float> weights() const { return weights_; }

 private:
  /// Rows of numbers that lie `row_step` apart, and `step` apart within a row.
  struct rows {
    const float* data;
    std::size_t count;
    std::size_t row_step;
    std::size_t step = 1;
  };

  std::vector<float> sum_rows(const float* terms, std::size_t count, std::size_t length);
  /// The dot product of every row of `a` with every row of `b`, with `b`'s varying fastest.
  std::vector<float> dot_rows(rows a, rows b, std::size_t length);
  /// Leaves each layer's inputs, and returns the probability of each class for each image. With
  /// `losses`, writes that of each image's own class there.
  std::vector<float> forward(const image_set& from, std::span<const std::size_t> chosen,
                             float* losses = nullptr);
  std::vector<std::size_t> next_batch();
  void update(std::span<const float> gradient, std::size_t first);

  const labelled_images& data_;
  const drift_question& asked_;
  plan sums_;
  std::uint64_t seed_;
  std::uint64_t steps_ = 0;
  std::uint64_t kernels_ = 0;
  float input_scale_;

  // Each layer's inputs end with a 1, whose weight is the bias.
  std::size_t input_width_;
  std::size_t hidden_width_;
  std::size_t classes_;
  std::vector<float> weights_;
  std::vector<float> velocity_;
  std::vector<float> inputs_;
  std::vector<float> hidden_;
  std::vector<std::size_t> epoch_;  // what is left of it
  std::uint64_t epochs_ = 0;
  array_buffer terms_;
};

}  // namespace sumscope::drift
