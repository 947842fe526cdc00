// Whether and how a plan runs on this machine's GPU.
#pragma once

#include "strategy/device_job.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

/// The plan on the `cuda` backend, with the card's own values where the user chose none, or why the
/// card cannot run it.
std::variant<plan, std::string> fit_to_card(plan p);

/// For a plan that `fit_to_card` returned.
device_task device_task_of(const plan& p);

}  // namespace sumscope
