#include "study/sum.hpp"

#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/json/results.hpp"
#include "report/values.hpp"

namespace sumscope::commands {

command sum_command() {
  const auto settings = std::make_shared<shared_settings>();
  return {
      "sum", "Print a " + operation_names() + ", correctly rounded by default",
      "  sumscope sum prices.csv --select total\n"
      "  sumscope sum batch.npy --axis -1 --op mean --strategy fixed\n"
      "  sumscope sum prices.csv --select count --op dot --with prices.csv --with-select price\n"
      "  sumscope sum gen:normal,n=1e6 --strategy simd --at simd=128,offset=3\n"
      "  printf '1e100\\n1\\n-1e100\\n' | sumscope sum -",
      shared_options(*settings, "exact"), [settings](terminal& out) {
        out.expect_input(settings->input.path);
        const study::data_report done = study::sum(settings->input, settings->asked, out);
        out.notes(done.notes);
        if (settings->json) {
          report::write_json(done, out.output());
        } else {
          report::write_values(done, out.output());
        }
        return exit_status::done;
      }};
}

}  // namespace sumscope::commands
