#include "price.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/number_text.hpp"
#include "peers.hpp"
#include "sum/threads.hpp"

namespace sumscope::bench {
namespace {

using enum condition;

struct guarantee {
  std::string_view label;
  condition_set same_across;
  bool same_on_cpu_and_gpu = false;

  bool given_by(const strategy_info& info) const {
    const std::vector<condition> demands = same_across.members();
    return std::ranges::none_of(demands,
                                [&](condition c) { return info.depends_on.contains(c); }) &&
           (!same_on_cpu_and_gpu || (info.cpu != nullptr && info.cuda));
  }
};

constexpr guarantee guarantees[] = {
    {"not promised", {}},
    {"from run to run", {run}},
    {"at any address, width, thread count or launch",
     {run, offset, simd, threads, grid, block, sms}},
    {"on CPU and GPU", {run, offset, simd, threads, grid, block, sms}, true},
    {"in any order", {run, offset, simd, threads, grid, block, sms, shuffle}}};

/// The cases that compete in one column of the table.
struct contest {
  dtype type;
  std::uint64_t count;
  std::uint64_t threads;
  bool cuda;

  std::string heading() const {
    const std::string where = cuda          ? ", GPU"
                              : threads > 1 ? fmt::format(", {} threads", threads)
                                            : "";
    return fmt::format("{}, {}{}", name_of(type), count == in_cache ? "65,536" : "2^26", where);
  }

  // A GPU strategy may pick its best launch shape, as its user would.
  bool admits(const bench_case& c) const {
    return c.type == type && c.count == count && c.cuda == cuda && c.data == "normal" && !c.axis &&
           !c.at.has(offset) && !c.at.has(simd) &&
           std::max<std::uint64_t>(c.at[condition::threads], 1) == threads;
  }
};

struct entry {
  std::string subject;
  double time;
};

bool is_strategy(const bench_case& c) {
  return find_peer(c.subject) == nullptr && c.subject != cub_gpu_to_gpu;
}

// CUB is both: it has a model, and it is the sum to beat on a GPU.
bool is_peer(const bench_case& c) { return !is_strategy(c) || c.subject.starts_with("cub:"); }

std::optional<entry> fastest(const std::vector<bench_case>& cases, const recorder& results,
                             const contest& column,
                             const std::function<bool(const bench_case&)>& eligible) {
  std::optional<entry> best;
  for (const bench_case& c : cases) {
    const std::optional<double> time = column.admits(c) ? results.ns_per_element(c) : std::nullopt;
    if (time && (!best || *time < best->time) && eligible(c)) best = {c.subject, *time};
  }
  return best;
}

}  // namespace

std::string price_table(const std::vector<bench_case>& cases, const recorder& results) {
  const contest contests[] = {{dtype::f32, in_cache, 1, false},
                              {dtype::f64, in_cache, 1, false},
                              {dtype::f32, in_memory, 1, false},
                              {dtype::f64, in_memory, 1, false},
                              {dtype::f32, in_memory, std::max(available_cores(), 2U), false},
                              {dtype::f32, in_memory, 1, true},
                              {dtype::f64, in_memory, 1, true}};
  std::string heading = "| Same bits";
  std::string rule = "| ---";
  std::string peers = "| (the fastest peer, ns a value)";
  std::vector<std::string> rows;
  for (const guarantee& g : guarantees) rows.push_back(fmt::format("| {}", g.label));

  bool any = false;
  for (const contest& column : contests) {
    const std::optional<entry> peer = fastest(cases, results, column, is_peer);
    if (!peer) continue;
    heading += " | " + column.heading();
    rule += " | ---";
    peers += fmt::format(" | {:.3g} {}", peer->time, peer->subject);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::optional<entry> ours = fastest(cases, results, column, [&](const bench_case& c) {
        return is_strategy(c) && guarantees[i].given_by(strategy::parse(c.subject).info());
      });
      rows[i] +=
          ours ? fmt::format(" | {:.2f} {}", ours->time / peer->time, ours->subject) : " | not run";
      any = any || ours;
    }
  }
  if (!any) return "";
  std::string text = fmt::format(
      "\nThe price of determinism: the cheapest strategy's time over the fastest peer's\n\n{} "
      "|\n{} |\n{} |\n",
      heading, rule, peers);
  for (const std::string& row : rows) text += row + " |\n";
  return text;
}

}  // namespace sumscope::bench
