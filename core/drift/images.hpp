// Labelled images to train on: generated, or read from a file.
#pragma once

#include "drift/drift.hpp"

namespace sumscope::drift {

struct image_set {
  std::vector<float> pixels;           ///< image after image, from 0 to 1
  std::vector<std::uint32_t> classes;  ///< indices into `labelled_images::labels`
  std::vector<std::uint64_t> indices;  ///< in the array that they came from

  std::size_t count() const { return classes.size(); }
};

struct labelled_images {
  std::string name;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<std::int64_t> labels;  ///< rising
  image_set training;
  image_set held_out;
  std::vector<std::string> notes;

  std::size_t size() const { return rows * columns; }
};

/// Pen strokes on 8 × 8 pixels, bent at random. The same bits on any machine.
labelled_images generate_digits();

labelled_images read_images(const drift_question& asked, progress& monitor);

/// 0, ..., count − 1 in an order that is the same on any machine.
std::vector<std::size_t> shuffled_indices(std::size_t count, std::uint64_t seed,
                                          std::uint64_t stream);

}  // namespace sumscope::drift
