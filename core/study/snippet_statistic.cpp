// Code for a variance or a dot product: the strategy's own sum, and the passes around it.
#include <fmt/core.h>

#include "base/number_text.hpp"
#include "study/snippet_draft.hpp"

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

constexpr std::string_view python_nearest = R"(def nearest(true):
    """A Fraction, rounded once to {name}."""
    size = abs(true)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, {least}) - {fraction})
    size = round(size / unit) * unit
    rounded = float(size) if size < 2**{limit} else math.inf
    return $R(-rounded if true < 0 else rounded)


)";

constexpr std::string_view python_exact_dot = R"(def $F(x, y):
    x, y = np.ravel(x).astype(np.float64), np.ravel(y).astype(np.float64)
    special = ~(np.isfinite(x) & np.isfinite(y))
    if special.any():
        return $R(np.sum(x[special] * y[special]))
    if len(x) and ((x == 0) | (y == 0)).all():
        return $R(np.cumsum(x * y)[-1])
    return nearest(sum((Fraction(a) * Fraction(b) for a, b in zip(x, y)), Fraction(0)))
)";

constexpr std::string_view python_exact_spread = R"(def $F(x, ddof=$DDOF):
    x = np.ravel(x).astype(np.float64)
    if len(x) <= ddof or not np.isfinite(x).all():
        return $R(np.nan)
    terms = [Fraction(a) for a in x]
    true = (sum(a * a for a in terms) - sum(terms) ** 2 / len(x)) / (len(x) - ddof)
)";

constexpr std::string_view python_root = R"(    square = true * 4**1100
    root = math.isqrt(int(square))
    # An odd last bit stands for whatever the whole root leaves out.
    return nearest(Fraction(2 * root + (root * root != square), 2**1101))
)";

constexpr std::string_view python_dot = R"(def $F(x, y):
    return $NEAREST(reduce_sum(np.ravel(x).astype($A) * np.ravel(y).astype($A)))
)";

constexpr std::string_view python_spread = R"(def $F(x, ddof=$DDOF):
    x = np.ravel(x).astype($A)
    if len(x) <= ddof:
        return $R(np.nan)
    differences = x - $A(float(reduce_sum(x)) / len(x))
    variance = float(reduce_sum(differences * differences)) / (len(x) - ddof)
    return $NEAREST($SPREAD)
)";

std::string cpp_type(dtype type) {
  if (size_of(type) == 2) return fmt::format("sumscope::{}", name_of(type));
  return type == dtype::f64 ? "double" : "float";
}

std::string numpy_type(dtype type) { return type == dtype::f64 ? "np.float64" : "np.float32"; }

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

snippet_draft exact_in_python(const plan& p) {
  const format f = format_of(p.types.round_to);
  snippet_draft d;
  d.imports.insert("import math\nfrom fractions import Fraction\n\nimport numpy as np\n");
  d.blanks["R"] = numpy_type(p.types.round_to);
  d.text =
      fmt::format(python_nearest, fmt::arg("name", name_of(p.types.round_to)),
                  fmt::arg("least", 1 - f.max_exponent()), fmt::arg("fraction", f.fraction_bits()),
                  fmt::arg("limit", f.max_exponent() + 1));
  if (p.stat.is_dot()) {
    d.text += python_exact_dot;
  } else {
    d.text.append(python_exact_spread)
        .append(p.stat.is_std() ? python_root : "    return nearest(true)\n");
  }
  return d;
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

void add_python_passes(snippet_draft& d, const plan& p) {
  d.text += "\n\n";
  d.blanks["NEAREST"] = draft_python_rounding(d, p.types.round_to);
  d.blanks["A"] = numpy_type(p.types.accumulate);
  d.blanks["R"] = numpy_type(p.types.round_to);
  d.blanks["SPREAD"] = p.stat.is_std()
                           ? fmt::format("np.sqrt({}(variance))", numpy_type(working_type(p)))
                           : "variance";
  d.text += p.stat.is_dot() ? python_dot : python_spread;
}

}  // namespace

std::optional<snippet_draft> draft_statistic(const plan& p, language written_in) {
  if (written_in == language::cuda) return std::nullopt;
  const bool cpp = written_in == language::cpp;
  std::optional<snippet_draft> d;
  if (p.how.info().name == "exact") {
    d = cpp ? exact_in_cpp(p) : exact_in_python(p);
  } else {
    plan sum = p;
    sum.stat = {};
    sum.storage = sum.types.round_to = p.types.accumulate;
    if (adds_natively(p)) d = cpp ? draft_cpp(sum) : draft_python(sum);
    if (!d) return d;
    d->blanks["F"] = "reduce_sum";
    d->text = filled(*d);
    d->blanks.clear();
    d->calls_library = false;
    cpp ? add_cpp_passes(*d, p) : add_python_passes(*d, p);
  }
  d->blanks["DDOF"] = std::to_string(p.stat.ddof);
  return d;
}

}  // namespace sumscope::study
