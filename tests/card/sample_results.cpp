#include "card/recording.hpp"
#include "ptx/device_array.hpp"
#include "ptx/samples/operands.hpp"

namespace sumscope::test {
namespace {

using ptx::device_array;
using ptx::require;
using ptx::run;
namespace samples = ptx::samples;

template <class T>
std::string digest_of_bytes(const device_array<T>& x) {
  const std::vector<T> host = x.read();
  std::vector<std::uint64_t> words((host.size() * sizeof(T) + 7) / 8);
  std::memcpy(words.data(), host.data(), host.size() * sizeof(T));
  return digest_of(words);
}

void add_expressions(json& into) {
  const std::vector<std::string> texts = samples::expressions();
  constexpr std::size_t count = 20'000;
  const device_array inputs(samples::draw_operands(count));
  const device_array<std::uint64_t> outputs(count * texts.size());
  require(run(samples::evaluate, count / 100, 100, 0, inputs.data(), outputs.data(), texts.size()));
  const std::vector<std::uint64_t> results = outputs.read();
  std::vector<std::uint64_t> column(count);
  for (std::size_t k = 0; k < texts.size(); ++k) {
    for (std::size_t i = 0; i < count; ++i) column[i] = results[i * texts.size() + k];
    into[texts[k]] = digest_of(column);
  }
}

void add_threads(json& into) {
  for (const dim3 block : {dim3(8), dim3(64), dim3(4, 9, 2)}) {
    const unsigned threads = block.x * block.y * block.z;
    const device_array<samples::greetings> met(threads);
    require(run(samples::meet, 1, block, 0, met.data()));
    into[fmt::format("meet, {} threads", threads)] = digest_of_bytes(met);
  }
  const device_array<unsigned> sums(40);
  require(run(samples::tree_sum, 40, 257, 0, sums.data(), 0));
  into["tree_sum"] = digest_of_bytes(sums);

  const device_array state(std::vector<unsigned>(2));
  require(run(samples::count_under_lock, 2, 40, 0, state.data()));
  into["count_under_lock"] = state.read();

  const device_array cells(std::vector<unsigned>(9));
  require(run(samples::update_integers, 1, 43, 0, cells.data()));
  std::vector<unsigned> updated = cells.read();
  // Which exchange came last is a race, but the sum of these two is not.
  updated[7] += updated[8];
  updated.pop_back();
  into["update_integers"] = updated;

  const device_array<double> scaled(15);
  require(run(samples::use_record, 2, 15, 0, {0.5, {3, -4, 5, -6, 7}, 9}, scaled.data()));
  into["use_record"] = digest_of_bytes(scaled);
}

// The order of these terms cannot matter, so the totals show only how each atomic rounds.
void add_atomics(json& into) {
  const std::pair<const char*, std::vector<float>> inputs[] = {
      {"subnormal terms", std::vector(4, 0x1p-130F)},
      {"subnormal halves", std::vector(4, 0x1p-20F)},
      {"a subnormal total", {0x1p-126F, -0x1.8p-126F}},
      {"a stall", std::vector(1000, 0.1F)},
      {"an overflow", std::vector(4, 0x1p127F)}};
  for (const auto& [name, terms] : inputs) {
    const device_array x(terms);
    const device_array floats(std::vector<float>(2));
    const device_array wide(std::vector<double>(1));
    const device_array halves(std::vector<std::uint16_t>(2));
    require(run(samples::add_atomically, 1, static_cast<unsigned>(terms.size()), 0, x.data(),
                floats.data(), floats.data() + 1, wide.data(), halves.data()));
    into[fmt::format("add_atomically, {}", name)] = {hex_text(floats.read()[0]),
                                                     hex_text(floats.read()[1]),
                                                     hex_text(wide.read()[0]), halves.read()};
  }
}

}  // namespace

json sample_results() {
  json results;
  add_expressions(results);
  add_threads(results);
  add_atomics(results);
  return results;
}

}  // namespace sumscope::test
