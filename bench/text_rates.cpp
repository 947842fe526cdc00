#include "text_rates.hpp"

#include <fmt/format.h>

#include <cmath>
#include <memory>
#include <optional>

#include "io/generator.hpp"
#include "io/text_input.hpp"

namespace sumscope::bench {
namespace {

constexpr double target_megabytes = 300;

struct form {
  std::string_view name;
  std::string_view header;
  /// Of a standard normal value, the line's number, a float, an integer and another normal value.
  std::string_view line;
};

constexpr form forms[] = {{"shortest-f64", "", "{0}\n"},
                          {"shortest-f32", "", "{2}\n"},
                          {"savetxt", "", "{0:.18e}\n"},
                          {"six-decimals", "", "{0:.6f}\n"},
                          {"integers", "", "{3}\n"},
                          {"crlf", "", "{0:.4f}\r\n"},
                          {"csv", "step,x,y,count\n", "{1},{0:.3f},{4:.5f},{3}\n"},
                          {"csv-with-words", "step,time,loss,rate,run\n",
                           "{1},2024-01-31T10:00:00,{0:.5f},{4:.3e},base\n"},
                          {"csv-labelled", "name,x,y\n", "w{3},{0},{4}\n"}};

std::string row_name(const form& f) { return fmt::format("text/{}", f.name); }

std::string sample(const form& f) {
  // Far more lines than a branch predictor can learn, and then repeats of them.
  constexpr std::size_t lines = 200'000;
  constexpr std::size_t min_bytes = 32'000'000;
  const array_buffer normal = io::generate(fmt::format("normal,n={}", 2 * lines), dtype::f64);
  std::string body;
  for (std::size_t i = 0; i < lines; ++i) {
    const double x = normal.view()[2 * i];
    const double y = normal.view()[2 * i + 1];
    body += fmt::format(fmt::runtime(f.line), x, i, static_cast<float>(x), std::lround(1e4 * y), y);
  }
  std::string text(f.header);
  while (text.size() < min_bytes) text += body;
  return text;
}

void parse(std::string_view text) {
  const io::byte_reader read = [&text](std::span<char> buffer) {
    const std::size_t copied = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(copied);
    return copied;
  };
  io::open_text(read, text.size(), {}, progress::none())->stream([](std::size_t, values) {});
}

}  // namespace

void register_text_cases() {
  for (const form& f : forms) {
    const auto repeat = [&f, text = std::make_shared<std::string>()](benchmark::State& state) {
      if (text->empty()) *text = sample(f);
      for ([[maybe_unused]] auto iteration : state) parse(*text);
      state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(text->size()));
    };
    benchmark::RegisterBenchmark(row_name(f).c_str(), repeat)->UseRealTime();
  }
}

std::string text_table(const recorder& results) {
  std::string rows;
  for (const form& f : forms) {
    const std::optional<double> rate = results.bytes_per_second(row_name(f));
    if (!rate) continue;
    const double megabytes = *rate / 1e6;
    rows += fmt::format("| {} | {:.0f} ({}{}) |\n", f.name, megabytes,
                        megabytes < target_megabytes ? "misses " : "≥ ", target_megabytes);
  }
  return rows.empty() ? rows : "\n| Text | MB/s (target) |\n| --- | --- |\n" + rows;
}

}  // namespace sumscope::bench
