// The work is done by the Python package, since all of it happens inside PyTorch. This reads the
// options, finds an interpreter that has the package, and hands the process over to it.
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "compare/repeat.hpp"
#include "os/process.hpp"

namespace sumscope::commands {
namespace {

struct locate_settings {
  compare::repeat_request runs;
  std::vector<std::string> words;  ///< `key=value`, for the package
};

// With -c the current folder leads the path, and the user's files could stand in for any module.
constexpr const char* has_package = R"(import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, os
found = importlib.util.find_spec("sumscope")
sys.exit(not (found and found.origin and os.path.isdir(os.path.dirname(found.origin) + "/_locate")))
)";

// Python's own status for a failed import is 1, which would say that the runs differ.
constexpr const char* run_package = R"(import sys
sys.path[:] = filter(None, sys.path)
try:
    from sumscope._locate.command import main
except Exception as failure:
    print(f"sumscope: {sys.executable} cannot import sumscope: {failure}", file=sys.stderr)
    sys.exit(2)
sys.exit(main(sys.argv[1:]))
)";

/// The one that the command names, or else those that a launcher such as torchrun may be using.
std::vector<std::string> interpreters_for(const std::vector<std::string>& command) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const std::string& word : command) {
    const std::string name = fs::path(word).filename();
    const bool is_python =
        name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string::npos;
    if (is_python && (name == word || fs::is_regular_file(word, ignored))) return {word};
  }
  const fs::path own = fs::read_symlink("/proc/self/exe", ignored);
  std::vector<std::string> found;
  if (!command.empty() && fs::path(command[0]).has_parent_path()) {
    found.push_back(fs::path(command[0]).replace_filename("python3"));
  }
  found.emplace_back("python3");
  found.push_back(fs::path(own).replace_filename("python3"));
  std::erase_if(found, [&](const fs::path& each) {
    return each.has_parent_path() && !fs::exists(each, ignored);
  });
  return found;
}

exit_status run_locate(locate_settings& settings, terminal& out) {
  std::signal(SIGCHLD, SIG_DFL);  // If ignoring it was inherited, no exit status could be had.
  const compare::repeat_request& asked = settings.runs;
  std::vector<std::string> words = {"", "-c", run_package};
  words.insert(words.end(), settings.words.begin(), settings.words.end());
  words.push_back(fmt::format("runs={}", compare::run_count(asked)));
  if (asked.runs) words.emplace_back("runs-given=");
  for (const compare::varied_variable& variable : asked.environment) {
    for (const std::string& value : variable.values) {
      words.push_back(fmt::format("env={}={}", variable.name, value));
    }
  }
  words.emplace_back("--");
  words.insert(words.end(), asked.command.begin(), asked.command.end());

  const std::vector<std::string> interpreters = interpreters_for(asked.command);
  for (const std::string& python : interpreters) {
    words[0] = python;
    if (run_process({python, "-c", has_package}, {}, "", out).failure.empty()) become(words);
  }
  throw error(fmt::format(
      "locate needs sumscope's Python package, of this version, and {0} lacks it; to install it, "
      "run `{0} -m pip install .` in sumscope's source folder, or give pip its wheel",
      printable(interpreters.front())));
}

}  // namespace

command locate_command() {
  const auto settings = std::make_shared<locate_settings>();
  compare::repeat_request& asked = settings->runs;
  const auto pass = [&words = settings->words](given v) {
    words.push_back(fmt::format("{}={}", v.key, v.text));
  };
  const auto pass_path = [pass](given v) {
    if (v.text.empty()) v.refuse("a path");
    pass(v);
  };
  return {"locate",
          "Name the operation that makes two runs of a PyTorch script differ",
          "  sumscope locate -- python train.py\n"
          "  sumscope locate --env OMP_NUM_THREADS=1,2 --steps 3 -- python train.py\n"
          "  sumscope locate -- torchrun --nproc-per-node 2 train.py\n"
          "  sumscope locate --record here.trace --steps 3 -- python train.py\n"
          "  sumscope locate here.trace there.trace",
          {{"TRACE", "[TRACE...]",
            "From --record: two to compare, or one to compare with a run of the command after --",
            pass_path, true},
           runs_option(asked),
           environment_option(asked),
           {"steps", "N", "Stop each run after this many updates of the weights",
            [pass](given v) {
              const std::uint64_t steps = v.count("a number from 1 up");
              if (steps == 0) v.refuse("a number from 1 up");
              pass({v.key, std::to_string(steps)});
            }},
           {"record", "FILE", "Run the command once, and save its trace", pass_path},
           {"tensors", "",
            "With --record, also save the tensors of one call of each kind, for replay", pass},
           {"keep", "FOLDER",
            "A new or empty folder for the terms of a culprit's sum. Default: a new one in TMPDIR",
            pass_path},
           {"json", "", "Print JSON", pass}},
          [settings](terminal& out) { return run_locate(*settings, out); },
          [&](std::vector<std::string> words) { asked.command = std::move(words); }};
}

}  // namespace sumscope::commands
