// The bounds of the strategies for products, and the kernel of `fused` against its model.
#include "model/reference_products.hpp"
#include "strategy/job.hpp"
#include "strategy/product_job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

TEST(product_orders, stay_within_their_bounds) {
  philox_sequence random(31);
  int bounded = 0;
  for (int round = 0; round < 48; ++round) {
    const dtype type = all_dtypes[round % 4];
    choices chosen{{}, all_dtypes[round / 4 % 4], *operation::parse("matmul"), {}, backend::model};
    if (round % 5 == 0) chosen.accumulate = type;
    if (round % 2 == 0) chosen.op.set_biased();
    const std::size_t count = 1 + random.below(round % 3 == 0 ? 3 : 300);
    // In a third of the rounds the products underflow, and in another all errors lean one way.
    const int low = round / 16 == 0 ? format_of(type).quantum_exponent() : -6;
    const bool leaning = round / 16 == 1;
    const array_buffer x =
        typed(leaning ? std::vector(count, 0.7) : spread(random, count, low, low + 8), type);
    const array_buffer y =
        typed(leaning ? std::vector(count, 0.3) : spread(random, count, -5, 0), type);
    for (const bool others : {false, true}) {
      for (const strategy& how : product_variants(chosen.op, type, others)) {
        const plan p = make_plan(how, type, chosen);
        const double value = run_once(p, x.view(), y.view());
        const std::optional<double> bound = bound_for(p, x.view(), y.view(), value);
        if (!bound) continue;
        ++bounded;
        const rational error = rational::of(value) - reference_products(x.view(), y.view());
        ASSERT_LE(error.abs(), rational::of(*bound)) << how.text() << ", round " << round;
      }
    }
  }
  EXPECT_GT(bounded, 2000);
}

TEST(product_orders, a_sixteen_bit_chain_rounds_once) {
  // The product is a tie in bf16, which a term far below the reach of a double breaks.
  const array_buffer x = typed({0x1p-100, 17}, dtype::bf16);
  const array_buffer y = typed({1, 17}, dtype::bf16);
  const plan p = make_plan(strategy::parse("fused"), dtype::bf16,
                           {dtype::bf16, {}, *operation::parse("dot"), {}, {}});
  EXPECT_TRUE(same_bits(run_once(p, x.view(), y.view()), 290));
}

}  // namespace
}  // namespace sumscope::test
