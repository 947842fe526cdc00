#include <array>
#include <bit>

#include "model/library_parts.hpp"
#include "model/torch_cuda.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

constexpr std::uint64_t max_threads = 512;
// A thread is given from this many terms to that many, where the card's size allows a choice.
constexpr std::uint64_t min_for_a_thread = 16;
constexpr std::uint64_t max_for_a_thread = 256;
// A thread that loads single terms deals them to this many sums.
constexpr std::size_t scalar_sums = 4;

struct stretch {
  std::uint64_t first;
  std::uint64_t count;
};

// A part of the array: its stretch of the outer, the summed and the inner axis.
using box = std::array<stretch, 3>;

torch_launch launch_for(const torch_sum_setting& s, std::uint64_t length, const box& part) {
  const auto& [outer, along, inner] = part;
  const bool columns = s.place.strided();
  const std::uint64_t n = along.count;
  torch_launch launch{along.first, n, 1, 1, 1, 1, 0};
  std::uint64_t columns_in_a_load = 1;
  if (columns) {
    const std::uint64_t must_divide = (s.offset + inner.first) | inner.count | s.place.inner | 4;
    columns_in_a_load = std::uint64_t{1} << std::countr_zero(must_divide);
  } else if (n > (s.from_2_10 ? 127 : 128)) {
    launch.vector = s.from_2_10 && size_of(s.loaded) == 2 ? 8 : 4;
    launch.head = -(s.offset + s.place.slice * length + along.first) % launch.vector;
  }

  // A block's width runs along memory, and its height across it.
  const std::uint64_t outputs = outer.count * inner.count / columns_in_a_load;
  const std::uint64_t threads = max_threads / columns_in_a_load;
  const std::uint64_t widest = std::bit_floor(columns ? outputs : n / launch.vector);
  const std::uint64_t height = std::min(std::bit_floor(columns ? n : outputs),
                                        threads / std::min<std::uint64_t>(widest, warp_size));
  const std::uint64_t width = std::min(widest, threads / height);
  if (!columns) launch.width = static_cast<std::uint32_t>(width);
  if (divide_up(n, launch.width) < std::min(min_for_a_thread * height, max_for_a_thread)) {
    return launch;
  }
  launch.height = static_cast<std::uint32_t>(height);

  const std::uint64_t each = divide_up(n, launch.width * height);
  const std::uint64_t groups = columns ? divide_up(outputs, width) : outputs;
  const std::uint64_t resident = s.resident_threads / (width * height);
  if (each >= max_for_a_thread && groups <= resident) {
    launch.blocks = std::clamp(divide_up(resident, groups), divide_up(each, max_for_a_thread),
                               divide_up(each, min_for_a_thread));
  }
  return launch;
}

// A part whose bytes lie too far apart for a 32-bit index is halved along its longest axis.
void add_launches(std::vector<torch_launch>& all, const torch_sum_setting& s, dtype result,
                  std::uint64_t length, const box& part) {
  const std::uint64_t inner = s.place.inner;
  const std::uint64_t strides[] = {length * inner, inner, 1};
  const std::uint64_t result_strides[] = {inner, 0, 1};
  std::array<std::uint64_t, 3> extents{};
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  for (std::size_t k = 0; k < part.size(); ++k) {
    const std::uint64_t in = (part[k].count - 1) * strides[k] * size_of(s.loaded);
    const std::uint64_t out = (part[k].count - 1) * result_strides[k] * size_of(result);
    extents[k] = std::max(in, out);
    read += in;
    written += out;
  }
  if (std::max(read, written) < std::numeric_limits<std::int32_t>::max()) {
    return all.push_back(launch_for(s, length, part));
  }
  const auto axis = static_cast<std::size_t>(std::ranges::max_element(extents) - extents.begin());
  const std::uint64_t own = axis == 0 ? s.place.slice / inner : s.place.slice % inner;
  const auto [first, count] = part[axis];
  for (const stretch half : {stretch{first, count / 2}, {first + count / 2, count - count / 2}}) {
    if (axis != 1 && own - half.first >= half.count) continue;
    box smaller = part;
    smaller[axis] = half;
    add_launches(all, s, result, length, smaller);
  }
}

