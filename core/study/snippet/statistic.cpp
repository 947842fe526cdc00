// C++ for a variance or a dot product: the strategy's own sum, and the passes around it.
#include <fmt/format.h>

#include "base/number_text.hpp"
#include "study/snippet/draft.hpp"

namespace sumscope::study {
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

constexpr std::string_view cpp_dot = R"($R $F(std::span<const $T> x, std::span<const $T> y) {
$COPY  for (std::size_t i = 0; i < x.size(); ++i) terms[i] *= $A(y[i]);
  const double total = reduce_sum(terms);
  return $END;
}
)";

constexpr std::string_view cpp_spread = R"($R $F(std::span<const $T> x) {
  constexpr std::size_t ddof = $DDOF;
  if (x.size() <= ddof) return NAN;
$COPY  const $A mean = $A(reduce_sum(terms) / double(x.size()));
  for ($A& term : terms) term = (term - mean) * (term - mean);
  const double total = $SPREAD;
  return $END;
}
)";

std::string cpp_type(dtype type) {
  if (size_of(type) == 2) return fmt::format("sumscope::{}", name_of(type));
  return type == dtype::f64 ? "double" : "float";
}

// The type in which a standard deviation takes its root.
dtype working_type(const plan& p) {
  return holds(p.types.round_to, p.types.accumulate) ? p.types.round_to : p.types.accumulate;
}

snippet_draft exact_in_cpp(const plan& p) {
  const unsigned threads = p.cpu_execution().threads;
  return {.imports = {"#include <sumscope/statistics.hpp>  // link sumscope::sum"},
          .text = fmt::format(
              "$R $F(std::span<const $T> x{}) {{\n  return sumscope::exact_{}<$R>(x, {}{});\n}}\n",
              p.stat.is_dot() ? ", std::span<const $T> y" : "", op_name(p),
              p.stat.is_dot() ? "y" : fmt::format("/*ddof=*/{}", p.stat.ddof),
              threads == 1 ? "" : fmt::format(", {{.threads = {}}}", threads)),
          .blanks = {{"T", cpp_type(p.storage)}, {"R", cpp_type(p.types.round_to)}},
          .calls_library = true};
}

void add_cpp_passes(snippet_draft& d, const plan& p) {
  d.imports.insert({"#include <cmath>", "#include <vector>"});
  d.text += '\n';
  plan ending = p;
  ending.types.accumulate = dtype::f64;
  draft_c_ending(d, ending, "");
  d.blanks["A"] = cpp_type(p.types.accumulate);
  d.blanks["COPY"] = p.depends_on().contains(condition::offset) ? cpp_placed_terms : cpp_terms;
  const std::string variance = "reduce_sum(terms) / double(x.size() - ddof)";
  d.blanks["SPREAD"] = p.stat.is_std()
                           ? fmt::format("std::sqrt({}({}))", cpp_type(working_type(p)), variance)
                           : variance;
  draft_cpp_storage(d, p.storage);
  d.text += p.stat.is_dot() ? cpp_dot : cpp_spread;
}

}  // namespace

std::optional<snippet_draft> draft_cpp_statistic(const plan& p) {
  if (p.how.info().name == "exact") return exact_in_cpp(p);
  plan sum = p;
  sum.stat = {};
  sum.storage = sum.types.round_to = p.types.accumulate;
  std::optional<snippet_draft> d = adds_natively(p) ? draft_cpp(sum) : std::nullopt;
  if (!d) return d;
  d->blanks["F"] = "reduce_sum";
  d->text = filled(*d);
  d->blanks.clear();
  d->calls_library = false;
  add_cpp_passes(*d, p);
  d->blanks["DDOF"] = std::to_string(p.stat.ddof);
  return d;
}

}  // namespace sumscope::study
