#include "sum/keyed_pass.hpp"

#include <utility>

#include "number/pieces.hpp"
#include "sum/prefetch.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// The terms that are widened at a time.
constexpr std::size_t keyed_block = 1024;
constexpr std::size_t max_near_table = 256 << 10;
// How often a pass says where it is.
constexpr std::uint64_t terms_between_reports = 1 << 18;

}  // namespace

keyed_pass::keyed_pass(const keyed_task& task, unsigned simd, output_array out, slice_strip strip)
    : task_(task),
      kernels_(bounded_kernels_for(task.rule, simd)),
      simd_(simd),
      form_(bounded_form::of(task.rule)),
      out_(out),
      strip_(strip),
      pitch_(strip.pitch()),
      block_rows_(divide_up(keyed_block, pitch_)) {}

std::uint64_t keyed_pass::place_of(std::uint64_t key) const {
  const slices outputs{{}, task_.x.outer, task_.x.key_count, task_.x.inner};
  return outputs.start(strip_.first_slice) + key * outputs.inner;
}

void keyed_pass::read_rows(row_range rows, std::uint64_t first, std::size_t count,
                           double* terms) const {
  const slices& x = task_.x;
  const auto widen = moving_kernels_for(x.all.type, simd_).widen;
  const std::uint64_t start = x.start(strip_.first_slice);
  const auto row_at = [&](std::uint64_t i) {
    return x.all.part(start + (rows.list != nullptr ? rows.list[i] : i) * x.inner, strip_.width);
  };
  if (rows.list == nullptr && pitch_ == x.inner)
    return widen({row_at(first).data, x.all.type, count * pitch_}, terms);
  for (std::size_t i = 0; i < count; ++i) {
    if (pitch_ == 1) {
      terms[i] = row_at(first + i)[0];
      continue;
    }
    const values later = row_at(std::min(first + i + 4, rows.first + rows.count - 1));
    for (std::size_t at = 0; at < std::min<std::size_t>(later.bytes(), 512); at += cache_line) {
      __builtin_prefetch(static_cast<const char*>(later.data) + at);
    }
    widen(row_at(first + i), terms + i * pitch_);
  }
}

// Calls use(keys, terms, count, next) for a few rows at a time, as doubles that are `pitch_` to a
// row. The keys of a range are checked here, while they are in the cache.
template <class Use>
void keyed_pass::for_each_block(row_range rows, double* present, Use use) const {
  const slices& x = task_.x;
  std::vector<double> terms(std::min(block_rows_, rows.count) * pitch_);
  std::vector<std::int64_t> listed(rows.list != nullptr ? block_rows_ : 0);
  const std::uint64_t last = rows.first + rows.count;
  for (std::uint64_t first = rows.first, reported = first; first < last;) {
    const std::size_t count = std::min(block_rows_, last - first);
    if (rows.list == nullptr) check_keys(task_.x, first, count);
    for (std::size_t i = 0; rows.list != nullptr && i < count; ++i) {
      listed[i] = task_.x.keys[rows.list[first + i]];
    }
    const double* ready = terms.data();
    const bool marks = task_.rule.skip.any() || task_.rule.needs_squares();
    if (x.all.type == dtype::f64 && x.inner == 1 && !marks) {
      ready = x.all.as<double>() + x.start(strip_.first_slice) + first;
    } else {
      read_rows(rows, first, count, terms.data());
    }
    if (marks) mark_skipped(task_.rule, terms.data(), count * pitch_, present);
    const std::size_t step = x.inner * size_of(x.all.type);
    use(rows.list != nullptr ? listed : task_.x.keys.subspan(first), ready, count,
        upcoming{reinterpret_cast<std::uintptr_t>(x.all.data) + (first + count) * step, step});
    first += count;
    if (task_.passed && rows.list == nullptr &&
        (first - reported) * pitch_ >= terms_between_reports) {
      task_.passed(reported, first - reported);
      reported = first;
    }
  }
}

