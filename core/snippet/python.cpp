// The Python package runs the very kernels that were timed, where an order spelled out in NumPy can
// be a thousand times slower.
#include <fmt/format.h>

#include "base/number_text.hpp"
#include "snippet/draft.hpp"
#include "strategy/output_orders.hpp"

namespace sumscope {
namespace {

constexpr const char* python_import =
    "import sumscope  # pip install . in sumscope's folder; it runs on the CPU\n";

constexpr const char* python_shards = R"(def $F(shard, all_gather):
    # all_gather takes this rank's bytes, and returns every rank's, as mpi4py's comm.allgather does.
    mine, total = sumscope.ExactAccumulator(), sumscope.ExactAccumulator()
    mine.add(shard, threads={})
    for part in all_gather(mine.to_bytes()):
        total.merge(sumscope.ExactAccumulator.from_bytes(part))
    return total.{}(round_to="{}")
)";

}  // namespace

std::optional<snippet_draft> draft_python_sharded(const plan& p) {
  return snippet_draft{.imports = {python_import},
                       .text = fmt::format(python_shards, p.cpu_execution().threads, p.op.name(),
                                           name_of(p.types.round_to)),
                       .blanks = {},
                       .calls_library = true};
}

std::optional<snippet_draft> draft_python(const plan& p) {
  const strategy_info& info = p.how.info();
  // The package would copy an array to put it at an offset, and so lose the speed.
  if (!has_cpu_kernel(p.how, p.op) || info.depends_on.contains(condition::offset) ||
      info.is_oracle()) {
    return std::nullopt;
  }
  const std::string_view data = p.op.takes_two() ? "x, y" : p.op.has_keys() ? "x, keys" : "x";
  const std::uint64_t window = p.op.window();
  const std::string_view function = p.op.has_keys() ? "grouped"
                                    : window != 0   ? "rolling"
                                                    : p.op.name();
  std::string arguments(data);
  if (window != 0) arguments += fmt::format(", {}", window);
  if (function != p.op.name()) arguments += fmt::format(", \"{}\"", p.op.name());
  arguments += fmt::format(", \"{}\"{}", p.how.text(),
                           p.op.is_matrix()  ? ", bias=bias"
                           : p.op.has_keys() ? ""
                                             : ", axis");
  const unsigned threads = p.cpu_execution().threads;
  if (threads != 1) arguments += fmt::format(", threads={}", threads);
  if (p.op.ddof() != 0) arguments += fmt::format(", ddof={}", p.op.ddof());
  const plan usual = make_plan(p.how, p.storage, {{}, {}, p.op, {}, backend::model});
  if (p.types.accumulate != usual.types.accumulate) {
    arguments += fmt::format(", accumulate=\"{}\"", name_of(p.types.accumulate));
  }
  if (p.types.round_to != p.types.accumulate) {
    arguments += fmt::format(", round_to=\"{}\"", name_of(p.types.round_to));
  }
  if (arguments.size() > 70) arguments = "\n        " + arguments + "\n    ";
  return snippet_draft{.imports = {python_import},
                       .text = fmt::format("def $F({}{}):\n    return sumscope.{}({})\n", data,
                                           p.op.is_matrix()  ? ", bias=None"
                                           : p.op.has_keys() ? ""
                                           : window != 0     ? ", axis=-1"
                                                             : ", axis=None",
                                           function, arguments),
                       .blanks = {},
                       .calls_library = true};
}

}  // namespace sumscope
