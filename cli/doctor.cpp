#include <fmt/format.h>

#include <algorithm>

#include "console.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "study/json.hpp"

namespace sumscope::cli {
namespace {

std::string machine_text() {
  const study::machine m = study::describe_machine();
  std::vector<std::string> widths;
  widths.reserve(m.simd_widths.size());
  for (const unsigned width : m.simd_widths) {
    widths.push_back(fmt::format("{} ({})", width, simd_name(width)));
  }
  return table({{""}, {""}},
               {{"sumscope", fmt::format("{}, built by {}", study::version(), m.compiler)},
                {"system", m.system},
                {"cpu", m.cpu},
                {"cores", std::to_string(m.cores)},
                {"simd", fmt::format("{}", fmt::join(widths, ", "))},
                {"rounding", m.rounding},
                {"subnormals", m.flushes_subnormals ? "flushed to zero" : "kept"}});
}

std::string checks_text(const std::vector<study::kernel_check>& checks) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(checks.size());
  for (const study::kernel_check& c : checks) {
    rows.push_back({c.strategy, std::string(name_of(c.where)), std::to_string(c.cases),
                    c.mismatches.empty() ? "same bits"
                                         : fmt::format("{} DIFFER, the first on {}",
                                                       c.mismatches.size(), c.mismatches.front())});
  }
  return table({{"kernel"}, {"backend"}, {"cases", column::side::right}, {"against its model"}},
               rows);
}

exit_status examine(bool json, console& terminal) {
  const auto checks = study::check_kernels(strategy::all(), terminal);
  const bool sound = std::ranges::all_of(
      checks, [](const study::kernel_check& c) { return c.mismatches.empty(); });
  terminal.print(json ? study::checks_json(checks)
                      : fmt::format("{}\n{}\n{}\n", machine_text(), checks_text(checks),
                                    sound ? "Every kernel matches its model."
                                          : "Do not trust this build: use --backend model, and "
                                            "report this output."));
  return sound ? exit_status::done : exit_status::no;
}

}  // namespace

command doctor_command() {
  const auto json = std::make_shared<bool>();
  return {"doctor",
          "Describe this machine, and check every kernel against its model",
          "  sumscope doctor\n  sumscope doctor --json",
          {json_option(*json)},
          [json](console& terminal) { return examine(*json, terminal); }};
}

}  // namespace sumscope::cli
