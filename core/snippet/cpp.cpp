#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "snippet/draft.hpp"

namespace sumscope {
namespace {

constexpr std::string_view half_types[] = {
    "using f16 = _Float16;  // or any such type that converts to float\n\n",
    R"(struct bf16 {  // or any such type that converts to float
  std::uint16_t bits;
  operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

)"};

constexpr std::string_view chain = R"($A chain(std::span<const $T> x, $A total = -0.0) {
  for (const $A term : x) total += term;
  return total;
}

)";

constexpr std::string_view in_lanes = R"($A in_lanes(std::span<const $T> x) {
  constexpr std::size_t lanes = $LANES;
  $A sum[lanes];
  for ($A& lane : sum) lane = -0.0;
  std::size_t i = 0;
  for (; i + lanes <= x.size(); i += lanes)
    for (std::size_t j = 0; j < lanes; ++j) sum[j] += x[i + j];
  for (std::size_t j = 0; j < x.size() % lanes; ++j) sum[j] += x[i + j];
  for (std::size_t half = lanes / 2; half != 0; half /= 2)
    for (std::size_t j = 0; j < half; ++j) sum[j] += sum[j + half];
  return sum[0];
}

)";

constexpr std::string_view tree = R"($A tree(std::span<const $T> x) {
  if (x.size() <= $SMALL) return in_lanes(x);
  const std::size_t left = $SPLIT;
  return tree(x.first(left)) + tree(x.subspan(left));
}

)";

constexpr std::string_view lost_in =
    R"($A lost_in($A a, $A b) {  // what a + b loses to rounding
  return std::abs(a) >= std::abs(b) ? a - (a + b) + b : b - (a + b) + a;
}

)";

constexpr std::string_view kahan_loop = R"(  $A total = 0, lost = 0;
  for (const $A term : x) {
    const $A corrected = term + lost, next = total + corrected;
    lost = corrected - (next - total);
    total = next;
  }
  if (!std::isfinite(total)) total = chain(x);
)";

constexpr std::string_view neumaier_loop = R"(  $A total = 0, lost = 0;
  for (const $A term : x) {
    lost += lost_in(total, term);
    total += term;
  }
  if (std::isfinite(total + lost)) total += lost;
)";

constexpr std::string_view compensated_lanes = R"(  constexpr std::size_t lanes = $LANES;
  $A sum[lanes] = {}, lost[lanes] = {};
  const auto add = [&](std::size_t j, $A term) {
$STEP
  };
  std::size_t i = 0;
  for (; i + lanes <= x.size(); i += lanes)
    for (std::size_t j = 0; j < lanes; ++j) add(j, x[i + j]);
  for (std::size_t j = 0; j < x.size() % lanes; ++j) add(j, x[i + j]);
  for (std::size_t half = lanes / 2; half != 0; half /= 2)
    for (std::size_t j = 0; j < half; ++j) {
      lost[j] = lost[j] + lost[j + half] + lost_in(sum[j], sum[j + half]);
      sum[j] += sum[j + half];
    }
  const $A total = std::isfinite(sum[0] + lost[0]) ? sum[0] + lost[0] : $PLAIN;
)";

constexpr std::string_view kahan_step =
    R"(    const $A corrected = term + lost[j], next = sum[j] + corrected;
    lost[j] = corrected - (next - sum[j]);
    sum[j] = next;)";

constexpr std::string_view neumaier_step = R"(    lost[j] += lost_in(sum[j], term);
    sum[j] += term;)";

constexpr std::string_view peeled =
    R"(  constexpr std::size_t width = $WIDTH;  // of one vector, in elements
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(x.data()) / sizeof($T);
  const std::size_t head = std::min(x.size(), (width - offset % width) % width);
  const std::size_t body = (x.size() - head) / width * width;
  const $A total =
      chain(x.subspan(head + body), chain(x.first(head)) + in_lanes(x.subspan(head, body)));
)";

