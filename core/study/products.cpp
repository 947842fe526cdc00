#include "study/products.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <queue>
#include <set>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "strategy/product_job.hpp"
#include "sum/threads.hpp"

namespace sumscope::study {
namespace {

// Each entry costs some microseconds however short it is.
constexpr std::uint64_t max_terms_studied = 1 << 21;
constexpr std::uint64_t max_entries_studied = 1 << 14;
constexpr std::uint64_t min_entries_studied = 16;
constexpr std::uint64_t thorough_factor = 64;

struct held_product {
  std::vector<io::array> arrays;
  product_terms terms;
};

strided_array strided_view(const io::array& x, bool transposed) {
  strided_array view{x.data.data, x.data.type, {x.info.shape.begin(), x.info.shape.end()}};
  const std::size_t rank = view.shape.size();
  if (!transposed || rank < 2) return view;
  view.strides.resize(rank);
  std::exclusive_scan(view.shape.rbegin(), view.shape.rend(), view.strides.rbegin(), std::size_t{1},
                      std::multiplies());
  std::swap(view.shape[rank - 1], view.shape[rank - 2]);
  std::swap(view.strides[rank - 1], view.strides[rank - 2]);
  return view;
}

void require_every_value(const io::description& info) {
  if (info.skipped != 0) {
    throw error(fmt::format("{} has {}, and a matrix product needs them all", quote(info.name),
                            counted(info.skipped, "missing value")));
  }
  if (info.remainder) {
    throw error(
        fmt::format("f64 cannot hold {} of the values of {}, so a matrix product cannot "
                    "take them as they are; {} rounds them first",
                    info.rounded, quote(info.name), option_text("convert", "f64")));
  }
}

std::string hint_to_transpose(const strided_array& a, const strided_array& b,
                              const question& asked) {
  const bool would_fit = !a.shape.empty() && b.shape.size() > 1 && !asked.with_transposed &&
                         a.shape.back() == b.shape.back() && b.shape.back() != b.shape.end()[-2];
  if (!would_fit || asked.with_array) return "";
  return fmt::format("; for weights that have a row for each output, add {}",
                     option_text("with-transposed"));
}

array_buffer product_by(std::string_view name, const operands& of, choices chosen) {
  chosen.at = conditions().set(condition::threads, std::min(available_cores(), 4096U));
  chosen.where.reset();
  // The kernel adds in nothing narrower.
  if (!holds(chosen.accumulate.value_or(dtype::f64), default_accumulator(of.x.data.type)))
    chosen.accumulate.reset();
  const plan p = make_plan(strategy::parse(name), of.x.data.type, chosen);
  array_buffer out(p.types.round_to, of.product->entries.total());
  multiply(p, *of.product, out.data());
  return out;
}

/// Keeps the entries with the greatest errors.
class worst_entries {
 public:
  explicit worst_entries(std::size_t count) : count_(count) {}

  void offer(double error, std::uint64_t entry) {
    if (kept_.size() == count_ && !(error > kept_.top().first)) return;
    kept_.emplace(error, entry);
    if (kept_.size() > count_) kept_.pop();
  }

  void move_into(std::set<std::uint64_t>& entries) {
    for (; !kept_.empty(); kept_.pop()) entries.insert(kept_.top().second);
  }

 private:
  using ranked = std::pair<double, std::uint64_t>;

