#include "io/select.hpp"

#include "io/reading.hpp"

namespace sumscope::test {
namespace {

std::vector<std::size_t> pick(const std::vector<std::string>& patterns) {
  return io::select_names({"a*", "ab", "é", "time [s]", "encoder.0.weight", "encoder.0.bias", "ab"},
                          patterns, "column", "x.csv");
}

TEST(select, exact_names_come_before_wildcards) {
  const std::pair<std::vector<std::string>, std::vector<std::size_t>> cases[] = {
      {{"a*"}, {0}},       {{"ab"}, {1, 6}},       {{"?"}, {2}},
      {{"*[s]"}, {3}},     {{"e*.*.*i*t**"}, {4}}, {{"*bias", "enc*"}, {5, 4}},
      {{"a?"}, {0, 1, 6}},
  };
  for (const auto& [patterns, expected] : cases) EXPECT_EQ(pick(patterns), expected) << patterns[0];
}

TEST(select, a_miss_suggests_the_nearest) {
  EXPECT_TRUE(throws([] { pick({"Weight"}); }, "are 'encoder.0.weight', "));
  EXPECT_TRUE(throws([] { pick({"encoder.0.bais"}); }, "are 'encoder.0.bias', "));
  EXPECT_TRUE(throws([] { pick({"ab", "z\n*"}); }, "x.csv: no column matches --select 'z\\n*'"));
}

}  // namespace
}  // namespace sumscope::test
