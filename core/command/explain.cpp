#include "study/explain.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/explain/explain.hpp"

namespace sumscope::commands {
namespace {

struct explain_settings {
  shared_settings shared;
  std::vector<std::string> paths;
  study::explain_question what;
};

std::vector<option> options_of(explain_settings& settings) {
  std::vector<option> all = shared_options(settings.shared, "all, with many settings");
  std::erase_if(all, [](const option& o) { return o.key == "backend"; });
  option& input = all.front();
  input.help += ". Several narrow the answer down";
  input.take = [&](given v) { settings.paths.emplace_back(v.text); };
  input.repeats = true;
  all.insert(
      all.begin() + 1,
      {{"value", "V|NAME=V",
        "The number as it was printed. Repeats: for one input each is explained apart, and "
        "several inputs take one each. With cumsum, --window or --by, NAME is an output's "
        "number or key, and with matmul an entry such as 3,17; one order must print them all",
        [&](given v) { settings.what.values.emplace_back(v.text); }, true},
       {"exhaustive", "", "Try the rare orders too, however long the input",
        [&](given) { settings.what.exhaustive = true; }}});
  return all;
}

exit_status run(explain_settings& settings, terminal& out) {
  if (std::ranges::count(settings.paths, "-") > 1) {
    throw error("only one INPUT can be standard input");
  }
  std::vector<io::request> wanted;
  for (const std::string& path : settings.paths) {
    out.expect_input(path);
    wanted.emplace_back(settings.shared.input).path = path;
  }
  settings.what.asked = settings.shared.asked;
  const study::explain_report done = study::explain(wanted, settings.what, out);
  out.notes(done.data.notes);
  if (settings.shared.json) {
    report::write_explain_json(done, out.output());
  } else {
    out.show(report::explain_document(done));
  }
  return done.explained() ? exit_status::done : exit_status::no;
}

}  // namespace

command explain_command() {
  const auto settings = std::make_shared<explain_settings>();
  return {"explain", "Find the libraries and orders that print a number you saw",
          "  sumscope explain x.npy --op mean --value 0.000620653736\n"
          "  sumscope explain x.npy --value 6.2064953 --value 6.2064896\n"
          "  sumscope explain a.npy b.npy --value 6.2064953 --value -82.64394\n"
          "  sumscope explain model.safetensors --value fc1.weight=3.1170452",
          options_of(*settings), [settings](terminal& out) { return run(*settings, out); }};
}

}  // namespace sumscope::commands
