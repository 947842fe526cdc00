#include "study/sum.hpp"

#include "console.hpp"
#include "options.hpp"
#include "report_text.hpp"
#include "study/json.hpp"

namespace sumscope::cli {

command sum_command() {
  const auto settings = std::make_shared<shared_settings>();
  return {
      "sum", "Print a sum, mean, var, std or dot, correctly rounded by default",
      "  sumscope sum prices.csv --select total\n"
      "  sumscope sum batch.npy --axis -1 --op mean --strategy fixed\n"
      "  sumscope sum prices.csv --select count --op dot --with prices.csv --with-select price\n"
      "  sumscope sum gen:normal,n=1e6 --strategy simd --at simd=128,offset=3\n"
      "  printf '1e100\\n1\\n-1e100\\n' | sumscope sum -",
      shared_options(*settings, "exact"), [settings](console& terminal) {
        terminal.expect_input(settings->input.path);
        const study::report done = study::sum(settings->input, settings->asked, terminal);
        for (const std::string& note : done.notes) terminal.note(note);
        if (settings->json) {
          study::write_json(done, terminal.output());
        } else {
          print_values(done, terminal);
        }
        return exit_status::done;
      }};
}

}  // namespace sumscope::cli
