#include <algorithm>

#include "base/number_text.hpp"
#include "gpu_kernels/common/device.hpp"
#include "model/cub_order.hpp"
#include "model/gpu_orders.hpp"
#include "strategy/cub_setting.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

using enum condition;

gpu_grid grid_of(const plan& p) { return {p.at[grid], static_cast<std::uint32_t>(p.at[block])}; }

gpu_race race_of(const plan& p) { return {static_cast<std::uint32_t>(p.at[sms]), p.at[run]}; }

model_ptr two_pass(const plan& p) { return gpu_two_pass_model(p.types, grid_of(p)); }

std::optional<std::string> modelled_version(std::string_view text) {
  const bool known = std::ranges::find(cub_versions, text) != cub_versions.end();
  return known ? std::optional(std::string(text)) : std::nullopt;
}

std::string_view default_version() {
  const auto* built = std::ranges::find(cub_versions, gpu::built_cub().version);
  return built != cub_versions.end() ? *built : "3.0";
}

std::optional<std::string> modelled_architecture(std::string_view text) {
  const cub_architecture* arch = find_cub_architecture(text);
  return arch != nullptr ? std::optional(std::string(arch->name)) : std::nullopt;
}

std::optional<std::string> possible_blocks(std::string_view text) {
  const std::uint64_t blocks = parse_count(text).value_or(0);
  return blocks >= 1 && blocks <= max_cub_blocks ? std::optional(std::to_string(blocks))
                                                 : std::nullopt;
}

model_ptr cub(const plan& p) { return cub_model(p.types, p.storage, cub_setting_of(p)); }

}  // namespace

parameter gpu_architecture() {
  return {"arch", "sm_90", "sm_70, sm_75, sm_80, sm_86, sm_89, sm_90, sm_100 or sm_120",
          modelled_architecture};
}

std::vector<strategy_info> gpu_strategies() {
  return {
      {.name = "gpu-atomic",
       .summary = "one atomic addition for each element, in the storage type",
       .depends_on = {grid, block, sms, run, shuffle},
       .obeys = {offset},
       .accumulator = accumulator_rule::storage,
       .make_model =
           [](const plan& p) { return gpu_atomic_model(p.types, grid_of(p), race_of(p)); },
       .cuda = gpu::kernel::atomic,
       .outputs = &gpu_atomic_outputs},
      {.name = "gpu-block-atomic",
       .summary = "a tree in each block, then one atomic addition for each block",
       .depends_on = {grid, block, sms, run, shuffle},
       .obeys = {offset},
       .make_model =
           [](const plan& p) { return gpu_block_atomic_model(p.types, grid_of(p), race_of(p)); },
       .cuda = gpu::kernel::block_atomic},
      {.name = "gpu-two-pass",
       .summary = "a tree in each block, joined in order by a second kernel",
       .depends_on = {grid, block, shuffle},
       .obeys = {offset},
       .make_model = two_pass,
       .cuda = gpu::kernel::two_pass},
      {.name = "gpu-single-pass",
       .summary = "a tree in each block, joined in order by the last block to finish",
       .depends_on = {grid, block, shuffle},
       .obeys = {offset},
       .make_model = two_pass,
       .cuda = gpu::kernel::single_pass},
      {.name = "gpu-kahan",
       .summary = "as gpu-two-pass, with compensation",
       .depends_on = {grid, block, shuffle},
       .obeys = {offset},
       .make_model = [](const plan& p) { return gpu_kahan_model(p.types, grid_of(p)); },
       .cuda = gpu::kernel::kahan},
      {.name = "cub",
       .summary = "NVIDIA's cub::DeviceReduce::Sum",
       .parameters = {{"version", default_version(), "2.8, 3.0, 3.1 or 3.2", modelled_version},
                      gpu_architecture(),
                      {"blocks", "", "1 to 8", possible_blocks},
                      {"blocks64", "", "1 to 8", possible_blocks}},
       .depends_on = {offset, sms, shuffle},
       .make_model = cub,
       .cuda = gpu::kernel::cub},
  };
}

}  // namespace sumscope
