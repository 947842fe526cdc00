// C++ for matrix products, and for the dot product of `fused`.
#include <fmt/format.h>

#include "snippet/draft.hpp"

namespace sumscope {
namespace {

constexpr const char* cpp_matmul =
    R"(// A view is {{data, shape}}, or {{data, shape, strides}} for a transposed matrix.
void $F(const sumscope::array_view<const $T>& a,
                   const sumscope::array_view<const $T>& b,
                   const sumscope::array_view<$R>& out,
                   const sumscope::array_view<const $T>& bias = {{}}) {{
  sumscope::{}_matmul(a, b, out, {{.threads = {}}}, bias);
}}
)";

constexpr const char* cpp_fused_dot = R"($R $F(std::span<const $T> x, std::span<const $T> y) {
  return sumscope::fused_dot<$R>(x, y);
}
)";

}  // namespace

std::optional<snippet_draft> draft_cpp_product(const plan& p) {
  const installed_sum kind = p.how.info().installed;
  const bool exact = kind == installed_sum::exact;
  if (!exact &&
      (kind != installed_sum::fused || p.types.accumulate != default_accumulator(p.storage)))
    return std::nullopt;
  return snippet_draft{.imports = {"#include <sumscope/matmul.hpp>  // link sumscope::sum"},
                       .text = p.op.is_matrix() ? fmt::format(cpp_matmul, exact ? "exact" : "fused",
                                                              p.cpu_execution().threads)
                                                : cpp_fused_dot,
                       .blanks = {{"T", cpp_type(p.storage)}, {"R", cpp_type(p.types.round_to)}},
                       .calls_library = true};
}

}  // namespace sumscope