constexpr std::string_view on_threads = R"(  constexpr std::size_t threads = $WORKERS;
  $SHARED;
  std::vector<std::thread> pool;
  for (std::size_t t = 0, first = 0; t < threads; ++t) {
    const auto piece = x.subspan(first, x.size() / threads + (t < x.size() % threads ? 1 : 0));
    first += piece.size();
    pool.emplace_back($JOB);
  }
  for (std::thread& thread : pool) thread.join();
$COLLECT
)";

constexpr std::string_view merged_shards =
    R"(// all_gather takes this rank's bytes, and returns a range of every rank's. With MPI,
// sumscope::mpi::exact_allreduce(mine, comm) gives the same total.
$R $F(std::span<const $T> shard, auto all_gather) {
  sumscope::exact_accumulator mine, total;
  mine.add($X);
  for (const auto& part : all_gather(mine.serialize()))
    total.merge(sumscope::exact_accumulator::deserialize(part));
  return total.$END<$R>();
}
)";

void include(snippet_draft& d, std::string_view headers) {
  for (const std::string_view header : split(headers, ' ')) {
    d.imports.insert(fmt::format("#include <{}>", header));
  }
}

std::string type_name(dtype type, std::string_view prefix) {
  if (size_of(type) == 2) return fmt::format("{}{}", prefix, name_of(type));
  return type == dtype::f64 ? "double" : "float";
}

snippet_draft library_call(const plan& p) {
  snippet_draft d{.imports = {"#include <sumscope/sum.hpp>  // link sumscope::sum"},
                  .text = "",
                  .blanks = {{"T", type_name(p.storage, "sumscope::")}},
                  .calls_library = true};
  const unsigned threads = p.cpu_execution().threads;
  d.blanks["X"] = threads == 1 ? "x" : fmt::format("x, {{.threads = {}}}", threads);
  const bool usual =
      p.types.end == ending::sum && p.types.round_to == default_accumulator(p.storage);
  std::string body;
  if (p.how.info().installed == installed_sum::fixed) {
    draft_c_ending(d, p, "x.size()");
    body = usual ? "  return sumscope::fixed_sum($X);\n"
                 : "  const $A total = sumscope::fixed_sum($X);\n  return $END;\n";
  } else {
    d.blanks["R"] = type_name(p.types.round_to, "sumscope::");
    body = usual ? "  return sumscope::exact_sum($X);\n"
                 : fmt::format(
                       "  sumscope::exact_accumulator total;\n  total.add($X);\n"
                       "  return total.{}<$R>();\n",
                       p.types.end == ending::mean ? "mean" : "round");
  }
  d.text += "$R $F(std::span<const $T> x) {\n" + body + "}\n";
  return d;
}

// Each of these adds its helpers to the draft, and returns the statements that compute `total`.

std::string tree_body(snippet_draft& d, const plan& p) {
  const bool fixed = p.how.info().installed == installed_sum::fixed;
  if (fixed) include(d, "bit");
  draft_leaves(d, p);
  d.blanks["SPLIT"] = fixed ? "std::bit_floor(x.size() - 1)" : "x.size() / 2";
  d.text.append(in_lanes).append(tree);
  return "  const $A total = tree(x);\n";
}

std::string compensated_body(snippet_draft& d, const plan& p) {
  const bool kahan = p.how.info().form == loop_form::kahan;
  include(d, "cmath");
  if (p.how.number("lanes") == 1) {
    d.text += kahan ? chain : lost_in;
    return std::string(kahan ? kahan_loop : neumaier_loop);
  }
  d.blanks["LANES"] = p.how.setting("lanes");
  d.blanks["STEP"] = kahan ? kahan_step : neumaier_step;
  d.blanks["PLAIN"] = kahan ? "in_lanes(x)" : "sum[0]";
  d.text.append(kahan ? in_lanes : "").append(lost_in);
  return std::string(compensated_lanes);
}

