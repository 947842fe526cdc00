// Prefix, window and keyed sums, each output against the reference for its own terms.
#include <sumscope/running.hpp>
#include <sumscope/segments.hpp>

#include <cfenv>

#include "model/reference.hpp"
#include "model/reference_products.hpp"
#include "sum/keyed.hpp"
#include "sum/running.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

constexpr int data_kinds = 10;
constexpr statistic every_statistic[] = {statistic::sum, statistic::mean, statistic::var,
                                         statistic::std};

template <class T>
T one_of(philox_sequence& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(choices.size())];
}

std::vector<double> hard_data(philox_sequence& random, int kind, dtype type, std::size_t count) {
  const format f = format_of(type);
  const int top = f.max_exponent();
  const int bottom = f.quantum_exponent();
  const double half_ulp = std::ldexp(1, -f.precision);
  const double least = std::ldexp(1, bottom);
  std::vector<double> x = spread(random, count, -6, 2);
  const auto now_and_then = [&](std::uint64_t odds, std::initializer_list<double> choices) {
    for (double& each : x) each = random.below(odds) == 0 ? one_of(random, choices) : each;
  };
  switch (kind) {
    case 1: return spread(random, count, bottom, top);
    case 2: return spread(random, count, bottom, bottom + f.precision + 2);
    case 3: return spread(random, count, top - 1, top);  // overflow that comes back
    case 4: now_and_then(1, {1, -1, half_ulp, -half_ulp, 3 * half_ulp, least, -least, 0}); break;
    case 5:  // large terms that cancel a little later
      for (std::size_t i = 0; i + 3 < count; i += 1 + random.below(40)) {
        x[i + 3] = -(x[i] = spread(random, 1, top / 2, top)[0]);
      }
      break;
    case 6: now_and_then(count / 4 + 2, {infinity, -infinity, NAN, NAN}); break;
    case 7:  // runs of one value
      now_and_then(2, {-0.0, -0.0, 0.0, 0.1, NAN});
      for (std::size_t i = 1; i < count; ++i)
        x[i] = random.below(count / 4 + 2) == 0 ? x[i] : x[i - 1];
      break;
    case 8:
      for (double& each : x) each = 1000 + each * 4000 * half_ulp;
      break;
    case 9:
      for (double& each : x) each = std::round(each);
      now_and_then(10, {NAN});
      break;
    default: break;
  }
  return x;
}

double expected_output(std::vector<double> terms, const output_rule& rule) {
  if (rule.skip.all_nans) std::erase_if(terms, [](double x) { return std::isnan(x); });
  const values x = values::of<double>(terms);
  if (rule.needs_squares())
    return reference_variance(x, rule.ddof, rule.what == statistic::std, rule.type);
  const ending end = rule.what == statistic::mean ? ending::mean : ending::sum;
  return reference_model({dtype::f64, rule.type, end})->result(x);
}

output_rule random_rule(philox_sequence& random, dtype storage, bool only_sums) {
  output_rule rule;
  if (!only_sums) rule.what = every_statistic[random.below(4)];
  if (rule.needs_squares()) rule.ddof = random.below(3);
  rule.type = random.below(2) == 0 ? storage : all_dtypes[random.below(4)];
  rule.skip.all_nans = random.below(3) == 0;
  return rule;
}

/// Runs `kernel` at every width, on threads and under other rounding modes, and checks that all
/// give the same. Then checks up to `samples` of the outputs.
void check_outputs(philox_sequence& random, const output_rule& rule, std::uint64_t count,
                   std::uint64_t samples,
                   const std::function<void(execution, output_array)>& kernel,
                   const std::function<std::vector<double>(std::uint64_t)>& terms_of) {
  array_buffer first;
  for (const unsigned simd : simd_widths()) {
    array_buffer out(rule.type, count);
    std::fesetround(one_of(random, {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}));
    kernel({simd, simd == 0 ? 1 : 1 + static_cast<unsigned>(random.below(5))},
           {out.data(), rule.type});
    std::fesetround(FE_TONEAREST);
    if (simd == 0) {
      first = std::move(out);
    } else if (count != 0) {
      ASSERT_EQ(std::memcmp(out.data(), first.data(), out.view().bytes()), 0) << "simd=" << simd;
    }
  }
  for (std::uint64_t i = 0; i < std::min(count, samples); ++i) {
    const std::uint64_t at = count <= samples ? i : i < 2 ? i * (count - 1) : random.below(count);
    ASSERT_TRUE(same_bits(first.view()[at], expected_output(terms_of(at), rule)))
        << "output " << at;
  }
}

std::string described(std::uint64_t seed, const slices& x, const output_rule& rule) {
  return (testing::Message() << "seed " << seed << ", " << x.outer << "x" << x.length << "x"
                             << x.inner << " " << name_of(x.all.type) << " to "
                             << name_of(rule.type) << ", statistic " << static_cast<int>(rule.what)
                             << ", skipping " << rule.skip.all_nans)
      .GetString();
}