  std::size_t count_;
  std::priority_queue<ranked, std::vector<ranked>, std::greater<>> kept_;
};

void add_worst(std::set<std::uint64_t>& entries, const operands& of, choices chosen,
               std::size_t count) {
  const array_buffer fused = product_by("fused", of, chosen);
  chosen.round_to = dtype::f64;
  const array_buffer exact = product_by("exact", of, chosen);
  worst_entries absolutely(count);
  worst_entries in_ulps(count);
  worst_entries of_exact(count);
  const dtype type = fused.view().type;
  for (std::uint64_t i = 0; i < fused.view().count; ++i) {
    const double value = fused.view()[i];
    const double truth = exact.view()[i];
    // What rounding to f64 left out is not known here, but it can be most in the largest.
    if (std::isfinite(truth))
      of_exact.offer(std::abs(type == dtype::f64 ? truth : round_to(truth, type) - truth), i);
    if (same_number(value, truth)) continue;
    const double error = std::isfinite(value - truth) ? std::abs(value - truth) : infinity;
    absolutely.offer(error, i);
    in_ulps.offer(truth == 0 || std::isinf(error)
                      ? infinity
                      : std::ldexp(error, -spacing_exponent(std::ilogb(truth), type)),
                  i);
  }
  absolutely.move_into(entries);
  in_ulps.move_into(entries);
  of_exact.move_into(entries);
}

}  // namespace

operands product_operands(io::array a, io::array b, io::array bias, const question& asked) {
  for (const io::array* x : {&a, &b, &bias}) require_every_value(x->info);
  const strided_array left = strided_view(a, asked.transposed);
  const strided_array right = strided_view(b, asked.with_transposed);
  try {
    const auto held = std::make_shared<held_product>(
        held_product{{a, b, bias}, {left, right, strided_view(bias, false)}});
    return {std::move(a), std::move(b), {}, {held, &held->terms}};
  } catch (const error& misfit) {
    throw error(fmt::format("{} and {}: {}{}", quote(a.info.name), quote(b.info.name),
                            misfit.what(), hint_to_transpose(left, right, asked)));
  }
}

result compute_product(const plan& p, const operands& of, progress& monitor) {
  const auto out = std::make_shared<array_buffer>(p.types.round_to, of.product->entries.total());
  multiply(p, *of.product, out->data(), monitor);
  // Integers have no -0, which 0 times -1 would give.
  const double zero = p.never_rounds() && of.x.info.whole && of.with.info.whole ? 0.0 : -0.0;
  result r{p, {}};
  r.streamed = [out, zero] {
    return [out, zero, at = std::uint64_t{0}, piece = std::vector<double>()]() mutable {
      piece.resize(std::min<std::uint64_t>(out->view().count - at, 1 << 14));
      for (double& value : piece) value = out->view()[at++] + zero;
      return std::span<const double>(piece);
    };
  };
  return r;
}

std::optional<std::vector<std::uint64_t>> entries_to_study(const operands& of,
                                                           const question& asked,
                                                           progress& monitor) {
  const std::uint64_t total = of.product->entries.total();
  const std::uint64_t count = (asked.thorough ? thorough_factor : 1) *
                              std::clamp(max_terms_studied / (of.product->entries.length + 1) + 1,
                                         min_entries_studied, max_entries_studied);
  if (total <= count) return std::nullopt;
  monitor.report("finding the worst entries", -1);
  std::set<std::uint64_t> entries;
  add_worst(entries, of, asked.chosen, std::min<std::uint64_t>(count / 8, 8));
  // A step of the golden ratio keeps to no row or column, and one that is prime to the total comes
  // to every entry once.
  auto step = static_cast<std::uint64_t>(static_cast<double>(total) * 0.6180339887);
  while (std::gcd(step, total) != 1) ++step;
  for (std::uint64_t entry = 0; entries.size() < count; entry = (entry + step) % total)
    entries.insert(entry);
  return std::vector(entries.begin(), entries.end());
}

void lay_out_entries(operands& of, std::optional<std::vector<std::uint64_t>> studied) {
  product_entries& entries = of.product->entries;
  entries.studied = std::move(studied);
  const dtype type = of.x.data.type;
  const auto x = std::make_shared<array_buffer>(type, entries.count() * entries.length);
  const auto with = std::make_shared<array_buffer>(type, x->view().count);
  for (std::uint64_t i = 0; i < entries.count(); ++i) {
    const std::size_t at = i * entries.length * size_of(type);
    of.product->copy_factors(entries.entry(i), static_cast<std::byte*>(x->data()) + at,
                             static_cast<std::byte*>(with->data()) + at);
  }
  of.x = {std::move(of.x.info), x->view(), x};
  of.with = {std::move(of.with.info), with->view(), with};
  of.layout = {x->view(), entries.count(), entries.length, 1, {}, 0, of.product.get()};
}

}  // namespace sumscope::study
