#include "sum/running.hpp"

#include <utility>
#include <vector>

#include "number/pieces.hpp"
#include "sum/bounded_kernel.hpp"
#include "sum/table_memory.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// A lane's outputs in one tile. Its start takes some 300 ns, and a power of two would put the lanes
// in the same sets of the cache. A short window needs no start, and gets a tile that fits L1.
constexpr std::uint64_t longest_strand = 1000;
constexpr std::uint64_t shortest_strand = 200;

struct running_task {
  slices x;
  std::uint64_t window;  // 0 for prefixes
  output_rule rule;
  unsigned simd;
  output_array out;

  std::uint64_t outputs() const { return window == 0 ? x.length : window_count(x.length, window); }
};

/// Computes outputs [first, last) of slices. They are cut into strands of one length, and each lane
/// of a tile takes one: of neighbouring slices if there are several, and otherwise of the same.
class strand_runner {
 public:
  strand_runner(const running_task& task, std::uint64_t first, std::uint64_t last)
      : task_(task),
        kernels_(bounded_kernels_for(task.rule, task.simd)),
        first_(first),
        last_(last),
        shared_(tile_lanes, {task.rule, task.simd}),
        doubted_(shared_) {}

  /// `before` is by slice.
  void run(std::uint64_t first_slice, std::uint64_t last_slice,
           std::span<const term_totals> before) {
    for (std::uint64_t group = first_slice; group < last_slice; group += tile_lanes) {
      const std::size_t width = std::min<std::uint64_t>(tile_lanes, last_slice - group);
      std::array<strand, tile_lanes> origins{};
      for (std::size_t i = 0; i < width; ++i) {
        const strided x = strided::of(task_.x, group + i);
        shared_[i].start(x, before.empty() ? nullptr : &before[group + i]);
        doubted_[i].start(x, before.empty() ? nullptr : &before[group + i]);
        const slices out{{}, task_.x.outer, task_.outputs(), task_.x.inner};
        origins[i] = {i, 0, x.start, out.start(group + i)};
      }
      if (group == first_slice || width != tile_lanes) choose_length(width);
      std::size_t filled = 0;
      for (std::uint64_t next = first_; next < last_; next += length_) {
        // The last strand overlaps the one before it.
        const std::uint64_t at = std::min(next, last_ - length_);
        for (std::size_t i = 0; i < width; ++i) {
          const std::uint64_t shift = at * task_.x.inner;
          strands_[filled] = {i, at, origins[i].from + shift, origins[i].to + shift};
          if (++filled == tile_lanes) run_tile(std::exchange(filled, 0));
        }
      }
      if (filled != 0) run_tile(filled);
    }
  }

 private:
  struct strand {
    std::size_t slice;    // within the group
    std::uint64_t first;  // output
    std::uint64_t from;   // its first term's place in the array
    std::uint64_t to;     // and its first output's
  };

  void choose_length(std::size_t width) {
    const std::uint64_t window = task_.window;
    const std::uint64_t longest = window == 0 ? longest_strand
                                              : std::clamp(std::min(window, longest_strand) * 4,
                                                           shortest_strand, longest_strand);
    const std::uint64_t outputs = last_ - first_;
    // Shorter strands fill the lanes that few slices would leave idle, if they save a start's time.
    length_ = std::min(
        {outputs, longest, std::max<std::uint64_t>(divide_up(outputs, tile_lanes / width), 32)});
    length_ = divide_up(outputs, divide_up(outputs, length_));
    if (window != 0 && window < length_ && outputs > longest) length_ -= length_ % window;
    block_ = std::min(window, length_);
    rows_ = length_ + (window == 0 ? 0 : block_ - 1);
    const std::size_t parts = bounded_form::of(task_.rule).parts;
    const std::size_t counted = task_.rule.skip.any() ? rows_ + length_ : 1;
    terms_ = memory_.reserve((rows_ + parts + parts * block_ + counted) * tile_lanes);
    starts_ = terms_ + rows_ * tile_lanes;
    scratch_ = starts_ + parts * tile_lanes;
    counts_ = scratch_ + parts * block_ * tile_lanes;
  }

  // The terms that all outputs of a strand have, and that its tile does not hold.
  const term_totals& shared_by(const strand& s) {
    if (task_.window == 0) return shared_[s.slice].over(first_, s.first);
    return shared_[s.slice].over(s.first + block_, s.first + task_.window);
  }

  void read(std::uint64_t skipped, std::size_t rows, double* into) const {
    lane_places from{{}, task_.x.inner};
    for (std::size_t i = 0; i < tile_lanes; ++i)
      from.starts[i] = strands_[i].from + skipped * from.step;
    moving_kernels_for(task_.x.all.type, task_.simd).read_tile(task_.x.all, from, rows, into);
  }

  // The next tile of a packed array follows this one.
  upcoming after(const void* all, dtype type, std::uint64_t place) const {
    const std::size_t size = size_of(type);
    return {reinterpret_cast<std::uintptr_t>(all) + (place + length_ * task_.x.inner) * size,
            size * (task_.x.inner == 1 ? tile_lanes : task_.x.inner)};
  }

  // From the first row, which has the counts of the shared terms, to those of every output.
  void count_terms(const double* present) {
    std::array<double, tile_lanes> count{};
    std::copy_n(counts_, tile_lanes, count.begin());
    const std::size_t lead = block_ == 0 ? 0 : (block_ - 1) * tile_lanes;
    for (std::size_t at = 0; at < lead; ++at) count[at % tile_lanes] += present[at];
    for (std::size_t at = 0; at < length_ * tile_lanes; at += tile_lanes) {
      for (std::size_t i = 0; i < tile_lanes; ++i) {
        counts_[at + i] = count[i] += present[at + lead + i];
        if (block_ != 0) count[i] -= present[at + i];
      }
    }
  }

