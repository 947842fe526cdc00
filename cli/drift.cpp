#include "study/drift.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

using study::drift_report;

struct drift_settings {
  study::drift_question asked;
  std::string folder;
  bool json = false;
};

// On a scale of three marks to a decade, from 1e-10.
std::string distance_bar(double distance) {
  if (!(distance > 0) || std::isinf(distance)) return "";
  return std::string(
      static_cast<std::size_t>(std::clamp(3 * (std::log10(distance) + 10), 1.0, 33.0)), '#');
}

std::string steps_table(const drift_report& done) {
  constexpr std::uint64_t parts = 10;
  std::set<std::uint64_t> shown = {1, done.first_differing_step.value_or(1),
                                   done.first_differing_printed_loss.value_or(1)};
  for (std::uint64_t i = 1; i <= parts; ++i) {
    shown.insert(std::max<std::uint64_t>(done.steps.size() * i / parts, 1));
  }
  table_rows rows;
  for (const std::uint64_t number : shown) {
    const study::drift_step& step = done.steps[number - 1];
    rows.push_back({std::to_string(number), study::printed_loss(step.loss[0]),
                    study::printed_loss(step.loss[1]), std::to_string(step.differing),
                    study::figure(step.reseeded_distance), study::figure(step.distance),
                    distance_bar(step.distance)});
  }
  return table({{"step", right},
                {"first loss", right},
                {"second loss", right},
                {"weights differ", right},
                {"reseeded", right},
                {"distance", right},
                {"log scale"}},
               rows) +
         "Distances are from the first run's weights, over their norm.\n";
}

// As many as fit side by side, two characters to a pixel.
std::string pictures(const drift_report& done) {
  constexpr std::string_view inks = " .:+#@";
  constexpr std::size_t most_rows = 32;
  const std::size_t width = std::max<std::size_t>(2 * done.image_columns, 16) + 3;
  const std::size_t count = std::min(done.changed.size(), page_width / width);
  if (count == 0 || done.image_rows == 1 || done.image_rows > most_rows) return "";
  std::vector<std::string> lines(done.image_rows + 3);
  for (const study::changed_prediction& c : std::span(done.changed).first(count)) {
    for (std::size_t row = 0; row < done.image_rows; ++row) {
      std::string marks;
      for (std::size_t i = 0; i < done.image_columns; ++i) {
        const float ink = c.pixels[row * done.image_columns + i];
        marks.append(2, inks[std::lround(ink * (inks.size() - 1))]);
      }
      lines[row] += padded(marks, width);
    }
    lines[done.image_rows] += padded(fmt::format("[{}] is {}", c.index, c.label), width);
    for (const std::size_t run : {0, 1}) {
      lines[done.image_rows + 1 + run] +=
          padded(fmt::format("{} {} ({:.0f}%)", run == 0 ? "first: " : "second:", c.predicted[run],
                             100 * c.confidence[run]),
                 width);
    }
  }
  std::string all = count == done.changed.size()
                        ? "\nThe changed predictions\n"
                        : fmt::format("\n{} of the {} changed predictions; --json has them all\n",
                                      count, done.changed.size());
  for (const std::string& line : lines)
    all += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return all;
}

std::string drift_text(const drift_report& done) {
  std::string all;
  for (const std::string& line : study::drift_setup(done)) all += paragraph(line);
  all += '\n' + steps_table(done) + '\n';
  for (const study::finding& f : done.findings) all += paragraph(f.text, "- ");
  return all + pictures(done);
}

exit_status run(const drift_settings& settings, console& terminal) {
  const std::filesystem::path folder = settings.folder;
  std::error_code failure;
  if (!folder.empty()) std::filesystem::create_directories(folder, failure);
  if (failure) throw error(fmt::format("--save {}: {}", quote(settings.folder), failure.message()));
  terminal.expect_input(settings.asked.path);
  const drift_report done = study::run_drift(settings.asked, {}, terminal);
  constexpr const char* names[] = {"first", "second", "reseeded"};
  for (std::size_t i = 0; !folder.empty() && i < std::size(names); ++i) {
    study::output_file file((folder / names[i]).string() + ".safetensors");
    study::write_drift_weights(done, i, [&](std::string_view bytes) { file.write(bytes); });
    file.commit();
  }
  for (const std::string& note : done.notes) terminal.note(note);
  if (settings.json) {
    study::write_drift_json(done, terminal.output());
  } else {
    terminal.print(drift_text(done));
  }
  return exit_status::done;
}

option count_option(const char* name, std::string_view help, std::uint64_t& count) {
  return {name,
          "N",
          fmt::format("{}. Default: {}", help, count),
          [name, &count](word v) {
            if (!parse_count(v)) refuse(name, "a whole number", v);
            count = *parse_count(v);
          },
          false,
          "Training"};
}

double parse_rate(word value) {
  double rate = 0;
  const auto [end, status] = std::from_chars(value.data(), value.data() + value.size(), rate);
  if (status != std::errc{} || end != value.data() + value.size()) {
    refuse("--learning-rate", "a number", value);
  }
  return rate;
}

std::vector<option> options_of(drift_settings& settings) {
  study::drift_question& asked = settings.asked;
  return {
      {"--strategy", "S", "What makes every sum, from sumscope list. Default: " + asked.how.text(),
       [&](word v) { asked.how = strategy::parse(v); }},
      {"--at", "KEY=N,...", "The first run's conditions",
       [&](word v) { add_conditions(asked.at, v); }, true},
      {"--against", "KEY=N,...",
       "What changes for the second run. Default: a race's outcome, or else all that reaches the "
       "strategy and that --at does not set",
       [&](word v) { add_conditions(asked.against, v); }, true},
      {"--accumulate", "T", "The accumulator's type. Default: f32",
       [&](word v) { asked.accumulate = type_named(v, "--accumulate"); }},
      {"--backend", "B", "auto, cpu, cuda, or model to simulate. auto simulates races and GPUs",
       [&](word v) { asked.where = parse_backend(v); }},
      {"--save", "FOLDER", "Write the three runs' final weights there, as .safetensors",
       [&](word v) { settings.folder = v; }},
      json_option(settings.json),
      {"--data", "FILE", "An .npz of images and labels. Default: generated digits",
       [&](word v) { asked.path = v; }, false, "Training"},
      {"--images", "NAME", "Its array of images. Default: detected",
       [&](word v) { asked.images = v; }, false, "Training"},
      {"--labels", "NAME", "Its array of labels. Default: detected",
       [&](word v) { asked.labels = v; }, false, "Training"},
      count_option("--seed", "Of the initial weights and the batches", asked.seed),
      count_option("--steps", "Updates", asked.steps),
      count_option("--batch", "Images in a step", asked.batch),
      count_option("--hidden", "Hidden units", asked.hidden),
      {"--learning-rate", "X", fmt::format("At its peak. Default: {}", asked.learning_rate),
       [&](word v) { asked.learning_rate = parse_rate(v); }, false, "Training"},
  };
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