std::string simd_body(snippet_draft& d, const plan& p) {
  const std::uint64_t width =
      std::max<std::uint64_t>(p.at[condition::simd] / 8 / size_of(p.types.accumulate), 1);
  include(d, "algorithm cstdint");
  d.blanks["WIDTH"] = std::to_string(width);
  d.blanks["LANES"] = std::to_string(width * p.how.number("unroll"));
  d.text.append(chain).append(in_lanes);
  return std::string(peeled);
}

std::string threads_body(snippet_draft& d, const plan& p) {
  const bool races = p.how.info().depends_on.contains(condition::run);
  include(d, races ? "atomic thread vector" : "thread vector");
  d.blanks["WORKERS"] = std::to_string(p.at[condition::threads]);
  d.blanks["SHARED"] = races ? "std::atomic<$A> sum = -0.0" : "$A sums[threads]";
  d.blanks["JOB"] = races ? "[&sum, piece] { sum += chain(piece); }"
                          : "[&sums, t, piece] { sums[t] = chain(piece); }";
  d.blanks["COLLECT"] = races ? "  const $A total = sum;"
                              : "  $A total = -0.0;\n  for (const $A sum : sums) total += sum;";
  d.text += chain;
  return std::string(on_threads);
}

std::string naive_body(snippet_draft& /*d*/, const plan& /*p*/) {
  return "  $A total = -0.0;\n  for (const $A term : x) total += term;\n";
}

std::string sorted_body(snippet_draft& d, const plan& /*p*/) {
  include(d, "algorithm bit cstdint vector");
  d.text += chain;
  return R"(  std::vector<$T> terms(x.begin(), x.end());
  std::ranges::sort(terms, {}, [](double term) {  // by magnitude, and then by sign
    return std::rotl(std::bit_cast<std::uint64_t>(term), 1);
  });
  const $A total = chain(terms);
)";
}

constexpr std::pair<loop_form, decltype(&naive_body)> bodies[] = {
    {loop_form::chain, naive_body},
    {loop_form::sorted, sorted_body},
    {loop_form::tree, tree_body},
    {loop_form::kahan, compensated_body},
    {loop_form::neumaier, compensated_body},
    {loop_form::vectors, simd_body},
    {loop_form::threads, threads_body}};

}  // namespace

void draft_cpp_storage(snippet_draft& into, dtype storage) {
  include(into, storage == dtype::bf16 ? "bit cstdint span" : "span");
  into.blanks["T"] = type_name(storage, "");
  if (size_of(storage) == 2) into.text += half_types[storage == dtype::bf16 ? 1 : 0];
}

std::optional<snippet_draft> draft_cpp_sharded(const plan& p) {
  snippet_draft d = library_call(p);
  d.text = merged_shards;
  d.blanks["X"].replace(0, 1, "shard");
  d.blanks["END"] = p.types.end == ending::mean ? "mean" : "round";
  return d;
}

std::optional<snippet_draft> draft_cpp(const plan& p) {
  if (p.how.info().installed == installed_sum::exact ||
      (p.how.info().installed == installed_sum::fixed &&
       p.types.accumulate == default_accumulator(p.storage))) {
    return library_call(p);
  }
  const auto* row =
      std::ranges::find(bodies, p.how.info().form, [](const auto& r) { return r.first; });
  if (row == std::end(bodies) || !adds_natively(p)) return std::nullopt;

  snippet_draft d;
  draft_cpp_storage(d, p.storage);
  draft_c_ending(d, p, "x.size()");
  const std::string body = row->second(d, p);
  d.text += "// C++20. -ffast-math would change its bits.\n$R $F(std::span<const $T> x) {\n";
  if (p.types.end == ending::sum) d.text += "  if (x.empty()) return 0;\n";
  d.text += body + "  return $END;\n}\n";
  return d;
}

}  // namespace sumscope
