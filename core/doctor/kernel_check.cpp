#include "doctor/kernel_check.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "strategy/job.hpp"
#include "strategy/product_job.hpp"

namespace sumscope::doctor {
namespace {

// Every width, at an odd offset and on two threads, which cannot race.
std::vector<conditions> conditions_to_check(const strategy_info& info) {
  conditions at;
  if (info.heeds(condition::offset)) at.set(condition::offset, 3);
  if (info.heeds(condition::threads)) at.set(condition::threads, 2);
  if (!info.heeds(condition::simd)) return {at};
  std::vector<conditions> all;
  for (const unsigned width : simd_widths()) all.push_back(at.set(condition::simd, width));
  return all;
}

void check_kernel(const strategy& how, values data, kernel_check& found) {
  std::vector<std::uint64_t> lengths{0, 1, 7, 100, 257, 4099, 20011};
  // Only a long input makes these start a second thread.
  if (how.info().obeys.contains(condition::threads)) lengths.push_back(data.count);
  for (const conditions& at : conditions_to_check(how.info())) {
    choices chosen;
    chosen.at = at;
    chosen.where = backend::model;
    const plan simulated = make_plan(how, data.type, chosen);
    if (obstacle(simulated, found.where) || simulated.races()) continue;
    chosen.where = found.where;
    const plan real = make_plan(how, data.type, chosen);
    for (const std::uint64_t length : lengths) {
      const double got = run_once(real, data.part(0, length));
      const double expected = run_once(simulated, data.part(0, length));
      ++found.cases;
      if (bits_of(got) == bits_of(expected)) continue;
      found.mismatches.push_back(fmt::format(
          "{} {} values{}: the kernel gives {} and the model {}", length, name_of(data.type),
          at.given().empty() ? "" : " at " + real.at.text(), hex_text(got), hex_text(expected)));
    }
  }
}

// One row and several, against a second factor that lies each way.
void check_product(const strategy& how, values data, kernel_check& found) {
  constexpr std::size_t depth = 37;
  constexpr std::size_t columns = 67;
  choices chosen{{}, {}, *operation::parse("matmul"), {}, backend::model};
  for (const auto& [rows, by_columns] : {std::pair(1U, false), {1U, true}, {13U, true}}) {
    strided_array b{data.part(1000, 0).data, data.type, {depth, columns}};
    if (by_columns) b.strides = {1, depth};
    const product_terms terms({data.data, data.type, {rows, depth}}, b, {});
    const auto product = [&](const choices& with) {
      const plan p = make_plan(how, data.type, with);
      array_buffer out(p.types.round_to, terms.entries.total());
      multiply(p, terms, out.data());
      return std::string(static_cast<const char*>(out.data()), out.view().bytes());
    };
    const std::string expected = product(chosen);
    for (const unsigned width : simd_widths()) {
      ++found.cases;
      const conditions at = conditions().set(condition::simd, width);
      if (product({{}, {}, chosen.op, at, backend::cpu}) == expected) continue;
      found.mismatches.push_back(
          fmt::format("{}x{}x{} in {} at {}: the kernel differs from the model", rows, depth,
                      columns, name_of(data.type), at.text()));
    }
  }
}

}  // namespace

std::vector<kernel_check> check_kernels(std::span<const strategy> strategies, progress& monitor) {
  std::vector<array_buffer> samples;
  for (const dtype type : all_dtypes) {
    const std::uint64_t count = (std::uint64_t{1} << 20) / size_of(type) + 37;
    samples.push_back(io::generate(fmt::format("wide,range=12,n={}", count), type));
  }
  std::vector<kernel_check> checks;
  for (const strategy& how : strategies) {
    monitor.report("checking " + how.text(), -1);
    kernel_check found{how.text(), backend::cpu, 0, {}};
    for (const array_buffer& sample : samples) check_kernel(how, sample.view(), found);
    if (found.cases != 0) checks.push_back(std::move(found));
  }
  for (const char* name : {"fused", "exact"}) {
    kernel_check& found =
        checks.emplace_back(kernel_check{fmt::format("{} matmul", name), backend::cpu, 0, {}});
    for (const array_buffer& sample : samples)
      check_product(strategy::parse(name), sample.view(), found);
  }
  return checks;
}

}  // namespace sumscope::doctor
