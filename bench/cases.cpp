#include "cases.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"

namespace sumscope::bench {

std::string bench_case::name() const {
  std::string text = fmt::format("{}/{}/{}/n={}", subject, name_of(type), data, count);
  if (axis) text += fmt::format("/axis={}", *axis);
  if (!at.given().empty()) text += '/' + at.text();
  return cuda ? text + "/cuda" : text;
}

plan bench_case::make_plan(const strategy& how) const {
  choices chosen;
  chosen.at = at;
  chosen.where = cuda ? backend::cuda : backend::cpu;
  return sumscope::make_plan(how, type, chosen);
}

}  // namespace sumscope::bench
