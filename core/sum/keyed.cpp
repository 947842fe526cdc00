#include "sum/keyed.hpp"

#include <atomic>
#include <mutex>

#include "number/pieces.hpp"
#include "sum/environment.hpp"
#include "sum/keyed_pass.hpp"
#include "sum/term_totals.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

constexpr std::size_t widest_strip = 1024;
// Rows whose table would be larger than this are sorted by key, and taken a batch of keys at a
// time.
constexpr std::uint64_t max_table_bytes = 2 << 20;
constexpr std::uint64_t key_batch_bytes = 32 << 10;
// Up to this many doubts are settled in one pass over the rows, with 2.3 KB each.
constexpr std::size_t max_doubts_at_once = 4096;

class keyed_summation {
 public:
  keyed_summation(const keyed_task& task, execution how, output_array out)
      : task_(task), how_(how), out_(out) {}

  void run() {
    const slices& x = task_.x;
    for (std::uint64_t slice = 0; slice < x.count();) {
      const std::uint64_t left = x.inner - slice % x.inner;
      const std::size_t width = left < tile_lanes ? 1 : std::min(left, widest_strip);
      sum_strip({slice, width});
      slice += width;
    }
    if (doubts_.empty()) return;
    std::ranges::sort(doubts_);
    sorted_ || doubts_.size() > max_doubts_at_once ? settle_key_by_key() : settle_in_one_pass();
  }

 private:
  void sum_strip(slice_strip strip) {
    const std::uint64_t keys = task_.x.key_count;
    const std::uint64_t rows = task_.x.length;
    const std::uint64_t key_bytes =
        strip.pitch() * bounded_form::of(task_.rule).parts * sizeof(double);
    // A term takes about as long as summing 16 bytes.
    const unsigned threads = useful_threads(how_.threads, rows * strip.width * 16);
    if (strip.width == 1 || keys * key_bytes <= max_table_bytes) {
      // Starting and joining a table costs what some four rows for each key do.
      const auto tables =
          static_cast<unsigned>(std::clamp<std::uint64_t>(rows / keys / 8, 1, threads));
      return keyed_pass(task_, how_.simd, out_, strip).run(0, keys, {0, rows}, tables, doubts_);
    }
    if (!sorted_) {
      check_keys(task_.x, 0, rows);
      sorted_.emplace(task_.x);
    }
    const std::uint64_t batch = divide_up(key_batch_bytes, key_bytes);
    std::atomic<std::uint64_t> next = 0;
    std::mutex merging;
    run_on_threads(threads, [&](unsigned) {
      keyed_pass pass(task_, how_.simd, out_, strip);
      std::vector<doubt> doubts;
      for (std::uint64_t first = 0; (first = next.fetch_add(batch)) < keys;) {
        const std::uint64_t count = std::min(batch, keys - first);
        const std::span<const std::uint64_t> list = sorted_->of(first, count);
        pass.run(first, count, {0, list.size(), list.data()}, 1, doubts);
      }
      const std::lock_guard lock(merging);
      doubts_.insert(doubts_.end(), doubts.begin(), doubts.end());
    });
  }

  void write(const doubt& d, term_totals& totals) const {
    const slices outputs{{}, task_.x.outer, task_.x.key_count, task_.x.inner};
    const std::uint64_t place = outputs.start(d.slice) + d.key * outputs.inner;
    // An old value is never missing, so it does not go by the rule.
    if (task_.onto) {
      term_totals old;
      old.add(out_[place]);
      totals.merge(old);
    }
    out_.set(place, totals.round());
  }

  std::vector<bool> doubted_keys() const {
    std::vector<bool> wanted(task_.x.key_count);
    for (const doubt& d : doubts_) wanted[d.key] = true;
    return wanted;
  }

  void settle_key_by_key() {
    if (!sorted_) sorted_.emplace(task_.x, doubted_keys());
    term_totals totals(task_.rule);
    for (const doubt& d : doubts_) {
      const strided x = strided::of(task_.x, d.slice);
      totals.clear();
      for (const std::uint64_t row : sorted_->of(d.key)) totals.add(x[row]);
      write(d, totals);
    }
  }

  void settle_in_one_pass() const {
    std::vector<std::uint16_t> firsts(task_.x.key_count, max_doubts_at_once);
    for (std::size_t i = doubts_.size(); i-- > 0;) firsts[doubts_[i].key] = i;
    std::vector totals(doubts_.size(), term_totals(task_.rule));
    const std::uint64_t piece = divide_up(1 << 20, task_.x.inner);
    for (std::uint64_t row = 0; row < task_.x.length; ++row) {
      const auto key = static_cast<std::uint64_t>(task_.x.keys[row]);
      for (std::size_t i = firsts[key]; i < doubts_.size() && doubts_[i].key == key; ++i) {
        totals[i].add(strided::of(task_.x, doubts_[i].slice)[row]);
      }
      if (task_.passed && (row + 1) % piece == 0) task_.passed(row + 1 - piece, piece);
    }
    for (std::size_t i = 0; i < doubts_.size(); ++i) write(doubts_[i], totals[i]);
  }

  const keyed_task& task_;
  execution how_;
  output_array out_;
  std::optional<rows_by_key> sorted_;
  std::vector<doubt> doubts_;
};

}  // namespace

void exact_keyed(const keyed_task& task, execution how, output_array out) {
  const default_environment environment;
  if (task.x.key_count == 0 || task.x.count() == 0) return check_keys(task.x, 0, task.x.length);
  keyed_summation(task, how, out).run();
}

}  // namespace sumscope
