// The installed functions, against the classic ways in which a sum goes wrong.
#include <sumscope/sum.hpp>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <cfenv>
#include <cfloat>
#include <cstdlib>
#include <new>

#include "support/bits.hpp"
#include "support/samples.hpp"

#ifndef __SANITIZE_ADDRESS__
namespace {
thread_local std::size_t allocations = 0;
}  // namespace

// Not inlined, or GCC pairs the `free` here with the caller's `new` and warns.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size + 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
#endif

namespace sumscope::test {
namespace {

struct trap {
  const char* name;
  dtype type;
  std::vector<double> terms;
  double right;
  bool mean = false;
};

TEST(library, exact_avoids_the_known_traps) {
  const trap traps[] = {
      {"f32 by way of double", dtype::f32, {1, 0x1p-24, 0x1p-80}, 1 + 0x1p-23},
      {"bf16 by way of double", dtype::bf16, {1, 0x1p-8, 0x1p-80}, 1 + 0x1p-7},
      {"f16 by way of f32", dtype::f16, {1, 0x1p-11, 0x1p-24}, 1 + 0x1p-10},
      {"mean rounded twice", dtype::f64, {0.1, 0.1, 0.1}, 0.1, true},
      {"mean overflow", dtype::f64, {DBL_MAX, DBL_MAX}, DBL_MAX, true},
      {"intermediate overflow", dtype::f64, {1e308, 1e308, -1e308}, 1e308},
      {"f16 overflow threshold", dtype::f16, {65504, 16, -0x1p-24}, 65504},
      {"TwoSum overflow", dtype::f64, {-0x1.8p971, DBL_MAX}, DBL_MAX - 0x1p971},
      {"flush to zero", dtype::f64, {0x1p-1074, 0x1p-1074}, 0x1p-1073},
      {"upward rounding", dtype::f64, {1, 0x1p-60}, 1},
      {"x87", dtype::f64, {1, 0x1p-53 + 0x1p-105}, 1 + 0x1p-52},
      {"fast-math Sum2", dtype::f64, {1, 1e100, 1, -1e100}, 2},
      {"Neumaier", dtype::f64, {1e100, 1, 1e-100, -1e100, -1}, 1e-100},
      {"bf16 ones", dtype::bf16, std::vector<double>(1000, 1), 1000},
      {"signed zero", dtype::f64, {-0.0, -0.0}, -0.0},
      {"cancellation to zero", dtype::f64, {-1, 1, -0.0}, 0.0},
      {"nothing", dtype::f32, {}, 0.0},
      {"mean of nothing", dtype::f32, {}, NAN, true},
  };
  for (const trap& t : traps) {
    const array_buffer x = typed(t.terms, t.type);
    with_type(t.type, [&]<class T>(T) {
      const std::span<const T> terms(x.view().as<T>(), t.terms.size());
      exact_accumulator total;
      total.add(terms);
      EXPECT_TRUE(same_bits(widen(t.mean ? total.mean<T>() : total.round<T>()), t.right)) << t.name;
      if (sizeof(T) > 2 && !t.mean) {
        EXPECT_TRUE(same_bits(exact_sum(terms), t.right)) << t.name;
      }
    });
  }
}

TEST(library, the_build_does_not_fuse_or_reassociate) {
  const volatile double tiny = 0x1p-27;
  EXPECT_TRUE(same_bits((1 + tiny) * (1 - tiny) - 1, 0));
}

TEST(library, special_results_are_canonical) {
  const float odd_nan = from_bits<float>(0xffa12345);
  for (const std::size_t count : {1, 100, 5000}) {
    std::vector<float> x(count, -0.0F);
    EXPECT_EQ(bits_of(fixed_sum(x)), 0x80000000U);
    EXPECT_EQ(bits_of(exact_sum(x)), 0x80000000U);
    x.back() = odd_nan;
    EXPECT_EQ(bits_of(fixed_sum(x)), 0x7fc00000U);
    EXPECT_EQ(bits_of(exact_sum(x)), 0x7fc00000U);
  }
  EXPECT_EQ(bits_of(fixed_sum(std::span<const double>())), 0U);
  EXPECT_EQ(bits_of(fixed_sum(std::vector<double>{INFINITY, -INFINITY})), 0x7ff8000000000000U);
}

std::vector<std::uint64_t> all_results(const std::vector<array_buffer>& inputs) {
  std::vector<std::uint64_t> bits;
  for (const array_buffer& input : inputs) {
    with_type(input.view().type, [&]<class T>(T) {
      const std::span<const T> x(input.view().as<T>(), input.view().count);
      for (const unsigned threads : {1, 2}) {
        bits.push_back(bits_of(fixed_sum(x, {threads})));
        bits.push_back(bits_of(exact_sum(x, {threads})));
      }
    });
  }
  return bits;
}

TEST(library, the_callers_environment_changes_nothing_and_is_kept) {
  philox_sequence random(21);
  std::vector<array_buffer> inputs;
  for (const dtype type : all_dtypes) {
    const int least = format_of(type).quantum_exponent();
    inputs.push_back(typed(spread(random, 50, least, least + 3), type));
    inputs.push_back(typed(spread(random, 5000, least, least + 30), type));
    inputs.push_back(typed(order_sensitive(1, type == dtype::f64 ? 140000 : 9000), type));
  }
  const std::vector<std::uint64_t> expected = all_results(inputs);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const std::vector<std::uint64_t> got = all_results(inputs);
    const int after = std::fegetround();
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(after, mode);
    EXPECT_EQ(got, expected);
  }
#ifdef __x86_64__
  const unsigned found = _mm_getcsr();
  const unsigned flush_and_trap_invalid = (found | 0x8040) & ~0xbfU;
  _mm_setcsr(flush_and_trap_invalid);
  const std::vector<std::uint64_t> got = all_results(inputs);
  const float invalid = fixed_sum(std::vector<float>{INFINITY, -INFINITY});
  const unsigned after = _mm_getcsr();
  _mm_setcsr(found);
  EXPECT_EQ(after & ~0x3fU, flush_and_trap_invalid);
  EXPECT_EQ(got, expected);
  EXPECT_TRUE(std::isnan(invalid));
#endif
}

#ifndef __SANITIZE_ADDRESS__
TEST(library, short_exact_sums_and_all_fixed_sums_allocate_nothing) {
  philox_sequence random(22);
  const std::vector<double> ordinary = order_sensitive(2, 100);
  const std::vector<double> wide = spread(random, 2048, -900, 900);
  const std::vector<double> lengthy = order_sensitive(3, 100000);
  const std::size_t before = allocations;
  const double results[] = {exact_sum(ordinary), exact_sum(wide), fixed_sum(lengthy)};
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(std::isfinite(results[0] + results[1] + results[2]));
}
#endif

}  // namespace
}  // namespace sumscope::test
