// Code for prefix, window and keyed operations.
#include <fmt/format.h>

#include "base/number_text.hpp"
#include "snippet/draft.hpp"
#include "strategy/output_orders.hpp"

namespace sumscope {
namespace {

constexpr const char* chain_for_prefixes = R"(  $A total = -$A{0};
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = $R(total += x[i]);
)";

constexpr const char* chain_for_windows = R"(  $A total = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    total += x[i];
    if (i >= $WINDOW) total -= x[i - $WINDOW];
    if (i + 1 >= $WINDOW) out[i + 1 - $WINDOW] = $R(total);
  }
)";

constexpr const char* chain_for_keys = R"(  std::vector<$A> totals(out.size());
  for (std::size_t row = 0; row < index.size(); ++row) {
    for (std::size_t k = 0; k < columns; ++k) {
      totals.at(index[row] * columns + k) += x[row * columns + k];
    }
  }
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = $R(totals[i]);
)";

std::string exact_call(const plan& p) {
  const unsigned threads = p.cpu_execution().threads;
  if (p.op.has_keys()) {
    return fmt::format(
        "  sumscope::exact_segment_statistic(x, index, out, sumscope::statistic::{}, /*ddof=*/{},\n"
        "                                    {{.columns = columns, .threads = {}}});\n",
        p.op.name(), p.op.ddof(), threads);
  }
  if (p.op.window() == 0)
    return fmt::format("  sumscope::exact_cumsum(x, out, {{.threads = {}}});\n", threads);
  return fmt::format(
      "  sumscope::exact_rolling(x, $WINDOW, out,\n"
      "                          {{.op = sumscope::statistic::{}, .ddof = {}, .threads = {}}});\n",
      p.op.name(), p.op.ddof(), threads);
}

}  // namespace

std::optional<snippet_draft> draft_cpp_outputs(const plan& p) {
  const bool keyed = p.op.has_keys();
  snippet_draft d{.imports = {},
                  .text = keyed ? "void $F(std::span<const $T> x, std::span<const std::int64_t> "
                                  "index,\n    std::span<$R> out, std::size_t columns = 1) {\n"
                                : "void $F(std::span<const $T> x, std::span<$R> out) {\n",
                  .blanks = {{"A", cpp_type(p.types.accumulate)},
                             {"R", cpp_type(p.types.round_to)},
                             {"T", cpp_type(p.storage)},
                             {"WINDOW", std::to_string(p.op.window())}}};
  if (p.how.info().installed == installed_sum::exact) {
    d.imports = {fmt::format("#include <sumscope/{}.hpp>  // link sumscope::sum",
                             keyed ? "segments" : "running")};
    d.text += exact_call(p) + "}\n";
    d.calls_library = true;
    return d;
  }
  if (p.how.info().form != loop_form::chain || p.op.as_statistic() != statistic::sum ||
      !adds_natively(p) || size_of(p.storage) == 2 || size_of(p.types.round_to) == 2) {
    return std::nullopt;
  }
  d.imports = {"#include <span>"};
  if (keyed) d.imports.insert({"#include <cstdint>", "#include <vector>"});
  d.text
      .append(keyed                ? chain_for_keys
              : p.op.window() != 0 ? chain_for_windows
                                   : chain_for_prefixes)
      .append("}\n");
  return d;
}

}  // namespace sumscope
