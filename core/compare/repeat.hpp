// Runs a command several times, keeps what each run wrote, and compares the runs.
#pragma once

#include <map>

#include "compare/diff.hpp"

namespace sumscope::compare {

/// In the command, a value of `environment` or the start of `watch`: the run's own empty folder.
constexpr std::string_view run_folder_placeholder = "{run-folder}";
constexpr std::string_view run_folder_variable = "SUMSCOPE_RUN_FOLDER";

constexpr const char* use_run_folder =
    "have it write to {run-folder} or $SUMSCOPE_RUN_FOLDER, which is empty for each run";

/// An environment variable. Run k gets value k, going round again if the values run out.
struct varied_variable {
  std::string name;
  std::vector<std::string> values;

  /// Reads `NAME=a,b,c`, where `\,` is a comma within a value. Throws `error`.
  static varied_variable parse(std::string_view text);
};

struct repeat_request {
  std::vector<std::string> command;   ///< the program, found on PATH, and its arguments
  std::optional<std::uint64_t> runs;  ///< by default one for each value, and at least 2
  std::string watch;                  ///< a file or folder; empty for the default
  std::string keep;                   ///< a new or empty folder; empty picks a new one
  std::vector<varied_variable> environment;
  io::request reading;  ///< how to read the outputs; its path is ignored
  selection wanted;
  /// Hears of each run as it starts and, if cancelled, where the output is. Safe to print.
  std::function<void(const std::string&)> announce;
};

/// How many runs there will be. Throws `error` if `runs` and `environment` do not fit together.
std::size_t run_count(const repeat_request& asked);

struct repeated_run {
  std::vector<std::pair<std::string, std::string>> environment;
  std::string output;  ///< the path of the kept file or folder
  double seconds = 0;
  std::size_t same_as = 0;              ///< the earliest run with identical output, perhaps itself
  verdict judged = verdict::identical;  ///< against the first run
  gap apart;

  /// `NAME=VALUE NAME=VALUE`, safe to print.
  std::string setting() const;
};

/// What weakens a comparison of runs. Each text names some files, and is empty if there are none.
struct run_caveats {
  std::string old_checkpoints;  ///< which no run touched
  std::string untouched;
  std::string reused;
  std::string not_rewritten;
  bool unnamed_run_folder = false;  ///< compared in place of what the runs printed
  bool watch_held_files = false;
};

struct repeat_report {
  std::vector<std::string> command;
  std::string watch;
  std::string kept;  ///< the folder
  std::vector<repeated_run> runs;
  /// The runs that `comparison` is of. Each run is held against the first with its setting or, if
  /// all those agree, against the first of all. This is the first such pair that is not of rounding
  /// size, or else the first that differs, or else the last.
  std::size_t compared_with = 0;
  std::size_t compared = 1;
  diff_report comparison;                          ///< whose notes include the runs'
  std::map<std::string, bool> agrees_with_itself;  ///< for each setting that ran twice
  bool output_is_empty = false;
  run_caveats caveats;
};

/// The command reads nothing, and what it prints goes to standard error unless that is what is
/// compared. Throws `error` if a run fails or writes nothing. When cancelled, ends the command.
repeat_report repeat(const repeat_request& asked, progress& monitor = progress::none());

}  // namespace sumscope::compare
