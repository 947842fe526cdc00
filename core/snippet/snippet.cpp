#include <fmt/format.h>

#include "base/number_text.hpp"
#include "model/cpu_orders.hpp"
#include "number/fixed_order.hpp"
#include "snippet/draft.hpp"

namespace sumscope {
namespace {

constexpr const char* round_to_half = R"(// The nearest {name} value, as a float.
{qualifier}float round_to_{name}(double x) {{
  const int last = (std::ilogb(x) > {least} ? std::ilogb(x) : {least}) - {fraction};
  const double nearest = std::ldexp(std::rint(std::ldexp(x, -last)), last);
  return float(std::fabs(nearest) >= 0x1p{limit} ? nearest * INFINITY : nearest);
}}

)";

std::optional<snippet> finished(std::optional<snippet_draft> draft, const plan& p,
                                language written_in) {
  if (!draft) return std::nullopt;
  constexpr const char* prefixes[] = {"reduce_", "", "rolling_", "grouped_"};
  draft->blanks["F"] = fmt::format("{}{}", prefixes[static_cast<int>(p.op.scope())], p.op.name());
  std::string code;
  for (const std::string& line : draft->imports) code += line + '\n';
  code += '\n' + filled(*draft);
  return snippet{written_in, p.storage, code, draft->calls_library};
}

}  // namespace

std::string filled(const snippet_draft& draft) {
  std::string text = draft.text;
  // A blank's own text may hold blanks, so the search resumes where it began.
  for (std::size_t at = 0; (at = text.find('$', at)) != std::string::npos;) {
    const auto blank = std::prev(draft.blanks.upper_bound(text.substr(at + 1, 16)));
    text.replace(at, blank->first.size() + 1, blank->second);
  }
  return text;
}

std::string_view name_of(language written_in) {
  constexpr std::string_view names[] = {"cpp", "cuda", "python"};
  return names[static_cast<int>(written_in)];
}

std::string_view title_of(language written_in) {
  constexpr std::string_view titles[] = {"C++", "CUDA", "Python"};
  return titles[static_cast<int>(written_in)];
}

bool adds_natively(const plan& p) {
  return size_of(p.types.accumulate) != 2 && holds(p.types.accumulate, p.storage);
}

bool ends_with_the_sum(const plan& p) {
  return p.types.end == ending::sum && p.types.round_to == p.types.accumulate;
}

void draft_leaves(snippet_draft& into, const plan& p) {
  const bool fixed = p.how.info().installed == installed_sum::fixed;
  into.blanks["LANES"] = std::to_string(fixed ? fixed_lanes(p.types.accumulate) : pairwise_lanes);
  into.blanks["SMALL"] =
      fixed ? std::to_string(fixed_tile_size(p.types.accumulate)) : p.how.setting("leaf");
}

void draft_c_ending(snippet_draft& into, const plan& p, std::string_view count,
                    std::string_view qualifier) {
  const dtype result = p.types.round_to;
  std::string end = "total";
  if (p.types.end == ending::mean) end += fmt::format(" / double({})", count);
  if (size_of(result) == 2) {
    const format f = format_of(result);
    into.imports.insert("#include <cmath>");
    into.text += fmt::format(
        round_to_half, fmt::arg("name", name_of(result)), fmt::arg("qualifier", qualifier),
        fmt::arg("least", 1 - f.max_exponent()), fmt::arg("fraction", f.fraction_bits()),
        fmt::arg("limit", f.max_exponent() + 1));
    end = fmt::format("round_to_{}({})", name_of(result), end);
  } else if (result == dtype::f32 && !ends_with_the_sum(p)) {
    end = fmt::format("float({})", end);
  }
  into.blanks["A"] = p.types.accumulate == dtype::f64 ? "double" : "float";
  into.blanks["R"] = result == dtype::f64 ? "double" : "float";
  into.blanks["END"] = end;
}

std::optional<snippet> write_snippet(const plan& p, language written_in) {
  if ((p.op.is_statistic() || !p.op.per_slice()) && written_in == language::cuda)
    return std::nullopt;
  const std::array writers = {!p.op.per_slice()     ? draft_cpp_outputs
                              : p.op.is_statistic() ? draft_cpp_statistic
                                                    : draft_cpp,
                              draft_cuda, draft_python};
  return finished(writers[static_cast<std::size_t>(written_in)](p), p, written_in);
}

std::optional<snippet> write_sharded_snippet(const plan& p, language written_in) {
  if (p.op.is_statistic() || !p.op.per_slice() || written_in == language::cuda ||
      p.how.info().installed != installed_sum::exact)
    return std::nullopt;
  return finished(written_in == language::cpp ? draft_cpp_sharded(p) : draft_python_sharded(p), p,
                  written_in);
}

}  // namespace sumscope
