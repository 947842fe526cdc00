// C++ for a statistic: the strategy's own sum, and the passes around it.
#include <fmt/format.h>

#include "base/number_text.hpp"
#include "snippet/draft.hpp"
#include "strategy/statistic_job.hpp"

namespace sumscope {
namespace {

constexpr std::string_view cpp_terms = "  std::vector<$A> terms(x.begin(), x.end());\n";

constexpr std::string_view cpp_placed_terms =
    R"(  // The order follows the address, so the terms start as far past a boundary as x does.
  std::vector<$A> room(x.size() + 64);
  const std::size_t lead = (reinterpret_cast<std::uintptr_t>(x.data()) / sizeof(x[0]) -
                            reinterpret_cast<std::uintptr_t>(room.data()) / sizeof($A)) % 64;
  const std::span<$A> terms(room.data() + lead, x.size());
  std::copy(x.begin(), x.end(), terms.begin());
)";

constexpr std::string_view cpp_products = R"($R $F(std::span<const $T> x$OTHER) {
$COPY  for (std::size_t i = 0; i < x.size(); ++i) terms[i] *= $A($BY[i]);
  const double total = $SUM;
  return $END;
}
)";

constexpr std::string_view cpp_spread = R"($R $F(std::span<const $T> x) {
  constexpr std::size_t ddof = $DDOF;
  if (x.size() <= ddof) return NAN;
$COPY  const $A mean = $A(reduce_sum(terms) / double(x.size()));
  for ($A& term : terms) term = (term - mean) * (term - mean);
  const double total = $SUM;
  return $END;
}
)";

const char* other_parameter(const plan& p) {
  return p.op.takes_two() ? ", std::span<const $T> y" : "";
}

snippet_draft exact_in_cpp(const plan& p) {
  const unsigned threads = p.cpu_execution().threads;
  std::string arguments = p.op.takes_two() ? "x, y" : "x";
  if (p.op.is_centred()) arguments += fmt::format(", /*ddof=*/{}", p.op.ddof());
  if (threads != 1) arguments += fmt::format(", {{.threads = {}}}", threads);
  return {.imports = {"#include <sumscope/statistics.hpp>  // link sumscope::sum"},
          .text = fmt::format(
              "$R $F(std::span<const $T> x{}) {{\n  return sumscope::exact_{}<$R>({});\n}}\n",
              other_parameter(p), p.op.name(), arguments),
          .blanks = {{"T", cpp_type(p.storage)}, {"R", cpp_type(p.types.round_to)}},
          .calls_library = true};
}

void add_cpp_passes(snippet_draft& d, const plan& p) {
  d.imports.insert({"#include <cmath>", "#include <vector>"});
  d.text += '\n';
  plan last = p;
  last.types.accumulate = dtype::f64;
  draft_c_ending(d, last, "");
  d.blanks["A"] = cpp_type(p.types.accumulate);
  d.blanks["COPY"] = p.depends_on().contains(condition::offset) ? cpp_placed_terms : cpp_terms;
  std::string sum = "reduce_sum(terms)";
  if (p.op.is_centred()) sum += " / double(x.size() - ddof)";
  if (p.op.takes_root())
    sum = fmt::format("std::sqrt({}({}))", cpp_type(working_type(p.types)), sum);
  d.blanks["SUM"] = sum;
  d.blanks["OTHER"] = other_parameter(p);
  d.blanks["BY"] = p.op.takes_two() ? "y" : "x";
  draft_cpp_storage(d, p.storage);
  d.text += p.op.is_centred() ? cpp_spread : cpp_products;
}

}  // namespace

std::string cpp_type(dtype type) {
  if (size_of(type) == 2) return fmt::format("sumscope::{}", name_of(type));
  return type == dtype::f64 ? "double" : "float";
}

std::optional<snippet_draft> draft_cpp_statistic(const plan& p) {
  if (p.op.is_matrix() || p.how.info().products != nullptr) return draft_cpp_product(p);
  if (p.how.info().installed == installed_sum::exact) return exact_in_cpp(p);
  plan sum = p.computing(ending::sum);
  sum.storage = sum.types.round_to = p.types.accumulate;
  std::optional<snippet_draft> d = adds_natively(p) ? draft_cpp(sum) : std::nullopt;
  if (!d) return d;
  d->blanks["F"] = "reduce_sum";
  d->text = filled(*d);
  d->blanks.clear();
  d->calls_library = false;
  add_cpp_passes(*d, p);
  d->blanks["DDOF"] = std::to_string(p.op.ddof());
  return d;
}

}  // namespace sumscope
