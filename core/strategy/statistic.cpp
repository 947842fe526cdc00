#include "strategy/statistic.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

std::string_view op_name(operation op, statistic stat) {
  constexpr std::string_view names[] = {"", "var", "std", "dot"};
  return stat ? names[static_cast<int>(stat.what)] : name_of(op);
}

std::string_view op_title(operation op, statistic stat) {
  constexpr std::string_view titles[] = {"", "variance", "standard deviation", "dot product"};
  return stat ? titles[static_cast<int>(stat.what)] : name_of(op);
}

bool choose_op(choices& chosen, std::string_view name) {
  using kind = statistic::kind;
  const operation op = name == name_of(operation::mean) ? operation::mean : operation::sum;
  for (const kind what : {kind::none, kind::var, kind::std, kind::dot}) {
    if (name != op_name(op, {what})) continue;
    chosen.op = op;
    chosen.stat.what = what;
    return true;
  }
  return false;
}

void check_operands(statistic stat, values x, values with) {
  if (!stat.is_dot() || (x.count == with.count && (x.type == with.type || x.count == 0))) return;
  if (with.data == nullptr) throw error("a dot product needs a second input, which this has not");
  throw error(
      fmt::format("a dot product needs factors of one type and length, not {} {} and {} {} values",
                  x.count, name_of(x.type), with.count, name_of(with.type)));
}

}  // namespace sumscope