void check_running(std::uint64_t seed, slices x, std::uint64_t window, std::uint64_t samples) {
  philox_sequence random(seed);
  const dtype type = all_dtypes[seed / data_kinds % 4];
  const array_buffer data = typed(
      hard_data(random, static_cast<int>(seed % data_kinds), type, x.count() * x.length), type);
  x.all = data.view();
  const output_rule rule = random_rule(random, type, window == 0);
  SCOPED_TRACE(described(seed, x, rule) + ", window " + std::to_string(window));
  const std::uint64_t length = window == 0 ? x.length : window_count(x.length, window);
  check_outputs(
      random, rule, x.count() * length, samples,
      [&](execution how, output_array out) {
        window == 0 ? exact_prefixes(x, rule, how, out) : exact_windows(x, window, rule, how, out);
      },
      [&](std::uint64_t output) {
        const strided all = strided::of(x, output / x.inner / length * x.inner + output % x.inner);
        const std::uint64_t at = output / x.inner % length;
        std::vector<double> terms;
        for (std::uint64_t i = window == 0 ? 0 : at; i < at + std::max<std::uint64_t>(window, 1);
             ++i)
          terms.push_back(all[i]);
        return terms;
      });
}

void check_keyed(std::uint64_t seed, slices x, std::uint64_t keys, std::uint64_t samples) {
  philox_sequence random(seed);
  const dtype type = all_dtypes[seed / data_kinds % 4];
  const int kind = static_cast<int>(seed % data_kinds);
  const array_buffer data = typed(hard_data(random, kind, type, x.count() * x.length), type);
  x.all = data.view();
  const bool onto = random.below(4) == 0;
  const output_rule rule = random_rule(random, type, onto);
  const std::uint64_t count = x.count() * keys;
  const array_buffer old = typed(hard_data(random, kind, rule.type, onto ? count : 0), rule.type);
  std::vector<std::int64_t> index(x.length);
  for (std::size_t i = 0; i < index.size(); ++i) {
    // Runs of one key, so that large terms meet their opposites.
    index[i] = i != 0 && random.below(3) != 0 ? index[i - 1]
                                              : static_cast<std::int64_t>(random.below(keys));
  }
  SCOPED_TRACE(described(seed, x, rule) + ", keys " + std::to_string(keys) +
               (onto ? ", onto" : ""));
  check_outputs(
      random, rule, count, samples,
      [&](execution how, output_array out) {
        if (onto && count != 0) std::memcpy(out.data, old.view().data, old.view().bytes());
        exact_keyed({{x.all, x.outer, x.length, x.inner, index, keys}, rule, onto}, how, out);
      },
      [&](std::uint64_t output) {
        const strided all = strided::of(x, output / x.inner / keys * x.inner + output % x.inner);
        std::vector<double> terms;
        // An old NaN is never skipped.
        if (onto)
          terms = std::isnan(old.view()[output]) ? std::vector{infinity, -infinity}
                                                 : std::vector{old.view()[output]};
        for (std::uint64_t i = 0; i < x.length; ++i) {
          if (static_cast<std::uint64_t>(index[i]) == output / x.inner % keys)
            terms.push_back(all[i]);
        }
        return terms;
      });
}

// SUMSCOPE_TEST_ROUNDS multiplies the seeds, for a longer search.
std::uint64_t seeds(std::uint64_t usual) {
  const char* rounds = std::getenv("SUMSCOPE_TEST_ROUNDS");
  return usual * (rounds != nullptr ? std::stoull(rounds) : 1);
}

slices small_layout(philox_sequence& random) {
  return {{},
          one_of<std::uint64_t>(random, {1, 1, 1, 3, 9}),
          random.below(70),
          one_of<std::uint64_t>(random, {1, 1, 1, 2, 8, 11})};
}

TEST(outputs, short_prefixes_and_windows_equal_the_reference) {
  philox_sequence random(1);
  for (std::uint64_t seed = 0; seed < seeds(320) && !HasFailure(); ++seed) {
    check_running(seed, small_layout(random),
                  one_of<std::uint64_t>(random, {0, 0, 1, 2, 3, 4, 6, 10, 33}), 40);
  }
}

