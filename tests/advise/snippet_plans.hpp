// The plans whose code is compiled: every strategy of the table that has any, in several types.
#pragma once

#include "snippet/snippet.hpp"

namespace sumscope::test {

inline std::vector<plan> snippet_plans(language written_in) {
  using enum dtype;
  const std::pair<dtype, arithmetic> kinds[] = {
      {f32, {f32, f32, ending::sum}},  {f64, {f64, f64, ending::mean}},
      {f32, {f64, f32, ending::mean}}, {f16, {f32, f16, ending::sum}},
      {bf16, {f32, f32, ending::sum}}, {f32, {f32, bf16, ending::mean}}};
  std::vector<plan> plans;
  for (const strategy& how : strategy::all()) {
    const std::string_view name = how.info().name;
    // A race has one outcome when there are two runners and nothing before them, or only one.
    const char* at = name == "gpu-atomic"         ? "grid=1,block=1"
                     : name == "gpu-block-atomic" ? "grid=2,block=96"
                     : name == "threads-atomic"   ? "threads=2"
                                                  : "grid=70,block=64,threads=3,simd=256,offset=3";
    for (const auto& [storage, types] : kinds) {
      // Each type of CUB's takes seconds to compile.
      if (name == "cub" && storage == f64) continue;
      const choices chosen{types.accumulate, types.round_to, types.end, conditions::parse(at),
                           backend::model};
      plan p = make_plan(how, storage, chosen);
      if (write_snippet(p, written_in)) plans.push_back(std::move(p));
    }
    // The passes around a sum are the same for all, but for `simd`'s placing of its terms.
    if (name != "simd" && name != "fixed" && name != "exact") continue;
    for (std::size_t i = 12; i < 6 * all_operations().size(); i += 2) {
      if (!operation(all_operations()[i / 6]).per_slice() || all_operations()[i / 6].matrix)
        continue;
      const auto& [storage, types] = kinds[(i + i / 6) % std::size(kinds)];
      plan p = make_plan(how, storage,
                         {types.accumulate, types.round_to, operation(all_operations()[i / 6], 1),
                          conditions::parse(at), backend::model});
      if (write_snippet(p, written_in)) plans.push_back(std::move(p));
    }
  }
  for (const auto& [storage, types] : kinds) {
    plan p =
        make_plan(strategy::parse("fused"), storage,
                  {types.accumulate, types.round_to, *operation::parse("dot"), {}, backend::model});
    if (write_snippet(p, written_in)) plans.push_back(std::move(p));
  }
  return plans;
}

}  // namespace sumscope::test
