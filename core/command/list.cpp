#include "report/list/list.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"

namespace sumscope::commands {

command list_command() {
  const auto json = std::make_shared<bool>();
  return {"list",
          "List the strategies, conditions, generators and types",
          "  sumscope list\n  sumscope list --json",
          {json_option(*json)},
          [json](terminal& out) {
            *json ? out.print(report::catalogue_json()) : out.show(report::catalogue_document());
            return exit_status::done;
          }};
}

}  // namespace sumscope::commands
