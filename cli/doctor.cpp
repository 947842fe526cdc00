#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "study/json.hpp"
#include "study/wording.hpp"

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

std::string verdict_text(const study::kernel_check& c) {
  if (!c.mismatches.empty()) {
    return fmt::format("{} DIFFER, the first on {}", c.mismatches.size(), c.mismatches.front());
  }
  const bool races = c.where == backend::cuda &&
                     strategy::parse(c.strategy).info().depends_on.contains(condition::run);
  return races ? "within its bound, and loses no term" : "same bits";
}

std::string checks_text(const std::vector<study::kernel_check>& checks) {
  table_rows rows;
  rows.reserve(checks.size());
  for (const study::kernel_check& c : checks) {
    rows.push_back(
        {c.strategy, std::string(name_of(c.where)), std::to_string(c.cases), verdict_text(c)});
  }
  return table({{"kernel"}, {"backend"}, {"cases", column::side::right}, {"against its model"}},
               rows);
}

std::string card_text(const study::card_report& found) {
  table_rows rows;
  rows.reserve(found.trials.size());
  for (const study::card_trial& t : found.trials) {
    const auto bytes = static_cast<double>(size_of(t.type));
    rows.push_back({t.kernel, std::string(name_of(t.type)), std::to_string(t.count),
                    fmt::format("{} of {}", t.distinct, t.runs),
                    t.ns_per_element ? study::figure(bytes / *t.ns_per_element) : "",
                    t.times_cub ? fmt::format("{:.2f}", *t.times_cub) : ""});
  }
  return fmt::format(
      "{}\n{}\n",
      table({{""}, {""}},
            {{"gpu", fmt::format("{}: sm_{}, {} multiprocessors, {} MiB",
                                 printable(found.details.name), found.card.architecture,
                                 found.card.sms, found.details.memory_bytes >> 20)},
             {"cuda", fmt::format("driver {}, run time {}, CUB {}", found.details.driver,
                                  found.details.runtime, found.cub_version)}}),
      table({{"kernel"},
             {"type"},
             {"values", right},
             {"distinct results", right},
             {"GB/s", right},
             {"time over CUB's", right}},
            rows));
}

struct doctor_settings {
  bool json = false;
  bool gpu = false;
};

exit_status examine(const doctor_settings& asked, console& terminal) {
  std::optional<study::card_report> gpu;
  if (asked.gpu) gpu = study::check_card(terminal);
  auto checks = study::check_kernels(strategy::all(), terminal);
  if (gpu) {
    checks.insert(checks.end(), gpu->checks.begin(), gpu->checks.end());
    for (const std::string& note : gpu->notes) terminal.note(note);
  }
  const bool sound = std::ranges::all_of(
      checks, [](const study::kernel_check& c) { return c.mismatches.empty(); });
  terminal.print(asked.json
                     ? study::checks_json(checks, gpu)
                     : fmt::format("{}\n{}\n{}{}\n", machine_text(), checks_text(checks),
                                   gpu ? card_text(*gpu) : "",
                                   sound ? "Every kernel matches its model."
                                         : "Do not trust this build: use --backend model, and "
                                           "report this output."));
  return sound ? exit_status::done : exit_status::no;
}

}  // namespace

command doctor_command() {
  const auto asked = std::make_shared<doctor_settings>();
  return {"doctor",
          "Describe this machine, and check every kernel against its model",
          "  sumscope doctor\n  sumscope doctor --json\n  sumscope doctor --gpu",
          {json_option(asked->json),
           {"--gpu", "", "Also check the CUDA kernels on the GPU, and time them beside CUB",
            [&gpu = asked->gpu](word) { gpu = true; }}},
          [asked](console& terminal) { return examine(*asked, terminal); }};
}

}  // namespace sumscope::cli
