#include "base/text.hpp"
#include "snippet_check.hpp"

namespace sumscope::test {
namespace {

TEST(snippet, cpp_has_the_bits_of_its_strategy) {
  expect_bits_of_models(language::cpp, pasted_cpp(),
                        [](pasted_function reduce, values x, std::uint64_t /*offset*/) {
                          std::uint64_t bits = 0;
                          reduce(x.data, x.count, &bits);
                          return bits;
                        });
}

TEST(snippet, cpp_for_shards_gives_the_true_sum_on_any_number_of_ranks) {
  const std::vector<float> x = {1e30F, 1, 1e15F, -1e30F, 2, -1e15F};
  for (const std::size_t each : {1, 2, 3, 6}) {
    std::vector<bytes> sent;
    float total = 0;
    // The last rank to arrive sees all the parts.
    for (std::size_t first = 0; first < x.size(); first += each) {
      total = pasted_sharded(std::span(x).subspan(first, each), [&](bytes part) {
        sent.push_back(std::move(part));
        return sent;
      });
    }
    EXPECT_EQ(total, 3);
  }
}

TEST(snippet, covers_every_kernel_but_the_oracle) {
  for (const strategy& how : strategy::all()) {
    const plan p = make_plan(how, dtype::f32, {{}, {}, ending::sum, {}, backend::model});
    const strategy_info& info = how.info();
    EXPECT_EQ(write_snippet(p, language::cpp).has_value(),
              info.cpu != nullptr && info.name != "reference")
        << how.text();
    EXPECT_EQ(write_snippet(p, language::cuda).has_value(), info.cuda.has_value()) << how.text();
  }
}

TEST(snippet, fits_the_page) {
  for (const language written_in : {language::cpp, language::cuda, language::python}) {
    for (const plan& p : snippet_plans(written_in)) {
      const std::string code = write_snippet(p, written_in)->code;
      for (const std::string_view line : split(code, '\n')) EXPECT_LE(line.size(), 100U) << line;
    }
  }
}

}  // namespace
}  // namespace sumscope::test
