#include "study/sum.hpp"

#include <algorithm>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "study/axis.hpp"

namespace sumscope::cli {
namespace {

// A value to a line, after whichever of the name and the strategy is needed to tell lines apart.
void print_values(const study::report& done, console& terminal) {
  std::size_t name_width = 0;
  std::size_t strategy_width = 0;
  for (const study::input_report& input : done.inputs) {
    name_width = std::max(name_width, display_width(printable(input.info.name)));
    for (const study::result& r : input.results) {
      strategy_width = std::max(strategy_width, r.what.how.text().size());
    }
  }
  std::string text;
  for (const study::input_report& input : done.inputs) {
    for (const study::result& r : input.results) {
      std::string label;
      if (done.inputs.size() > 1) label += padded(printable(input.info.name), name_width + 2);
      if (input.results.size() > 1) label += padded(r.what.how.text(), strategy_width + 2);
      for (std::size_t i = 0; i < r.values.size(); ++i) {
        text += label;
        if (input.axis && !label.empty()) text += study::slice_text(i, input) + "  ";
        text += shortest_text(r.values[i], r.what.types.round_to) + '\n';
        if (text.size() < 65536) continue;
        terminal.print(text);
        text.clear();
      }
    }
  }
  terminal.print(text);
}

}  // namespace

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
        present(done, *settings, terminal, print_values);
        return exit_status::done;
      }};
}

}  // namespace sumscope::cli
