#include "strategy/product_job.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "model/product_orders.hpp"
#include "strategy/job.hpp"
#include "sum/output_rule.hpp"
#include "sum/pairs.hpp"

namespace sumscope {

bool narrows(const plan& p) {
  return p.how.info().products != nullptr && p.how.info().products(p).narrows(p.storage);
}

std::vector<strategy> product_variants(const operation& op, dtype storage, bool others) {
  std::vector<strategy> found;
  for (const strategy_info& info : all_strategies()) {
    if (info.products == nullptr || !op.takes_two()) continue;
    const auto add = [&](std::string_view variant, std::string_view more = "") {
      const strategy how = strategy::parse(fmt::format(
          "{}:{}{}", info.name, variant, more.substr(variant.empty() && !more.empty())));
      // One part differs from `fused` only in when it takes the bias.
      if (op.has_bias() || !how.has_parameter("parts") || how.number("parts") != 1)
        found.push_back(how);
    };
    const strategy plain = strategy::parse(info.name);
    if (info.products(make_plan(plain, storage, {{}, {}, op, {}, backend::model})).tf32 &&
        storage != dtype::f32)
      continue;
    for (const std::string_view variant : others ? info.other_variants : info.variants)
      add(variant);
    if (size_of(storage) != 2 || !plain.has_parameter("store")) continue;
    // Kernels for 16-bit data may keep their parts in its type.
    const std::string stored = fmt::format(",store={}", name_of(storage));
    for (const std::string_view variant : others ? info.other_variants : info.variants)
      add(variant, stored);
    for (const auto& variants : {info.variants, info.other_variants}) {
      for (const std::string_view variant : variants) {
        if (others && plain.has_parameter("join")) add(variant, stored + ",join=f32");
      }
    }
  }
  return found;
}

std::vector<strategy> strategies_for(const operation& op, dtype storage) {
  std::vector<strategy> all = strategy::all();
  const std::vector<strategy> products = product_variants(op, storage);
  const auto reproducible = std::ranges::find_if(
      all, [](const strategy& how) { return how.info().installed != installed_sum::none; });
  all.insert(reproducible, products.begin(), products.end());
  return all;
}

void multiply_slices(const plan& p, const slices& x, values with, double* results) {
  const product_order order = p.how.info().products(p);
  const bool by_kernel = p.where == backend::cpu;
  map_pairs(x, with, by_kernel ? p.cpu_execution() : execution{}, results,
            [&](values terms, values others, execution how) {
              if (!by_kernel) return order.result(terms, others);
              return round_to(fused_dot_product(terms, others, p.types.accumulate, how.simd),
                              p.types.round_to);
            });
}

void multiply(const plan& p, const product_terms& of, void* out, progress& monitor) {
  const dtype type = p.types.round_to;
  if (p.where == backend::cpu) {
    return p.never_rounds()
               ? exact_products(of.into(out, type), p.cpu_execution())
               : fused_products(of.into(out, type), p.types.accumulate, p.cpu_execution());
  }
  const std::uint64_t length = of.entries.length;
  const std::uint64_t total = of.entries.total();
  const std::uint64_t batch = std::min((1 << 16) / (length + 1) + 1, total);
  array_buffer x(p.storage, batch * length);
  array_buffer with(p.storage, batch * length);
  for (std::uint64_t first = 0; first < total; first += batch) {
    monitor.report(p.how.text(), static_cast<double>(first) / static_cast<double>(total));
    const std::uint64_t count = std::min(batch, total - first);
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::size_t at = i * length * size_of(p.storage);
      of.copy_factors(first + i, static_cast<std::byte*>(x.data()) + at,
                      static_cast<std::byte*>(with.data()) + at);
    }
    job work(p, {x.view().part(0, count * length), count, length, 1},
             with.view().part(0, count * length));
    const std::span<const double> found = work.run();
    for (std::uint64_t i = 0; i < count; ++i) output_array{out, type}.set(first + i, found[i]);
  }
}

}  // namespace sumscope
