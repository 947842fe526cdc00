#include <fmt/format.h>

#include <exception>

#include "base/input_guard.hpp"
#include "gpu_kernels/common/device.hpp"
#include "measure.hpp"
#include "os/machine.hpp"
#include "price.hpp"
#include "suite.hpp"
#include "targets.hpp"
#include "text_rates.hpp"

namespace {

using namespace sumscope;
using namespace sumscope::bench;

constexpr std::string_view usage =
    "Times sumscope's kernels beside their peers, and prints the price of determinism.\n\n"
    "  --full          cross every condition with every other, at every type and size\n"
    "  --weights=FILE  also time the exact sum of this checkpoint's values\n\n"
    "Rows are named SUBJECT/TYPE/DATA/n=N[/axis=K][/CONDITIONS][/cuda], or text/FORM.\n"
    "Google Benchmark's flags:\n\n";

struct options {
  extent wanted = extent::standard;
  std::string checkpoint;
};

// Takes out the flags that Google Benchmark does not know.
options take_options(std::vector<char*>& arguments) {
  constexpr std::string_view weights = "--weights=";
  constexpr std::string_view out = "--benchmark_out=";
  options taken;
  std::erase_if(arguments, [&](std::string_view argument) {
    if (argument == "--help") fmt::print("{}", usage);
    if (argument == "--full") taken.wanted = extent::full;
    if (argument.starts_with(weights)) taken.checkpoint = argument.substr(weights.size());
    if (argument.starts_with(out))
      claim_output(&arguments, std::string(argument.substr(out.size())));
    return argument == "--full" || argument.starts_with(weights);
  });
  // Google Benchmark empties its file before the weights are read.
  guard_input(taken.checkpoint);
  return taken;
}

void add_machine_context() {
  const machine here = describe_machine();
  benchmark::AddCustomContext("sumscope", std::string(version()));
  benchmark::AddCustomContext("schema", "1");
  benchmark::AddCustomContext("cpu", here.cpu);
  benchmark::AddCustomContext("simd", std::string(simd_name(widest_simd())));
  benchmark::AddCustomContext("compiler", here.compiler);
  if (std::holds_alternative<gpu::card>(gpu::find_card())) {
    benchmark::AddCustomContext("gpu", gpu::describe_card().name);
  }
}

int run(std::vector<char*> arguments) {
  const options chosen = take_options(arguments);
  // Defaults go first, so that the user's flags override them.
  std::string defaults[] = {"--benchmark_repetitions=5", "--benchmark_min_time=0.01",
                            "--benchmark_enable_random_interleaving=true"};
  for (std::string& flag : defaults) arguments.insert(arguments.begin() + 1, flag.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;
  add_machine_context();

  data_sets data(chosen.checkpoint);
  std::vector<bench_case> cases = suite(chosen.wanted);
  for (bench_case& c : target_cases()) cases.push_back(std::move(c));
  register_cases(cases, data);
  register_text_cases();

  recorder results;
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&results);
  benchmark::Shutdown();
  fmt::print(results.on_console() ? stdout : stderr, "{}{}{}", target_table(results),
             text_table(results), price_table(cases, results));
  return matched == 0 ? 2 : 0;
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