double* keyed_pass::start_table(table_memory& memory, bool onto) const {
  const std::size_t size = form_.parts * pitch_;
  const std::size_t total = keys_ * size;
  double* const cells = memory.reserve(total);
  std::fill_n(cells, size, 0.0);
  std::fill_n(cells, pitch_, form_.no_term);
  if (!task_.rule.needs_squares() && !onto) std::fill_n(cells + size - pitch_, pitch_, -0.0);
  for (std::size_t done = size, most = size; done < total; most = done <= 4096 ? done : most) {
    const std::size_t count = std::min(most, total - done);
    std::copy_n(cells, count, cells + std::exchange(done, done + count));
  }
  for (std::uint64_t key = 0; onto && key < keys_; ++key) {
    const values old =
        values{out_.data, out_.type, 0}.part(place_of(first_key_ + key), strip_.width);
    moving_kernels_for(out_.type, simd_).widen(old, cells + key * size);
  }
  return cells;
}

// Tables can be joined only if they have the same pivots, so those are then chosen first.
void keyed_pass::count_terms(row_range rows, bool with_pivots) {
  counts_.assign(keys_ * pitch_ + tile_lanes, task_.onto ? 1 : 0);
  std::vector<double> present(block_rows_ * pitch_, 1.0);
  const auto tally = [&](std::span<const std::int64_t> keys, const double* terms, std::size_t count,
                         upcoming) {
    for (std::size_t row = 0, at = 0; row < count; ++row) {
      const std::size_t cell = (keys[row] - first_key_) * pitch_;
      for (std::size_t i = 0; i < pitch_; ++i, ++at) {
        counts_[cell + i] += present[at];
        if (with_pivots && present[at] != 0) cells_[cell * form_.parts + i] = terms[at];
      }
    }
  };
  for_each_block(rows, task_.rule.skip.any() ? present.data() : nullptr, tally);
}

void keyed_pass::add_rows(double* cells, row_range rows) const {
  const keyed_table table{cells, static_cast<std::int64_t>(first_key_), pitch_,
                          keys_ * form_.parts * sizeof(double) > max_near_table};
  for_each_block(rows, nullptr, [&](auto... block) { kernels_.scatter(table, block...); });
}

void keyed_pass::write_outputs(std::vector<doubt>& doubts) {
  std::vector<double> results(block_rows_ * pitch_ + tile_lanes);
  for (std::uint64_t first = 0; first < keys_; first += block_rows_) {
    const std::size_t keys = std::min(block_rows_, keys_ - first);
    const double* counts = counts_.empty() ? nullptr : &counts_[first * pitch_];
    kernels_.finish({&cells_[first * form_.parts * pitch_], 0, pitch_}, keys, counts, task_.rule,
                    results.data());
    with_type(out_.type, [&]<class T>(T) {
      T* row = static_cast<T*>(out_.data) + place_of(first_key_ + first);
      for (std::size_t key = 0; key < keys; ++key, row += task_.x.inner) {
        for (std::size_t i = 0, at = key * pitch_; i < strip_.width; ++i, ++at) {
          const double found = results[at];
          if (found == found || (counts != nullptr &&
                                 task_.rule.lacks_terms(static_cast<std::uint64_t>(counts[at])))) {
            row[i] = held_as<T>(found);
          } else {
            doubts.push_back({first_key_ + first + key, strip_.first_slice + i});
          }
        }
      }
    });
  }
}

void keyed_pass::run(std::uint64_t first_key, std::uint64_t keys, row_range rows, unsigned threads,
                     std::vector<doubt>& doubts) {
  first_key_ = first_key;
  keys_ = keys;
  cells_ = start_table(memory_, task_.onto);
  const output_rule& rule = task_.rule;
  if (rule.what != statistic::sum || rule.skip.any()) {
    count_terms(rows, threads > 1 && rule.needs_squares());
  }
  if (threads == 1) {
    add_rows(cells_, rows);
    return write_outputs(doubts);
  }
  std::vector<table_memory> memories(threads);
  std::vector<double*> tables(threads, cells_);
  for (unsigned t = 1; t < threads; ++t) {
    tables[t] = start_table(memories[t], false);
    if (rule.needs_squares()) std::copy_n(cells_, keys * form_.parts * pitch_, tables[t]);
  }
  run_on_threads(threads, [&](unsigned t) {
    const std::uint64_t first = piece_start(rows.count, threads, t);
    add_rows(tables[t],
             {rows.first + first, piece_start(rows.count, threads, t + 1) - first, rows.list});
  });
  for (unsigned t = 1; t < threads; ++t) kernels_.join({cells_, 0, pitch_}, tables[t], keys);
  write_outputs(doubts);
}

}  // namespace sumscope
