#include "model/reference.hpp"
#include "sum/exact.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"
#include "support/vectors.hpp"

namespace sumscope::test {
namespace {

constexpr std::uint64_t piece_size = 1 << 16;

// The longest vectors would take 32 GiB, so each run goes through the kernel a piece at a time.
// Under AddressSanitizer that takes minutes, so there the pieces of a run are merged instead.
long_accumulator sum_runs(const sum_vector& v, unsigned simd) {
  long_accumulator total;
  for (const auto& [value, repeat] : v.runs) {
    const array_buffer piece = typed(std::vector(std::min(repeat, piece_size), value), v.type);
    exact_add(total, piece.view().part(0, repeat % piece_size), {simd});
    long_accumulator whole_piece;
    exact_add(whole_piece, piece.view(), {simd});
    for (std::uint64_t i = 0; i < repeat / piece_size; ++i) {
#ifdef __SANITIZE_ADDRESS__
      total.merge(whole_piece);
#else
      simd == widest_simd() ? exact_add(total, piece.view(), {simd}) : total.merge(whole_piece);
#endif
    }
  }
  return total;
}

// A quotient is the mean of that many terms.
double quotient(const long_accumulator& total, const sum_vector& v) {
  if (v.divisor == 1) return to_double(total.round(v.type), v.type);
  long_accumulator padded = total;
  padded.note(0, v.divisor - total.count());
  return to_double(padded.round(v.type, ending::mean), v.type);
}

TEST(exact_vectors, all_public_vectors_pass_at_every_width) {
  SKIP_WITHOUT_PUBLIC_DATA();
  const std::vector<sum_vector> vectors = public_sum_vectors();
  ASSERT_GT(vectors.size(), 1400U);
  for (const sum_vector& v : vectors) {
    const bool fits = v.count <= piece_size && v.divisor == 1;
    const array_buffer x = typed(fits ? v.expanded() : std::vector<double>(), v.type);
    for (const unsigned simd : simd_widths()) {
      const double got = fits ? to_double(exact_bits(x.view(), v.type, ending::sum, {simd}), v.type)
                              : quotient(sum_runs(v, simd), v);
      EXPECT_TRUE(same_bits(got, v.expected)) << v.name << " at simd=" << simd;
    }
    if (fits) {
      EXPECT_TRUE(same_bits(reference_model({v.type, v.type})->result(x.view()), v.expected))
          << v.name;
    }
  }
}

TEST(exact_vectors, nist_means_have_every_certified_digit) {
  SKIP_WITHOUT_PUBLIC_DATA();
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(public_data() / "nist")) {
    if (file.path().extension() != ".dat") continue;
    std::ifstream text(file.path());
    double certified = 0;
    std::string line;
    for (int number = 1; number <= 60 && std::getline(text, line); ++number) {
      if (number == 41) certified = std::stod(line.substr(line.find(':') + 1));
    }
    const std::vector<double> x(std::istream_iterator<double>(text), {});
    const double mean =
        to_double(exact_bits(values::of<double>(x), dtype::f64, ending::mean), dtype::f64);
    EXPECT_EQ(rational::of(mean).decimal(15), rational::of(certified).decimal(15)) << file.path();
    ++files;
  }
  EXPECT_EQ(files, 9);
}

}  // namespace
}  // namespace sumscope::test
