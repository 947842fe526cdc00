// The parameters of the strategy `cub`, as its model takes them.
#pragma once

#include <algorithm>

#include "model/cub_order.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

/// The keys of `cub_setting::blocks`.
inline constexpr std::array<std::string_view, 2> cub_block_keys = {"blocks", "blocks64"};
/// 2048 threads in blocks of 256.
inline constexpr unsigned max_cub_blocks = 8;

inline cub_setting cub_setting_of(const plan& p) {
  cub_setting setting{*std::ranges::find(cub_versions, p.how.setting("version")),
                      *find_cub_architecture(p.how.setting("arch")),
                      static_cast<std::uint32_t>(p.at[condition::sms]), p.at[condition::offset]};
  for (std::size_t i = 0; i < cub_block_keys.size(); ++i) {
    if (!p.how.was_given(cub_block_keys[i])) continue;
    setting.blocks[i] = static_cast<unsigned>(p.how.number(cub_block_keys[i]));
  }
  return setting;
}

}  // namespace sumscope
