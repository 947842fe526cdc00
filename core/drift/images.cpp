#include "drift/images.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/philox.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::drift {
namespace {

constexpr std::size_t max_classes = 1000;
constexpr std::uint64_t min_images = 10;
constexpr std::uint64_t holding_out_stream = 0x401d'0070'0000'0000;

using arrays = std::vector<io::array>;

const io::array* named(const arrays& all, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const io::array& a : all) {
      if (a.info.name == name) return &a;
    }
  }
  return nullptr;
}

bool is_list(const io::array& a) {
  return !a.info.shape.empty() && a.info.shape[0] == a.info.count;
}

const io::array& find_array(const arrays& all, const drift_question& asked, bool labels) {
  const std::string& wanted = labels ? asked.labels : asked.images;
  const io::array* found =
      !wanted.empty() ? named(all, {wanted})
      : labels ? named(all, {"y_train", "train_labels", "labels", "target", "targets", "y", "Y"})
               : named(all, {"x_train", "X_train", "train_images", "images", "data", "x", "X"});
  const auto fits = [&](const io::array& a) { return labels ? is_list(a) : !is_list(a); };
  if (found == nullptr && wanted.empty() && std::ranges::count_if(all, fits) == 1) {
    found = &*std::ranges::find_if(all, fits);
  }
  if (found != nullptr) return *found;
  constexpr std::size_t max_listed = 8;
  std::vector<std::string> names;
  for (const io::array& a : std::span(all).first(std::min(all.size(), max_listed))) {
    names.push_back(fmt::format("{} ({})", quote(a.info.name), shape_text(a.info.shape)));
  }
  if (all.size() > max_listed) names.emplace_back("more");
  throw error(fmt::format(
      "{0}: {1}; it holds {2}. drift needs an array of images and one of labels, as in an .npz; "
      "--{3} NAME picks the {3}",
      printable(asked.path),
      wanted.empty()
          ? fmt::format("cannot tell which array has the {}", labels ? "labels" : "images")
          : "no array is named " + quote(wanted),
      names.empty() ? "no numbers" : join_words(names, "and"), labels ? "labels" : "images"));
}

struct source {
  const io::array& images;
  const io::array& labels;

  std::uint64_t count() const { return labels.info.count; }
  std::uint64_t size() const { return images.info.count / count(); }

  void check() const {
    const std::vector<std::uint64_t>& shape = images.info.shape;
    if (!is_list(labels)) {
      throw error(fmt::format("the labels, {}, have shape {}: give one whole number for each image",
                              quote(labels.info.name), shape_text(labels.info.shape)));
    }
    if (shape.size() < 2 || shape[0] != count() || images.info.count == 0) {
      throw error(fmt::format(
          "the images, {}, have shape {}, but there must be one image for each of the {} labels "
          "along the first axis",
          quote(images.info.name), shape_text(shape), count()));
    }
    for (std::uint64_t i = 0; i < count(); ++i) {
      const double label = labels.data[i];
      if (label == std::trunc(label) && std::abs(label) < 0x1p53) continue;
      throw error(fmt::format("label {} of {} is {}, not a whole number", i,
                              quote(labels.info.name), shortest_text(label, labels.info.type)));
    }
    for (std::uint64_t i = 0; i < images.info.count; ++i) {
      if (std::isfinite(images.data[i])) continue;
      throw error(
          fmt::format("{} is not finite at {}", quote(images.info.name), element_text(i, shape)));
    }
  }
};

void set_shape(labelled_images& into, const source& from) {
  std::vector<std::uint64_t> sides(from.images.info.shape.begin() + 1,
                                   from.images.info.shape.end());
  std::erase(sides, 1U);
  const auto side = static_cast<std::size_t>(std::sqrt(static_cast<double>(from.size())));
  into.rows = sides.size() > 1 ? sides[0] : side * side == from.size() ? side : 1;
  into.columns = from.size() / into.rows;
}

void set_labels(labelled_images& into, const source& training, const source& held_out) {
  for (const source* part : {&training, &held_out}) {
    for (std::uint64_t i = 0; i < part->count(); ++i) {
      into.labels.push_back(static_cast<std::int64_t>(part->labels.data[i]));
    }
  }
  std::ranges::sort(into.labels);
  into.labels.erase(std::ranges::unique(into.labels).begin(), into.labels.end());
  if (into.labels.size() >= 2 && into.labels.size() <= max_classes) return;
  throw error(fmt::format("{} has {} distinct labels, and drift needs from 2 to {}",
                          quote(training.labels.info.name), into.labels.size(), max_classes));
}