  void run_tile(std::size_t used) {
    const output_rule& rule = task_.rule;
    const bool skips = rule.skip.any();
    std::array<bool, tile_lanes> spoilt{};
    for (std::size_t i = 0; i < used; ++i) {
      const term_totals& shared = shared_by(strands_[i]);
      shared.write_parts(starts_ + i, tile_lanes);
      counts_[i] =
          static_cast<double>(skips ? shared.count() : std::max<std::uint64_t>(task_.window, 1));
      spoilt[i] = shared.spoils_all();
    }
    // Idle lanes repeat the first.
    for (std::size_t i = used; i < tile_lanes; ++i) {
      strands_[i] = strands_[0];
      counts_[i] = counts_[0];
      for (double* part = starts_; part != scratch_; part += tile_lanes) part[i] = part[0];
    }
    if (task_.window == block_) {
      read(0, rows_, terms_);
    } else {
      read(0, block_, terms_);
      read(task_.window, rows_ - block_, terms_ + block_ * tile_lanes);
    }
    double* const present = skips ? counts_ + length_ * tile_lanes : nullptr;
    if (skips || rule.needs_squares()) mark_skipped(rule, terms_, rows_ * tile_lanes, present);
    if (skips) count_terms(present);

    const strand& latest = strands_[used - 1];
    const bool doubts = kernels_.run(
        {terms_, starts_, counts_, skips ? tile_lanes : 0, length_, block_, scratch_,
         after(task_.x.all.data, task_.x.all.type, latest.from + task_.window * task_.x.inner),
         after(task_.out.data, task_.out.type, latest.to)},
        rule);
    lane_places to{{}, task_.x.inner};
    std::ranges::transform(strands_, to.starts.begin(), &strand::to);
    moving_kernels_for(task_.out.type, task_.simd).write_tile(terms_, length_, task_.out, to);
    for (std::size_t i = 0; doubts && i < used; ++i) {
      if (!spoilt[i]) settle(i);
    }
  }

  void settle(std::size_t lane) {
    const strand& s = strands_[lane];
    for (std::size_t row = 0; row < length_; ++row) {
      if (const double found = terms_[row * tile_lanes + lane]; found == found) continue;
      const std::uint64_t at = s.first + row;
      const term_totals& totals = task_.window == 0 ? doubted_[s.slice].over(first_, at + 1)
                                                    : doubted_[s.slice].over(at, at + task_.window);
      task_.out.set(s.to + row * task_.x.inner, totals.round());
    }
  }

  const running_task& task_;
  const bounded_kernels& kernels_;
  std::uint64_t first_;
  std::uint64_t last_;
  std::vector<range_totals> shared_;
  std::vector<range_totals> doubted_;
  std::array<strand, tile_lanes> strands_{};
  std::uint64_t length_ = 0;  // of a strand
  std::uint64_t block_ = 0;   // the window as the tile has it
  std::size_t rows_ = 0;
  table_memory memory_;
  double* terms_ = nullptr;
  double* starts_ = nullptr;
  double* scratch_ = nullptr;
  double* counts_ = nullptr;
};

// For each thread, the terms of each slice that come before its piece.
std::vector<std::vector<term_totals>> totals_before(const running_task& task, unsigned threads,
                                                    std::span<const term_totals> before) {
  const slices& x = task.x;
  std::vector totals(threads, std::vector(x.count(), term_totals(task.rule)));
  std::ranges::copy(before, totals[0].begin());
  run_on_threads(threads - 1, [&](unsigned t) {
    for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
      totals[t + 1][slice].add(strided::of(x, slice), piece_start(x.length, threads, t),
                               piece_start(x.length, threads, t + 1), task.simd);
    }
  });
  for (unsigned t = 1; t < threads; ++t) {
    for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
      totals[t][slice].merge(totals[t - 1][slice]);
    }
  }
  return totals;
}

void run_running(const running_task& task, unsigned wanted, std::span<const term_totals> before) {
  const std::uint64_t count = task.x.count();
  const std::uint64_t outputs = task.outputs();
  if (count == 0 || outputs == 0) return;
  // An output takes about as long as summing 32 bytes.
  const unsigned threads = useful_threads(wanted, count * outputs * 32);
  const std::uint64_t groups = divide_up(count, tile_lanes);
  if (threads == 1 || groups >= threads) {
    return run_on_threads(threads, [&](unsigned t) {
      strand_runner(task, 0, outputs)
          .run(piece_start(groups, threads, t) * tile_lanes,
               std::min(piece_start(groups, threads, t + 1) * tile_lanes, count), before);
    });
  }
  const auto totals = task.window == 0 ? totals_before(task, threads, before)
                                       : std::vector<std::vector<term_totals>>(threads);
  run_on_threads(threads, [&](unsigned t) {
    const std::uint64_t first = piece_start(outputs, threads, t);
    const std::uint64_t last = piece_start(outputs, threads, t + 1);
    if (first != last) strand_runner(task, first, last).run(0, count, totals[t]);
  });
}

}  // namespace

void exact_prefixes(const slices& x, const output_rule& rule, execution how, output_array out,
                    std::span<const term_totals> before) {
  run_running({x, 0, rule, how.simd, out}, how.threads, before);
}

void exact_windows(const slices& x, std::uint64_t window, const output_rule& rule, execution how,
                   output_array out) {
  run_running({x, window, rule, how.simd, out}, how.threads, {});
}

}  // namespace sumscope