template <class Adder>
class launched_sum {
 public:
  using value = value_of<Adder>;

  launched_sum(Adder& a, const torch_launch& launch, bool from_2_10)
      : a_(a),
        launch_(launch),
        from_2_10_(from_2_10),
        threads_(std::size_t{launch.width} * launch.height) {}

  value total() {
    if (launch_.blocks == 1) return block_sum(0);
    // The last block to finish reads the blocks' sums by position, so nothing races.
    std::vector<value> sums(threads_, a_.zero());
    for (std::uint64_t block = 0; block < launch_.blocks; ++block) {
      sums[block % threads_] = a_.add(sums[block % threads_], block_sum(block));
    }
    return down_then_across(sums);
  }

 private:
  value block_sum(std::uint64_t block) {
    const std::size_t vector = launch_.vector;
    const std::size_t row = threads_ * vector;
    const std::size_t turns = vector == 1 ? scalar_sums : 1;
    sums_.assign(row * turns, a_.zero());

    const std::uint64_t start = launch_.first + launch_.head;
    const std::uint64_t tail = (launch_.count - launch_.head) % vector;
    const std::uint64_t end = launch_.first + launch_.count - tail;
    const auto add_single = [&](std::size_t thread, std::uint64_t i) {
      if (block == 0) sums_[thread * vector] = a_.add(sums_[thread * vector], a_.leaf(i));
    };
    for (std::uint64_t i = launch_.first; i < start; ++i) add_single(vector - (start - i), i);
    const std::uint64_t stride = launch_.blocks * row;
    for (std::size_t turn = 0; turn < turns; ++turn) {
      add_rows(a_, std::span(sums_).subspan(turn * row, row), start + block * row + turn * stride,
               end, turns * stride);
    }
    for (std::size_t thread = 0; thread < tail; ++thread) add_single(thread, end + thread);

    const std::size_t apart = vector == 1 ? row : 1;
    for (std::size_t thread = 0; thread < threads_; ++thread) {
      value total = sums_[thread * vector];
      for (std::size_t k = 1; k < vector * turns; ++k) {
        total = a_.add(total, sums_[thread * vector + k * apart]);
      }
      sums_[thread] = total;
    }
    const std::span<value> totals(sums_.data(), threads_);
    return from_2_10_ ? across_then_down(totals) : down_then_across(totals);
  }

  // Adds the upper half of the lanes to the lower until `left` remain.
  void halve_to(std::span<value> lanes, std::size_t left) {
    for (std::size_t half = lanes.size() / 2; half >= left; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) lanes[i] = a_.add(lanes[i], lanes[i + half]);
    }
  }

  value across(std::span<value> row) {
    const std::size_t left = from_2_10_ ? 1 : std::min(row.size(), warp_size);
    halve_to(row, left);
    return pair_up(a_, row.data(), left);
  }

  value down_then_across(std::span<value> block) {
    halve_to(block, launch_.width);
    return across(block.first(launch_.width));
  }

  value across_then_down(std::span<value> block) {
    for (std::size_t y = 0; y < launch_.height; ++y) {
      block[y] = across(block.subspan(y * launch_.width, launch_.width));
    }
    halve_to(block.first(launch_.height), 1);
    return block[0];
  }

  Adder& a_;
  torch_launch launch_;
  bool from_2_10_;
  std::size_t threads_;
  std::vector<value> sums_;
};

}  // namespace

std::vector<torch_launch> torch_launches(const torch_sum_setting& s, dtype result,
                                         std::uint64_t n) {
  std::vector<torch_launch> all;
  if (n != 0) add_launches(all, s, result, n, {{{0, s.place.outer}, {0, n}, {0, s.place.inner}}});
  return all;
}

model_ptr torch_cuda_sum_model(arithmetic types, torch_sum_setting setting) {
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    auto total = a.zero();
    for (const torch_launch& launch : torch_launches(setting, types.round_to, n)) {
      total = a.add(total, launched_sum(a, launch, setting.from_2_10).total());
    }
    return total;
  });
  return finished(std::move(sum), types, mean_rule::times_reciprocal, bound_rule::height,
                  setting.place.outer * setting.place.inner);
}

}  // namespace sumscope
