#include "strategy/cuda_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.hpp"
#include "model/cub_order.hpp"
#include "number/pieces.hpp"
#include "strategy/cub_setting.hpp"

namespace sumscope {
namespace {

bool has_kernel_for(gpu::kernel which, dtype storage, dtype accumulator) {
  if (which == gpu::kernel::exact) return true;
  if (which == gpu::kernel::cub) return accumulator == default_accumulator(storage);
  return holds(accumulator, storage) && (size_of(accumulator) != 2 || which == gpu::kernel::atomic);
}

// A count for each of `cub_setting::blocks`.
constexpr std::array<std::uint64_t, 2> cub_counts = {1 << 20, std::uint64_t{1} << 32};

// Whether the model launches what CUB really will. Its tuning follows the architecture that the
// code was compiled for, and its grid the registers of the machine code. The grid shows in the
// scratch memory: one sum for each block, in whole 256 bytes, and 255 bytes for alignment.
bool launches_as(const cub_setting& setting, const gpu::card& card, const plan& p,
                 std::uint64_t count) {
  const dtype accumulator = p.types.accumulate;
  if (tuning_of_cub(setting.arch.number, accumulator, count) !=
      tuning_of_cub(card.kernel_architecture, accumulator, count)) {
    return false;
  }
  const std::uint64_t blocks = largest_cub_grid(setting, accumulator, count);
  const std::size_t bytes =
      gpu::scratch_bytes({gpu::kernel::cub, {nullptr, p.storage, 1, count, nullptr, accumulator}});
  return bytes / 256 == divide_up(blocks * size_of(accumulator), 256);
}

bool launches_as(const cub_setting& setting, const gpu::card& card, const plan& p) {
  return std::ranges::all_of(
      cub_counts, [&](std::uint64_t count) { return launches_as(setting, card, p, count); });
}

// Keeps any `blocks` that `setting` has, and sets them only where no architecture fits without.
std::optional<cub_setting> find_cub_setting(cub_setting setting, const gpu::card& card,
                                            const plan& p) {
  // The card's own name if it fits, and otherwise that of the newest which does.
  std::optional<cub_setting> found;
  for (const cub_architecture& arch : cub_architectures) {
    setting.arch = arch;
    if (!launches_as(setting, card, p)) continue;
    found = setting;
    if (arch.number == card.architecture) break;
  }
  if (found) return found;

  setting.arch = cub_architectures.front();
  for (const cub_architecture& arch : cub_architectures) {
    if (arch.number <= card.kernel_architecture) setting.arch = arch;
  }
  for (std::size_t i = 0; i < cub_counts.size(); ++i) {
    if (setting.blocks[i] != 0) continue;
    int fitting = 0;
    cub_setting tried = setting;
    for (tried.blocks[i] = 1; tried.blocks[i] <= max_cub_blocks; ++tried.blocks[i]) {
      if (!launches_as(tried, card, p, cub_counts[i])) continue;
      setting = tried;
      ++fitting;
    }
    // With a dozen multiprocessors or fewer, two grids can need the same scratch memory.
    if (fitting != 1) return std::nullopt;
  }
  return launches_as(setting, card, p) ? std::optional(setting) : std::nullopt;
}

std::string text_of(const cub_setting& setting) {
  std::string text = fmt::format("cub:version={},arch={}", setting.version, setting.arch.name);
  for (std::size_t i = 0; i < cub_block_keys.size(); ++i) {
    if (setting.blocks[i] != 0) text += fmt::format(",{}={}", cub_block_keys[i], setting.blocks[i]);
  }
  return text;
}

std::optional<std::string> fit_cub(plan& p, const gpu::card& card) {
  const std::string built = gpu::built_cub().version;
  if (std::ranges::find(cub_versions, built) == cub_versions.end()) {
    return fmt::format("this build has CUB {}, which is not modelled", built);
  }
  if (p.how.setting("version") != built) {
    return fmt::format("this build has CUB {}, not {}", built, p.how.setting("version"));
  }
  const cub_setting asked = cub_setting_of(p);
  if (p.how.was_given("arch") && launches_as(asked, card, p)) return std::nullopt;
  const std::optional<cub_setting> found = find_cub_setting(asked, card, p);
  if (found && !p.how.was_given("arch")) {
    p.how = strategy::parse(text_of(*found));
    return std::nullopt;
  }
  cub_setting open = asked;
  open.blocks = {};
  const std::optional<cub_setting> own = find_cub_setting(open, card, p);
  if (!own) return fmt::format("CUB's launch on this sm_{} GPU is not modelled", card.architecture);
  return fmt::format("on this sm_{} GPU, with code for sm_{}, CUB adds as {}, not as {}",
                     card.architecture, card.kernel_architecture, text_of(*own), text_of(asked));
}

}  // namespace

std::variant<plan, std::string> fit_to_card(plan p) {
  const strategy_info& info = p.how.info();
  const std::variant<gpu::card, std::string> found = gpu::find_card();
  if (const auto* reason = std::get_if<std::string>(&found)) return *reason;
  const auto& card = std::get<gpu::card>(found);

  if (!info.cuda) return fmt::format("{} has no CUDA kernel", info.name);
  if (!has_kernel_for(*info.cuda, p.storage, p.types.accumulate)) {
    return fmt::format("no CUDA kernel of {} adds {} values in {}", info.name, name_of(p.storage),
                       name_of(p.types.accumulate));
  }
  // Older code emulates them with a loop in which every thread of the grid retries for each one
  // that succeeds, so a long input would seem to hang.
  if (*info.cuda == gpu::kernel::atomic && p.types.accumulate == dtype::bf16 &&
      card.kernel_architecture < 90) {
    return fmt::format("bf16 atomics need code for sm_90, and this GPU runs code for sm_{}",
                       card.kernel_architecture);
  }
  if (p.defaulted.contains(condition::sms)) p.at.set(condition::sms, card.sms);
  if (p.at.has(condition::sms) && p.at[condition::sms] != card.sms) {
    return fmt::format("this GPU has {} multiprocessors, not {}", card.sms, p.at[condition::sms]);
  }
  if (*info.cuda == gpu::kernel::cub) {
    if (std::optional<std::string> reason = fit_cub(p, card)) return *reason;
  }
  p.where = backend::cuda;
  return p;
}

device_task device_task_of(const plan& p) {
  return {p.how.info().cuda.value(),
          p.types,
          {static_cast<std::uint32_t>(p.at[condition::grid]),
           static_cast<std::uint32_t>(p.at[condition::block])},
          p.at[condition::offset]};
}

}  // namespace sumscope
