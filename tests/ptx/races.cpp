#include "ptx/races.hpp"

#include <bit>

#include "ptx/program.hpp"

namespace sumscope::ptx {
namespace {

bool same_warp(unsigned a, unsigned b) { return a / warp_size == b / warp_size; }

}  // namespace

std::optional<unsigned> race_detector::visit::rival(accessor by) const {
  if (time < by.last_barrier) return std::nullopt;
  for (const unsigned earlier : {thread, other}) {
    if (earlier == by.thread) continue;
    if (!same_warp(earlier, by.thread) || time >= by.last_warp_sync) return earlier;
  }
  return std::nullopt;
}

void race_detector::visit::add(accessor by) {
  if (time < by.last_barrier) {
    other = by.thread;
  } else if (!same_warp(thread, by.thread)) {
    other = thread;
  } else if (same_warp(other, by.thread)) {
    if (time < by.last_warp_sync) {
      other = by.thread;
    } else if (thread != by.thread) {
      other = thread;
    }
  }
  thread = by.thread;
  time = by.now;
}

std::optional<unsigned> race_detector::record(std::size_t offset, std::size_t size, access kind,
                                              accessor by) {
  if (const int needed = std::countr_zero(offset | size); needed < shift_) {
    std::vector<cell> finer(cells_.size() << (shift_ - needed));
    for (std::size_t i = 0; i < finer.size(); ++i) finer[i] = cells_[i >> (shift_ - needed)];
    cells_ = std::move(finer);
    shift_ = needed;
  }
  const bool plain_write = kind == access::write || kind == access::rewrite;
  for (std::size_t i = offset >> shift_; i < (offset + size) >> shift_; ++i) {
    cell& seen = cells_[i];
    std::optional<unsigned> rival;
    if (kind != access::rewrite) rival = seen.write.rival(by);
    if (!rival && (plain_write || kind == access::atomic_write)) rival = seen.read.rival(by);
    if (!rival && (plain_write || kind == access::read)) rival = seen.atomic.rival(by);
    if (rival) return rival;
    if (plain_write) seen.write.add(by);
    if (kind == access::read) seen.read.add(by);
    if (kind == access::atomic_write) seen.atomic.add(by);
  }
  return std::nullopt;
}

}  // namespace sumscope::ptx
