#include "operation/operation.hpp"

#include <fmt/format.h>

#include <sumscope/running.hpp>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"

namespace sumscope {
namespace {

constexpr operation_info operation_table[] = {
    {.name = "sum", .title = "sum"},
    {.name = "mean", .title = "mean", .end = ending::mean},
    {.name = "var",
     .title = "variance",
     .terms = term_rule::deviations,
     .formula = "a two-pass variance"},
    {.name = "std",
     .title = "standard deviation",
     .terms = term_rule::deviations,
     .root = true,
     .formula = "a two-pass variance"},
    {.name = "dot",
     .title = "dot product",
     .terms = term_rule::products,
     .operands = 2,
     .formula = "a dot product"},
    {.name = "norm",
     .title = "norm",
     .terms = term_rule::products,
     .root = true,
     .formula = "a norm"},
    {.name = "cumsum", .title = "prefix sum", .scope = term_scope::prefix},
    {.name = "matmul",
     .title = "dot product",
     .terms = term_rule::products,
     .operands = 2,
     .formula = "a dot product",
     .matrix = true},
};

}  // namespace

std::span<const operation_info> all_operations() { return operation_table; }

std::optional<operation> operation::parse(std::string_view name) {
  for (const operation_info& info : operation_table) {
    if (info.name == name) return info;
  }
  return std::nullopt;
}

statistic operation::as_statistic() const {
  if (is_centred()) return takes_root() ? statistic::std : statistic::var;
  return end() == ending::mean ? statistic::mean : statistic::sum;
}

slices operation::outputs_of(const slices& x) const {
  const std::uint64_t lengths[] = {1, x.length, window_count(x.length, window_), x.key_count};
  return {{}, x.outer, lengths[static_cast<int>(scope())], x.inner};
}

std::string op_text(std::string_view name, std::uint64_t window, bool keyed) {
  if (window != 0) return fmt::format("rolling {} {}", window, name);
  return fmt::format("{}{}", keyed ? "keyed " : "", name);
}

std::string_view title_of(term_scope scope) {
  constexpr std::string_view titles[] = {"", "prefix sums", "windows", "sums by key"};
  return titles[static_cast<int>(scope)];
}

void operation::check_operands(values x, values with) const {
  if (!takes_two() || (x.count == with.count && (x.type == with.type || x.count == 0))) return;
  if (with.data == nullptr) {
    throw error(fmt::format("a {} needs a second input, which this has not", title()));
  }
  throw error(fmt::format("a {} needs factors of one type and length, not {} {} and {} {} values",
                          title(), x.count, name_of(x.type), with.count, name_of(with.type)));
}

std::string operation_names(bool (operation::*trait)() const, std::string_view last) {
  std::vector<std::string> names;
  for (const operation op : operation_table) {
    if (trait == nullptr || (op.*trait)()) names.emplace_back(op.name());
  }
  return join_words(names, last);
}

}  // namespace sumscope
