#include "report/doctor/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "os/machine.hpp"

namespace sumscope::report {
namespace {

table machine_table() {
  const machine m = describe_machine();
  std::string widths;
  for (const unsigned width : m.simd_widths)
    widths += fmt::format("{}{} ({})", widths.empty() ? "" : ", ", width, simd_name(width));
  table shown{{{""}, {""}}};
  shown.add({"sumscope", fmt::format("{}, built by {}", version(), m.compiler)});
  shown.add({"system", m.system});
  shown.add({"cpu", m.cpu});
  shown.add({"cores", std::to_string(m.cores)});
  shown.add({"simd", widths});
  shown.add({"rounding", m.rounding});
  shown.add({"subnormals", m.flushes_subnormals ? "flushed to zero" : "kept"});
  return shown;
}

std::string check_cell(const doctor::kernel_check& c) {
  if (!c.passed())
    return fmt::format("{} DIFFER, the first on {}", c.mismatches.size(), c.mismatches.front());
  const bool races = c.where == backend::cuda &&
                     strategy::parse(c.strategy).info().depends_on.contains(condition::run);
  return races ? "within its bound, and loses no term" : "same bits";
}

document card_tables(const doctor::card_report& found) {
  table card{{{""}, {""}}};
  card.add({"gpu", fmt::format("{}: sm_{}, {} multiprocessors, {} MiB",
                               printable(found.details.name), found.card.architecture,
                               found.card.sms, found.details.memory_bytes >> 20)});
  card.add({"cuda", fmt::format("driver {}, run time {}, CUB {}", found.details.driver,
                                found.details.runtime, found.cub_version)});
  table trials{{{"kernel"},
                {"type"},
                {"values", right},
                {"distinct results", right},
                {"GB/s", right},
                {"time over CUB's", right}}};
  for (const doctor::card_trial& t : found.trials) {
    const auto bytes = static_cast<double>(size_of(t.type));
    trials.add({t.kernel, std::string(name_of(t.type)), std::to_string(t.count),
                fmt::format("{} of {}", t.distinct, t.runs),
                t.ns_per_element ? figure(bytes / *t.ns_per_element) : "",
                t.times_cub ? fmt::format("{:.2f}", *t.times_cub) : ""});
  }
  return document().add(card).new_section().add(trials).new_section();
}

}  // namespace

document checks_document(const std::vector<doctor::kernel_check>& checks,
                         const std::optional<doctor::card_report>& gpu) {
  table shown{{{"kernel"}, {"backend"}, {"cases", right}, {"against its model"}}};
  for (const doctor::kernel_check& c : checks) {
    shown.add({c.strategy, std::string(name_of(c.where)), std::to_string(c.cases), check_cell(c)});
  }
  document page;
  page.add(machine_table()).new_section().add(shown).new_section();
  if (gpu) page.add(card_tables(*gpu));
  return page.headline(
      std::ranges::all_of(checks, &doctor::kernel_check::passed)
          ? "Every kernel matches its model."
          : "Do not trust this build: use --backend model, and report this output.");
}

}  // namespace sumscope::report
