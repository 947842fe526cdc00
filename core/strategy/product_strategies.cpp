// The rows for what the kernels of dot and matrix products do.
#include <bit>

#include "base/number_text.hpp"
#include "model/product_orders.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

template <std::uint64_t Most, bool PowerOfTwo = false>
std::optional<std::string> count_up_to(std::string_view text) {
  const std::uint64_t value = parse_count(text).value_or(0);
  const bool allowed = value != 0 && value <= Most && (!PowerOfTwo || std::has_single_bit(value));
  return allowed ? std::optional(std::to_string(value)) : std::nullopt;
}

std::optional<std::string> among(std::string_view text,
                                 std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) != 0 ? std::optional<std::string>(text) : std::nullopt;
}

parameter type_parameter(std::string_view key, std::string_view allowed) {
  return {key, "", allowed, [](std::string_view text) {
            const std::optional<dtype> type = parse_dtype(text);
            return type ? std::optional<std::string>(name_of(*type)) : std::nullopt;
          }};
}

std::vector<parameter> split_parameters(bool ordered) {
  std::vector<parameter> all = {
      {"parts", "4", "a whole number up to 4096", count_up_to<4096>},
      type_parameter("store", "the type of a stored part, by default the accumulator's")};
  if (!ordered) return all;
  all.push_back(
      type_parameter("join", "the type of their running total, by default that of a part"));
  return all;
}

// Libraries add a bias to what their kernel found.
product_order library_order(const plan& p) {
  return {.types = p.types, .joins_onto_bias = p.op.has_bias()};
}

product_order lanes_order(const plan& p) {
  product_order order = library_order(p);
  order.lanes = p.how.number("lanes");
  order.fuses = p.how.setting("fma") == "yes";
  return order;
}

product_order blocks_order(const plan& p) {
  product_order order = library_order(p);
  order.part_length = p.how.number("length");
  return order;
}

product_order split_order(const plan& p) {
  product_order order = library_order(p);
  order.parts = p.how.number("parts");
  order.join = order.store = parse_dtype(p.how.setting("store")).value_or(order.store);
  if (p.how.has_parameter("join")) {
    order.join = parse_dtype(p.how.setting("join")).value_or(order.store);
  } else {
    order.run = p.at[condition::run];
  }
  return order;
}

product_order tf32_order(const plan& p) {
  product_order order = library_order(p);
  const std::string& round = p.how.setting("round");
  order.tf32 = round == "away"   ? tf32_rounding::away
               : round == "even" ? tf32_rounding::even
                                 : tf32_rounding::zero;
  order.exact_parts = p.how.setting("sum") == "exact";
  return order;
}

}  // namespace

std::vector<strategy_info> product_strategies() {
  using enum condition;
  return {
      {.name = "fused",
       .summary = "for products: one chain of fused multiply-adds",
       .obeys = {simd, threads},
       .installed = installed_sum::fused,
       .products = [](const plan& p) { return product_order{p.types}; }},
      {.name = "dot-lanes",
       .summary = "for products: a chain in each lane, folded by halves",
       .parameters = {{"lanes", "8", "a power of two up to 256", count_up_to<256, true>},
                      {"fma", "yes", "yes, or no to round each product",
                       [](std::string_view text) { return among(text, {"yes", "no"}); }}},
       .variants = {"", "fma=no"},
       .other_variants = {"lanes=2", "lanes=4", "lanes=16", "lanes=32", "lanes=64", "lanes=128",
                          "lanes=2,fma=no", "lanes=4,fma=no", "lanes=16,fma=no", "lanes=32,fma=no",
                          "lanes=64,fma=no", "lanes=128,fma=no"},
       .products = lanes_order},
      {.name = "k-blocks",
       .summary = "for products: a fused chain for each block of terms, joined in order",
       .parameters = {{"length", "256", "a whole number up to a million", count_up_to<1'000'000>}},
       .other_variants = {"length=32", "length=64", "length=128", "length=192", "length=320",
                          "length=384", "length=512", "length=1024"},
       .products = blocks_order},
      {.name = "split-k",
       .summary = "for products: a fused chain for each equal part, stored and joined in order",
       .parameters = split_parameters(true),
       .variants = {"parts=2", "parts=4", "parts=8"},
       .other_variants = {"parts=1", "parts=3", "parts=5", "parts=6", "parts=12", "parts=16",
                          "parts=32", "parts=64"},
       .products = split_order},
      {.name = "split-k-atomic",
       .summary = "the same, joined as the parts finish, in the type in which they are stored",
       .parameters = split_parameters(false),
       .depends_on = {run, shuffle},
       .other_variants = {"parts=3", "parts=8", "parts=16"},
       .products = split_order},
      {.name = "tf32",
       .summary = "for products: each factor is first rounded to TF32's 11 significant bits",
       .parameters = {{"round", "away", "away or even for a tie, or zero to cut the bits off",
                       [](std::string_view text) { return among(text, {"away", "even", "zero"}); }},
                      {"sum", "exact", "exact, or fused for a chain",
                       [](std::string_view text) { return among(text, {"exact", "fused"}); }}},
       .other_variants = {"round=even", "round=zero", "sum=fused", "round=even,sum=fused",
                          "round=zero,sum=fused"},
       .products = tf32_order},
  };
}

}  // namespace sumscope
