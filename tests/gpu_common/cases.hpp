#pragma once

#include <fmt/format.h>

#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {

inline choices on_card(std::string_view at = "") {
  choices chosen;
  chosen.at = conditions::parse(at);
  chosen.where = backend::cuda;
  return chosen;
}

inline plan plan_of(std::string_view name, dtype storage, const choices& chosen) {
  return make_plan(strategy::parse(name), storage, chosen);
}

inline std::string describe(const plan& p, std::uint64_t length) {
  return fmt::format("{} of {} {} in {} at {}", p.how.text(), length, name_of(p.storage),
                     name_of(p.types.accumulate), p.at.text());
}

/// Whole and partial warps, one block and many, and far more blocks than there are terms.
inline constexpr const char* launch_shapes[] = {
    "grid=1,block=1",    "grid=3,block=7",    "grid=1,block=32",         "grid=2,block=33",
    "grid=70,block=2",   "grid=5,block=96",   "grid=9,block=100",        "grid=528,block=256",
    "grid=2,block=1000", "grid=3,block=1024", "grid=2147483647,block=65"};

}  // namespace sumscope::test
