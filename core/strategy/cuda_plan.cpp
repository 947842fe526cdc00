#include "strategy/cuda_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.hpp"
#include "model/cub_order.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

bool has_kernel_for(gpu::kernel which, dtype storage, dtype accumulator) {
  if (which == gpu::kernel::exact) return true;
  if (which == gpu::kernel::cub) return accumulator == default_accumulator(storage);
  return holds(accumulator, storage) && (size_of(accumulator) != 2 || which == gpu::kernel::atomic);
}

// Whether the model of `arch` launches what CUB really will. Its tuning follows the architecture
// that the code was compiled for, and its grid the registers of the machine code. The grid shows in
// the scratch memory: one sum for each block, in whole 256 bytes, and 255 bytes for alignment.
bool launches_as(const cub_architecture& arch, const gpu::card& card, const plan& p) {
  const dtype accumulator = p.types.accumulate;
  constexpr std::uint64_t count = 1 << 20;
  const cub_tuning modelled = tuning_of_cub(arch.number, accumulator, count);
  if (modelled != tuning_of_cub(card.kernel_architecture, accumulator, count)) return false;
  const std::uint64_t blocks = largest_cub_grid(arch, card.sms, modelled);
  const std::size_t bytes =
      gpu::scratch_bytes({gpu::kernel::cub, {nullptr, p.storage, 1, count, nullptr, accumulator}});
  return bytes / 256 == divide_up(blocks * size_of(accumulator), 256);
}

std::optional<std::string> fit_cub(plan& p, const gpu::card& card) {
  const std::string built = gpu::built_cub().version;
  if (std::ranges::find(cub_versions, built) == cub_versions.end()) {
    return fmt::format("this build has CUB {}, which is not modelled", built);
  }
  if (p.how.setting("version") != built) {
    return fmt::format("this build has CUB {}, not {}", built, p.how.setting("version"));
  }
  if (p.how.was_given("arch")) {
    if (launches_as(*find_cub_architecture(p.how.setting("arch")), card, p)) return std::nullopt;
    return fmt::format("on this sm_{} GPU, with code for sm_{}, CUB does not add as on {}",
                       card.architecture, card.kernel_architecture, p.how.setting("arch"));
  }
  // The card's own name if it fits, and otherwise that of the newest which does.
  const cub_architecture* found = nullptr;
  for (const cub_architecture& arch : cub_architectures) {
    if (!launches_as(arch, card, p)) continue;
    found = &arch;
    if (arch.number == card.architecture) break;
  }
  if (found == nullptr) {
    return fmt::format("CUB's launch on this sm_{} GPU is not modelled", card.architecture);
  }
  p.how = strategy::parse(fmt::format("cub:version={},arch={}", built, found->name));
  return std::nullopt;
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
