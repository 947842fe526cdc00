#include "study/explain.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "console.hpp"
#include "explain_text.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct explain_settings {
  shared_settings shared;
  std::vector<std::string> paths;
  study::explain_question what;
};

std::vector<option> options_of(explain_settings& settings) {
  std::vector<option> all = shared_options(settings.shared, "all, with many settings");
  std::erase_if(all, [](const option& o) { return o.names == "--backend"; });
  option& input = all.front();
  input.help += ". Several narrow the answer down";
  input.take = [&](word v) { settings.paths.push_back(v); };
  input.repeats = true;
  all.insert(all.begin() + 1,
             {{"--value", "V|NAME=V",
               "The number as it was printed. Repeats: for one input each is explained apart, and "
               "several inputs take one each",
               [&](word v) { settings.what.values.push_back(v); }, true},
              {"--exhaustive", "", "Try the rare orders too, however long the input",
               [&](word) { settings.what.exhaustive = true; }}});
  return all;
}

exit_status run(explain_settings& settings, console& terminal) {
  if (std::ranges::count(settings.paths, "-") > 1) {
    throw error("only one INPUT can be standard input");
  }
  std::vector<io::request> wanted;
  for (const std::string& path : settings.paths) {
    terminal.expect_input(path);
    wanted.emplace_back(settings.shared.input).path = path;
  }
  settings.what.asked = settings.shared.asked;
  const study::explain_report done = study::explain(wanted, settings.what, terminal);
  for (const std::string& note : done.data.notes) terminal.note(note);
  if (settings.shared.json) {
    study::write_explain_json(done, terminal.output());
  } else {
    terminal.print(explain_text(done));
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
          options_of(*settings),
          [settings](console& terminal) { return run(*settings, terminal); }};
}

}  // namespace sumscope::cli
