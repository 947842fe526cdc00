#include "drift/drift.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/drift/drift.hpp"

namespace sumscope::commands {
namespace {

struct drift_settings {
  drift::drift_question asked;
  std::string folder;
  bool json = false;
};

exit_status run(const drift_settings& settings, terminal& out) {
  const std::filesystem::path folder = settings.folder;
  std::error_code failure;
  if (!folder.empty()) std::filesystem::create_directories(folder, failure);
  if (failure) throw error(fmt::format("--save {}: {}", quote(settings.folder), failure.message()));
  // A file that cannot be written should say so before the work.
  std::list<output_file> files;
  for (const auto& name : drift::drift_run::names) {
    if (!folder.empty()) files.emplace_back((folder / name).string() + ".safetensors");
  }
  out.expect_input(settings.asked.path);
  const drift::drift_report done = drift::run_drift(settings.asked, {}, out);
  std::size_t index = 0;
  for (output_file& file : files) {
    drift::write_drift_weights(done, index++, [&](std::string_view bytes) { file.write(bytes); });
  }
  // All or none, or the folder could mix these runs with earlier ones.
  for (output_file& file : files) file.commit();
  out.notes(done.notes);
  if (settings.json) {
    report::write_drift_json(done, out.output());
  } else {
    out.show(report::drift_document(done));
  }
  return exit_status::done;
}

std::vector<option> options_of(drift_settings& settings) {
  std::vector<option> all = options_for(settings.asked);
  all.push_back({"save", "FOLDER", "Write the three runs' final weights there, as .safetensors",
                 [&](given v) { settings.folder = v.text; }});
  all.push_back(json_option(settings.json));
  return all;
}

}  // namespace

command drift_command() {
  const auto settings = std::make_shared<drift_settings>();
  return {"drift", "Train a network twice, and watch one last bit grow into another model",
          "  sumscope drift\n"
          "  sumscope drift --strategy fixed\n"
          "  sumscope drift --strategy threads-static --at threads=4 --against threads=6\n"
          "  sumscope drift --data digits.npz --json",
          options_of(*settings), [settings](terminal& out) { return run(*settings, out); }};
}

}  // namespace sumscope::commands
