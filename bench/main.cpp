#include <fmt/core.h>

#include <exception>

#include "targets.hpp"

namespace {

using namespace sumscope::bench;

constexpr std::string_view weights_flag = "--weights=";

int run(std::vector<char*> arguments) {
  // Defaults go first, so that the user's flags override them.
  std::string defaults[] = {"--benchmark_repetitions=7", "--benchmark_min_time=0.03",
                            "--benchmark_enable_random_interleaving=true"};
  for (std::string& flag : defaults) arguments.insert(arguments.begin() + 1, flag.data());
  std::string checkpoint;
  std::erase_if(arguments, [&](std::string_view argument) {
    if (!argument.starts_with(weights_flag)) return false;
    checkpoint = argument.substr(weights_flag.size());
    return true;
  });
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  data_sets data(checkpoint);
  std::vector<bench_case> cases = target_cases();
  const std::vector<bench_case> kernels = kernel_cases();
  cases.insert(cases.end(), kernels.begin(), kernels.end());
  register_cases(cases, data);

  recorder results;
  benchmark::RunSpecifiedBenchmarks(&results);
  benchmark::Shutdown();
  fmt::print(results.on_console() ? stdout : stderr, "{}", target_table(results));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv, argv + argc});
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "sumscope-bench: %s\n", failure.what());
    return 2;
  }
}
