#include <fmt/core.h>

#include "base/number_text.hpp"
#include "study/snippet_draft.hpp"

namespace sumscope::study {
namespace {

constexpr const char* round_to_half = R"(def round_to_{name}(x):
    """The nearest {name} value, as a float32."""
    last = max(np.frexp(np.float64(x))[1] - 1, {least}) - {fraction}
    nearest = np.ldexp(np.rint(np.ldexp(np.float64(x), -last)), last)
    return np.float32(nearest * np.inf if abs(nearest) >= 2.0**{limit} else nearest)


)";

constexpr std::string_view in_lanes = R"(def in_lanes(x, lanes):
    rows = np.concatenate([x, np.full(-len(x) % lanes, -0.0, x.dtype)]).reshape(-1, lanes)
    s = np.cumsum(rows, axis=0)[-1]
    while len(s) > 1:
        s = s[: len(s) // 2] + s[len(s) // 2 :]
    return s[0]


)";

constexpr std::string_view tree = R"(def tree(x):
    if len(x) <= $SMALL:
        return in_lanes(x, $LANES)
    left = $SPLIT
    return tree(x[:left]) + tree(x[left:])


)";

constexpr std::string_view lost_in = R"(def lost_in(a, b):
    """What a + b loses to rounding."""
    return np.where(abs(a) >= abs(b), a - (a + b) + b, b - (a + b) + a)


)";

constexpr std::string_view compensated = R"(    s, lost = np.zeros((2, $LANES), x.dtype)
    for first in range(0, len(x), $LANES):
        row = x[first : first + $LANES]
        k = len(row)
$STEP
    while len(s) > 1:
        k = len(s) // 2
        s, lost = s[:k] + s[k:], lost[:k] + lost[k:] + lost_in(s[:k], s[k:])
    total = $CLOSE
    if not np.isfinite(total):
        total = in_lanes(x, $LANES)
)";

constexpr std::string_view kahan_step = R"(        corrected = row + lost[:k]
        lost[:k] = corrected - (s[:k] + corrected - s[:k])
        s[:k] += corrected)";

constexpr std::string_view neumaier_step = R"(        lost[:k] += lost_in(s[:k], row)
        s[:k] += row)";

// math.fsum alone would round twice for a narrower result, and raises on opposite infinities and
// where a partial sum overflows.
constexpr std::string_view true_sum = R"(def true_sum(terms):
    try:
        total, rest = Fraction(0), list(terms)
        while part := math.fsum(rest):
            total += Fraction(part)
            rest.append(-part)
        return total
    except OverflowError:
        return sum(map(Fraction, terms))


)";

constexpr std::string_view exact_body = R"(    special = x[~np.isfinite(x)] if x.any() else x
    if len(special):  # NaNs, infinities, or nothing but zeros
        return $R(np.cumsum(special)[-1])
    true = true_sum(x.tolist())$DIVIDE
$NEAREST
)";

constexpr std::string_view nearest_double = R"(    try:
        return np.float64(float(true))
    except OverflowError:
        return np.float64(math.inf if true > 0 else -math.inf))";

constexpr std::string_view nearest_narrower =
    R"(    total = float(max(min(true, 2**200), -(2**200)))
    if total != true and np.float64(total).view(np.int64) % 2 == 0:
        # An odd last bit keeps the second rounding from meeting a false tie.
        total = math.nextafter(total, math.inf if true > total else -math.inf)
    return $END)";

std::string type_name(dtype type) { return type == dtype::f64 ? "np.float64" : "np.float32"; }

// The statements that compute `total`, or none if NumPy has no say in that order.
std::string_view order_body(snippet_draft& d, const plan& p) {
  const std::string_view name = p.how.info().name;
  if (name == "naive") return "    total = np.cumsum(x)[-1]\n";
  if (name == "sorted")
    return "    total = np.cumsum(x[np.lexsort((np.signbit(x), abs(x)))])[-1]\n";
  if (name == "pairwise" || name == "fixed") {
    const bool fixed = name == "fixed";
    draft_leaves(d, p);
    d.blanks["SPLIT"] = fixed ? "2 ** ((len(x) - 1).bit_length() - 1)" : "len(x) // 2";
    d.text.append(in_lanes).append(tree);
    return "    total = tree(x)\n";
  }
  if (name != "kahan" && name != "neumaier") return {};
  d.blanks["LANES"] = p.how.setting("lanes");
  d.blanks["STEP"] = name == "kahan" ? kahan_step : neumaier_step;
  d.blanks["CLOSE"] = name == "kahan" && p.how.number("lanes") == 1 ? "s[0]" : "s[0] + lost[0]";
  d.text.append(in_lanes).append(lost_in);
  return compensated;
}

}  // namespace

std::string draft_python_rounding(snippet_draft& into, dtype result) {
  if (size_of(result) != 2) return type_name(result);
  const format f = format_of(result);
  into.text += fmt::format(
      round_to_half, fmt::arg("name", name_of(result)), fmt::arg("least", 1 - f.max_exponent()),
      fmt::arg("fraction", f.fraction_bits()), fmt::arg("limit", f.max_exponent() + 1));
  return fmt::format("round_to_{}", name_of(result));
}

std::optional<snippet_draft> draft_python(const plan& p) {
  const bool exact = p.how.info().name == "exact";
  const bool mean = p.types.op == operation::mean;
  const dtype result = p.types.round_to;
  snippet_draft d;
  d.imports.insert(exact ? "import math\nfrom fractions import Fraction\n\nimport numpy as np\n"
                         : "import numpy as np\n");
  d.blanks["A"] = type_name(exact ? dtype::f64 : p.types.accumulate);
  d.blanks["R"] = type_name(result);
  const std::string rounding = draft_python_rounding(d, result);

  std::string body;
  if (exact) {
    d.text += true_sum;
    d.blanks["DIVIDE"] = mean ? " / len(x)" : "";
    d.blanks["NEAREST"] = result == dtype::f64 ? nearest_double : nearest_narrower;
    d.blanks["END"] = rounding + "(total)";
    body = exact_body;
  } else {
    body = order_body(d, p);
    if (body.empty() || !adds_natively(p)) return std::nullopt;
    body += ends_with_the_sum(p) ? "    return total\n"
                                 : fmt::format("    return {}({})\n", rounding,
                                               mean ? "float(total) / len(x)" : "total");
  }
  d.text += fmt::format(
      "def $F(x):\n    x = np.ravel(x).astype($A)\n    if len(x) == 0:\n        return $R({})\n{}",
      mean ? "np.nan" : "0", body);
  return d;
}

}  // namespace sumscope::study