/// Maps the least pixel to 0 and the greatest to 1. Halves, so that the span cannot overflow.
class pixel_range {
 public:
  void include(values x) {
    for (std::uint64_t i = 0; i < x.count; ++i) {
      low_ = std::min(low_, x[i] / 2);
      high_ = std::max(high_, x[i] / 2);
    }
  }
  bool is_flat() const { return low_ == high_; }
  float operator()(double x) const { return static_cast<float>((x / 2 - low_) / (high_ - low_)); }

 private:
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -low_;
};

image_set take(const source& from, std::span<const std::size_t> chosen, const pixel_range& scale,
               const std::vector<std::int64_t>& labels, progress& monitor) {
  image_set set;
  set.pixels.reserve(chosen.size() * from.size());
  for (const std::size_t i : chosen) {
    if (set.count() % 1024 == 0) monitor.report("reading the images", -1);
    const values image = from.images.data.part(i * from.size(), from.size());
    for (std::uint64_t k = 0; k < image.count; ++k) set.pixels.push_back(scale(image[k]));
    const auto label = static_cast<std::int64_t>(from.labels.data[i]);
    set.classes.push_back(std::ranges::lower_bound(labels, label) - labels.begin());
    set.indices.push_back(i);
  }
  return set;
}

/// Every array will be loaded, so a file that claims too much must be refused before that.
std::unique_ptr<io::input> open_images(const std::string& path, progress& monitor) {
  io::request wanted;
  wanted.path = path;
  auto opened = io::open_any(wanted, monitor);
  auto* found = std::get_if<io::catalogue>(&opened);
  if (found == nullptr) return std::move(std::get<std::unique_ptr<io::input>>(opened));
  std::uint64_t total = 0;
  for (const io::entry& e : found->entries) {
    if (e.is_numeric()) io::limits::image_values.check(total += io::count_of(e), found->label);
  }
  return io::open_catalogue(std::move(*found), wanted, monitor);
}

std::vector<std::size_t> in_order(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

std::vector<std::size_t> shuffled_indices(std::size_t count, std::uint64_t seed,
                                          std::uint64_t stream) {
  std::vector<std::size_t> order = in_order(count);
  philox_sequence random(seed, stream);
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
  return order;
}

labelled_images read_images(const drift_question& asked, progress& monitor) {
  const std::unique_ptr<io::input> file = open_images(asked.path, monitor);
  arrays all;
  file->load_each([&](io::array a) { all.push_back(std::move(a)); });

  const source training{find_array(all, asked, false), find_array(all, asked, true)};
  const io::array* test_images = named(all, {"x_test", "X_test", "test_images"});
  const io::array* test_labels = named(all, {"y_test", "test_labels"});
  const bool has_test =
      test_images != nullptr && test_labels != nullptr && test_images != &training.images;
  const source held_out = has_test ? source{*test_images, *test_labels} : training;
  training.check();
  if (has_test) held_out.check();
  if (training.count() < min_images) {
    throw error(fmt::format("{} has only {} images, and drift needs {} or more",
                            quote(training.images.info.name), training.count(), min_images));
  }
  if (held_out.size() != training.size()) {
    throw error(fmt::format("the images of {} have {} pixels, but those of {} have {}",
                            quote(training.images.info.name), training.size(),
                            quote(held_out.images.info.name), held_out.size()));
  }

  labelled_images found;
  found.name = fmt::format("{} and {} of {}", quote(training.images.info.name),
                           quote(training.labels.info.name), printable(asked.path));
  found.notes = file->notes();
  set_shape(found, training);
  set_labels(found, training, held_out);
  pixel_range scale;
  scale.include(training.images.data);
  if (scale.is_flat()) {
    throw error(fmt::format("every pixel of {} is the same", quote(training.images.info.name)));
  }
  if (has_test) scale.include(held_out.images.data);

  std::vector<std::size_t> to_train = in_order(training.count());
  std::vector<std::size_t> to_hold = in_order(held_out.count());
  if (!has_test) {
    // At random, since files are often sorted by class, or cycle through the classes.
    to_train = shuffled_indices(training.count(), 0, holding_out_stream);
    to_hold.assign(to_train.end() - std::ssize(to_train) / 5, to_train.end());
    to_train.resize(to_train.size() - to_hold.size());
    std::ranges::sort(to_hold);
  }
  found.training = take(training, to_train, scale, found.labels, monitor);
  found.held_out = take(held_out, to_hold, scale, found.labels, monitor);
  return found;
}

}  // namespace sumscope::drift
