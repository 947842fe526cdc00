#include <algorithm>

#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/doctor/doctor.hpp"

namespace sumscope::commands {
namespace {

struct doctor_settings {
  bool json = false;
  bool gpu = false;
};

exit_status examine(const doctor_settings& asked, terminal& out) {
  std::optional<doctor::card_report> gpu;
  if (asked.gpu) gpu = doctor::check_card(out);
  auto checks = doctor::check_kernels(strategy::all(), out);
  if (gpu) {
    checks.insert(checks.end(), gpu->checks.begin(), gpu->checks.end());
    out.notes(gpu->notes);
  }
  asked.json ? out.print(report::checks_json(checks, gpu))
             : out.show(report::checks_document(checks, gpu));
  const bool sound = std::ranges::all_of(checks, &doctor::kernel_check::passed);
  return sound ? exit_status::done : exit_status::no;
}

}  // namespace

command doctor_command() {
  const auto asked = std::make_shared<doctor_settings>();
  return {"doctor",
          "Describe this machine, and check every kernel against its model",
          "  sumscope doctor\n  sumscope doctor --json\n  sumscope doctor --gpu",
          {json_option(asked->json),
           {"gpu", "", "Also check the CUDA kernels on the GPU, and time them beside CUB",
            [&gpu = asked->gpu](given) { gpu = true; }}},
          [asked](terminal& out) { return examine(*asked, out); }};
}

}  // namespace sumscope::commands
