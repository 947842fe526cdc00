#include "study/drift.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "drift_text.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct drift_settings {
  study::drift_question asked;
  std::string folder;
  bool json = false;
};

exit_status run(const drift_settings& settings, console& terminal) {
  const std::filesystem::path folder = settings.folder;
  std::error_code failure;
  if (!folder.empty()) std::filesystem::create_directories(folder, failure);
  if (failure) throw error(fmt::format("--save {}: {}", quote(settings.folder), failure.message()));
  // A file that cannot be written should say so before the work.
  std::list<study::output_file> files;
  for (const auto& name : study::drift_run::names) {
    if (!folder.empty()) files.emplace_back((folder / name).string() + ".safetensors");
  }
  terminal.expect_input(settings.asked.path);
  const study::drift_report done = study::run_drift(settings.asked, {}, terminal);
  std::size_t index = 0;
  for (study::output_file& file : files) {
    study::write_drift_weights(done, index++, [&](std::string_view bytes) { file.write(bytes); });
  }
  // All or none, or the folder could mix these runs with earlier ones.
  for (study::output_file& file : files) file.commit();
  for (const std::string& note : done.notes) terminal.note(note);
  if (settings.json) {
    study::write_drift_json(done, terminal.output());
  } else {
    terminal.print(drift_text(done));
  }
  return exit_status::done;
}

std::vector<option> training_options(study::drift_question& asked) {
  const auto with_default = [](std::string_view help, auto value) {
    return fmt::format("{}. Default: {}", help, value);
  };
  return {
      option_for(asked, "--data", "FILE",
                 "An .npz of images and labels. Default: generated digits"),
      option_for(asked, "--images", "NAME", "Its array of images. Default: detected"),
      option_for(asked, "--labels", "NAME", "Its array of labels. Default: detected"),
      option_for(asked, "--seed", "N",
                 with_default("Of the initial weights and the batches", asked.seed)),
      option_for(asked, "--steps", "N", with_default("Updates", asked.steps)),
      option_for(asked, "--batch", "N", with_default("Images in a step", asked.batch)),
      option_for(asked, "--hidden", "N", with_default("Hidden units", asked.hidden)),
      option_for(asked, "--learning-rate", "X", with_default("At its peak", asked.learning_rate)),
  };
}

std::vector<option> options_of(drift_settings& settings) {
  study::drift_question& asked = settings.asked;
  std::vector<option> all = {
      option_for(asked, "--strategy", "S",
                 "What makes every sum, from sumscope list. Default: " + asked.how.text()),
      option_for(asked, "--at", "KEY=N,...", "The first run's conditions", true),
      option_for(asked, "--against", "KEY=N,...",
                 "What changes for the second run. Default: a race's outcome, or else all that "
                 "reaches the "
                 "strategy and that --at does not set",
                 true),
      option_for(asked, "--accumulate", "T", "The accumulator's type. Default: f32"),
      option_for(asked, "--backend", "B",
                 "auto, cpu, cuda, or model to simulate. auto simulates races and GPUs"),
      {"--save", "FOLDER", "Write the three runs' final weights there, as .safetensors",
       [&](word v) { settings.folder = v; }},
      json_option(settings.json),
  };
  add_group(all, "Training", training_options(asked));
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
          options_of(*settings),
          [settings](console& terminal) { return run(*settings, terminal); }};
}

}  // namespace sumscope::cli
