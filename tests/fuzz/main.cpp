// Run from the project's root. With libFuzzer, scripts/fuzz.sh drives this. Without it:
//   sumscope-fuzz                          replays every target's seeds and findings
//   sumscope-fuzz --target=NAME FILE...    replays these files
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>

#include "fuzz/target.hpp"

namespace sumscope::fuzz {
namespace {

const std::vector<target>& all_targets() {
  static const std::vector<target> all = [] {
    std::vector<target> targets = file_targets();
    for (target& more : word_targets()) targets.push_back(std::move(more));
#ifdef WITH_GUI
    targets.push_back(setup_target());
#endif
    return targets;
  }();
  return all;
}

const target& target_named(std::string_view name) {
  for (const target& known : all_targets()) {
    if (known.name == name) return known;
  }
  fmt::print(stderr, "there is no target '{}'; see --list\n", name);
  std::exit(2);
}

/// Whether the parser took the input.
bool try_input(const target& chosen, std::string_view input) {
  try {
    chosen.run(input);
    return true;
  } catch (const error& refusal) {
    require_printable(refusal.what());
  } catch (const cancelled&) {
    return true;
  }
  return false;
}

void write_corpus(const target& chosen, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  int count = 0;
  for (const auto* inputs : {&chosen.seeds, &chosen.findings}) {
    for (const std::string& input : *inputs) {
      std::ofstream(folder / fmt::format("seed-{}", ++count), std::ios::binary) << input;
    }
  }
}

/// Ends the program after `--list` or `--seed=NAME FOLDER`.
const target& obey(std::span<char*> words) {
  const std::string_view first = words.empty() ? "" : words[0];
  if (first == "--list") {
    for (const target& known : all_targets()) fmt::print("{} ", known.name);
    fmt::print("\n");
    std::exit(0);
  }
  const target& chosen = target_named(first.substr(first.find('=') + 1));
  if (!first.starts_with("--seed=") || words.size() != 2) return chosen;
  write_corpus(chosen, words[1]);
  std::exit(0);
}

}  // namespace
}  // namespace sumscope::fuzz

using namespace sumscope::fuzz;

#ifdef WITH_LIBFUZZER

static const target* running = nullptr;

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  running = &obey({*argv + 1, *argv + *argc});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try_input(*running, {data, size});
  return 0;
}

#else

// NOLINTNEXTLINE(bugprone-exception-escape): one that escapes is a finding, and ends the test.
int main(int argc, char** argv) {
  const std::span words(argv + 1, argv + argc);
  if (!words.empty()) {
    const target& chosen = obey(words);
    for (const char* path : words.subspan(1)) try_input(chosen, contents_of(path));
    return 0;
  }
  for (const target& each : all_targets()) {
    std::size_t taken = 0;
    for (const std::string& seed : each.seeds) taken += try_input(each, seed) ? 1 : 0;
    fmt::print("{}: took {} of {} seeds\n", each.name, taken, each.seeds.size());
    require(2 * taken > each.seeds.size(), "most seeds get through to the properties");
    for (const std::string& finding : each.findings) try_input(each, finding);
  }
}

#endif