TEST(outputs, long_prefixes_and_windows_equal_the_reference) {
  philox_sequence random(2);
  for (std::uint64_t seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    const auto [outer, inner] =
        one_of<std::pair<std::uint64_t, std::uint64_t>>(random, {{1, 1}, {1, 1}, {2, 3}, {1, 17}});
    check_running(seed, {{}, outer, (34'000 + random.below(3000)) / outer / inner, inner},
                  one_of<std::uint64_t>(random, {0, 0, 5, 251, 1000, 1001, 1900}), 6);
  }
}

TEST(outputs, few_keyed_rows_equal_the_reference) {
  philox_sequence random(3);
  for (std::uint64_t seed = 0; seed < seeds(320) && !HasFailure(); ++seed) {
    check_keyed(seed, small_layout(random), one_of<std::uint64_t>(random, {1, 2, 7, 20, 90}), 30);
  }
}

TEST(outputs, many_keyed_rows_equal_the_reference) {
  philox_sequence random(4);
  for (std::uint64_t seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    // A table for each thread, many keys, rows sorted by key, and rows in two strips.
    const auto [length, inner, keys] = one_of<std::array<std::uint64_t, 3>>(
        random,
        {{70'000, 1, 40}, {20'000, 1, 9000}, {8000, 9, 30}, {2100, 33, 3400}, {30, 1030, 5}});
    check_keyed(seed, {{}, 1, length, inner}, keys, 12);
  }
}

TEST(outputs, a_top_p_search_ends_within_the_prefixes) {
  std::vector<float> p(32'000, static_cast<float>(0.0003 / 31'999));
  p[0] = 0.9997F;
  std::vector<float> prefixes(p.size());
  exact_cumsum<float, float>(p, prefixes);
  EXPECT_TRUE(same_bits(prefixes.back(), 1));
  std::vector<double> wider(p.size());
  exact_cumsum<double, float>(p, wider);
  EXPECT_EQ(std::ranges::lower_bound(wider, 0.9999) - wider.begin(), 21332);
}

TEST(outputs, a_window_forgets_what_has_left) {
  const std::vector<double> x = {1e300, infinity, NAN, 0.1, 0.1, 0.1, 0.1};
  std::vector<double> out(5);
  exact_rolling<double, double>(x, 3, out, {.op = statistic::mean});
  EXPECT_TRUE(std::isnan(out[2]));
  EXPECT_TRUE(same_bits(out[3], 0.1));
  exact_rolling<double, double>(x, 3, out, {.op = statistic::std, .ddof = 1});
  EXPECT_TRUE(same_bits(out[4], 0));
  exact_rolling<double, double>(x, 8, {});
  EXPECT_THROW((exact_rolling<double, double>(x, 0, out)), std::invalid_argument);
  EXPECT_THROW((exact_rolling<double, double>(x, 2, out)), std::invalid_argument);
}

TEST(outputs, keys_may_be_strings_and_bad_indices_write_nothing) {
  const std::vector<std::string> names = {"b", "a", "b", "c", "b"};
  const std::vector<double> x = {1e100, 2, 1, 4, -1e100};
  auto [keys, index] = number_keys<std::string>(names);
  EXPECT_EQ(keys, (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_THROW(number_keys<double>(std::vector{1.0, std::nan("")}), std::invalid_argument);
  std::vector<double> out = {10, 20, 30};
  exact_segment_add<double, double>(x, index, out);
  EXPECT_EQ(out, (std::vector<double>{12, 21, 34}));
  exact_segment_statistic<double, double>(x, index, out, statistic::mean);
  EXPECT_TRUE(same_bits(out[1], 1.0 / 3));
  exact_segment_sum<double, double>(x, index, out);
  for (const std::int64_t bad : {std::int64_t{3}, std::int64_t{-1}, INT64_MIN, INT64_MAX}) {
    index[4] = bad;
    EXPECT_THROW((exact_segment_sum<double, double>(x, index, out)), std::out_of_range);
  }
  EXPECT_THROW((exact_segment_sum<double, double>(x, index, out, {.columns = 2})),
               std::invalid_argument);
  EXPECT_EQ(out, (std::vector<double>{2, 1, 4}));
}

TEST(outputs, removed_terms_leave_no_trace_in_an_accumulator) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    philox_sequence random(seed);
    const std::vector<double> gone =
        hard_data(random, static_cast<int>(seed % data_kinds), dtype::f64, 600);
    const std::vector<double> kept = spread(random, 50, -900, 900);
    exact_accumulator total;
    exact_accumulator fresh;
    total.add(std::span(gone));
    total.add(std::span(kept));
    fresh.add(std::span(kept));
    for (const double term : std::span(gone).first(100)) total.remove(term);
    total.remove(std::span(gone).subspan(100));
    EXPECT_TRUE(same_bits(total.mean<double>(), expected_output(kept, {statistic::mean})));
    EXPECT_EQ(total.serialize(), fresh.serialize());
    total.remove(std::span(kept));
    EXPECT_EQ(total.serialize(), exact_accumulator().serialize());
  }
}

TEST(outputs, an_accumulator_refuses_to_remove_what_it_plainly_lacks) {
  exact_accumulator total;
  EXPECT_THROW(total.remove(1.0), std::invalid_argument);
  total.add(1.0);
  EXPECT_THROW(total.remove(2.0), std::invalid_argument);
  EXPECT_THROW(total.remove(infinity), std::invalid_argument);
  total.add(infinity);
  EXPECT_THROW(exact_accumulator::deserialize(total.serialize()).remove(infinity),
               std::invalid_argument);
  total.remove(infinity);
  EXPECT_TRUE(same_bits(total.round<double>(), 1));
}

}  // namespace
}  // namespace sumscope::test
