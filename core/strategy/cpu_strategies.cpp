#include <bit>

#include "base/number_text.hpp"
#include "model/compensated.hpp"
#include "model/cpu_orders.hpp"
#include "model/exact.hpp"
#include "model/reference.hpp"
#include "model/sorted.hpp"
#include "strategy/cpu_kernels.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

using enum condition;

std::optional<std::string> positive(std::string_view text) {
  const std::uint64_t value = parse_count(text).value_or(0);
  return value != 0 ? std::optional(std::to_string(value)) : std::nullopt;
}

template <std::uint64_t Most>
std::optional<std::string> power_of_two(std::string_view text) {
  const std::uint64_t value = parse_count(text).value_or(0);
  return std::has_single_bit(value) && value <= Most ? positive(text) : std::nullopt;
}

std::uint32_t pieces(const plan& p, condition c) { return static_cast<std::uint32_t>(p.at[c]); }

template <compensation Method>
strategy_info compensated_row(std::string_view name, std::string_view summary) {
  return {
      .name = name,
      .summary = summary,
      .parameters = {{"lanes", "1", "a power of two up to 256",
                      power_of_two<max_compensated_lanes>}},
      .obeys = {simd, offset},
      .make_model =
          [](const plan& p) { return compensated_model(p.types, Method, p.how.number("lanes")); },
      .cpu = [](const plan& p, const slices& x,
                double* results) { compensated_kernel(p, Method, x, results); },
      .variants = {"", "lanes=64"},
      .other_variants = {"lanes=2", "lanes=4", "lanes=8", "lanes=16", "lanes=32"},
      .form = Method == compensation::kahan ? loop_form::kahan : loop_form::neumaier,
      .outputs = Method == compensation::kahan ? &kahan_outputs : &each_key_outputs};
}

}  // namespace

std::vector<strategy_info> cpu_strategies() {
  return {
      {.name = "naive",
       .summary = "left to right",
       .obeys = {offset},
       .make_model = [](const plan& p) { return naive_model(p.types); },
       .cpu = naive_kernel,
       .form = loop_form::chain,
       .outputs = &naive_outputs},
      {.name = "sorted",
       .summary = "by rising magnitude, ties by sign",
       .depends_on = {},
       .make_model = [](const plan& p) { return sorted_model(p.types); },
       .cpu = model_as_kernel,
       .form = loop_form::sorted,
       .slow = true},
      {.name = "pairwise",
       .summary = "recursive halving, down to leaves summed in 16 lanes",
       .parameters = {{"leaf", "256", "a positive whole number", positive}},
       .obeys = {simd, offset},
       .make_model = [](const plan& p) { return pairwise_model(p.types, p.how.number("leaf")); },
       .cpu = pairwise_kernel,
       .other_variants = {"leaf=1", "leaf=8", "leaf=16", "leaf=32", "leaf=64", "leaf=128",
                          "leaf=512", "leaf=1024"},
       .form = loop_form::tree,
       .outputs = &each_key_outputs},
      compensated_row<compensation::kahan>("kahan", "each rounding error fed into the next term"),
      compensated_row<compensation::neumaier>("neumaier", "the rounding errors summed apart"),
      {.name = "simd",
       .summary = "a vector loop that peels for alignment: head, lanes, fold, tail",
       .parameters = {{"unroll", "4", "1, 2, 4 or 8", power_of_two<8>}},
       .depends_on = {simd, offset, shuffle},
       .make_model =
           [](const plan& p) {
             const std::size_t lanes = p.at[simd] / 8 / size_of(p.types.accumulate);
             return simd_model(p.types, std::max<std::size_t>(lanes, 1), p.how.number("unroll"),
                               p.at[offset]);
           },
       .cpu = simd_kernel,
       .other_variants = {"unroll=1", "unroll=2", "unroll=8"},
       .form = loop_form::vectors},
      {.name = "threads-static",
       .summary = "a chain in each thread, joined in order",
       .depends_on = {threads, shuffle},
       .obeys = {offset},
       .make_model =
           [](const plan& p) { return chained_pieces_model(p.types, pieces(p, threads)); },
       .cpu = threads_static_kernel,
       .form = loop_form::threads,
       .outputs = &threads_static_outputs},
      {.name = "threads-atomic",
       .summary = "a chain in each thread, joined as they finish",
       .depends_on = {threads, run, shuffle},
       .obeys = {offset},
       .make_model =
           [](const plan& p) {
             return racing_pieces_model(p.types, pieces(p, threads), p.at[run]);
           },
       .cpu = threads_atomic_kernel,
       .form = loop_form::threads,
       .outputs = &threads_atomic_outputs},
      {.name = "allreduce-ring",
       .summary = "a chain in each rank, joined in a chain, in the storage type",
       .depends_on = {ranks, shuffle},
       .accumulator = accumulator_rule::storage,
       .make_model = [](const plan& p) { return chained_pieces_model(p.types, pieces(p, ranks)); }},
      {.name = "allreduce-tree",
       .summary = "a chain in each rank, joined in a binary tree, in the storage type",
       .depends_on = {ranks, shuffle},
       .accumulator = accumulator_rule::storage,
       .make_model = [](const plan& p) { return tree_of_pieces_model(p.types, pieces(p, ranks)); }},
  };
}

std::vector<strategy_info> reproducible_strategies() {
  return {
      {.name = "fixed",
       .summary = "one tree that depends only on the length and the accumulator type",
       .obeys = {simd, offset, threads, grid, block},
       .make_model = [](const plan& p) { return fixed_model(p.types); },
       .cpu = fixed_kernel,
       .cuda = gpu::kernel::fixed,
       .installed = installed_sum::fixed,
       .form = loop_form::tree,
       .outputs = &each_key_outputs},
      {.name = "exact",
       .summary = "the true sum, rounded once",
       .depends_on = {},
       .obeys = {simd, offset, threads, grid, block},
       .accumulator = accumulator_rule::exact,
       .make_model = [](const plan& p) { return exact_model(p.types); },
       .cpu = exact_kernel,
       .cuda = gpu::kernel::exact,
       .installed = installed_sum::exact,
       .outputs = &exact_outputs},
      {.name = "reference",
       .summary = "the same through Boost.Multiprecision: slow, and independent of exact",
       .depends_on = {},
       .accumulator = accumulator_rule::exact,
       .make_model = [](const plan& p) { return reference_model(p.types); },
       .cpu = model_as_kernel,
       .slow = true,
       .outputs = &reference_outputs},
  };
}

}  // namespace sumscope
