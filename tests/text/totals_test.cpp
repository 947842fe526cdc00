#include "base/philox.hpp"
#include "text/cases.hpp"

namespace sumscope::test {
namespace {

constexpr std::string_view left_out = "Left out as a total";

TEST(totals, a_row_is_left_out_when_its_label_and_the_arithmetic_agree) {
  check({
      {"region,amt\nEast,1\nEast,2\nEast Total,3\nWest,4\nWest,5\nWest Total,9\nGrand Total,12\n",
       "amt: 1 2 4 5", "(line 4) and 2 more"},
      {"region,pop\nTotal,22\nA,10\nB,5\nC,7\n", "pop: 10 5 7", left_out},
      {"k,v\nTotal,15\nA,10\nB,5\nTotal,15\n", "v: 10 5", left_out},
      {"k,v\na,1\nb,2\nSubtotal,3\nTax,1\nTOTAL:,4\n", "v: 1 2 1", left_out},
      {"k,v\nN,5\nN Total,5\nS,1\nS,3\nS Total,4\n", "v: 5 1 3", left_out},
      {"r,c,v\nE,a,1\nE,b,2\nE,Total,3\nW,a,4\nW,Total,4\n", "v: 1 2 4", left_out},
      {"y,v\n1990,1\n1991,2\nSum,3\n", "y: 1990 1991 | v: 1 2", left_out},
      {"k,n,price\na,1,2.5\nb,3,4.5\nTotal,4,4\n", "n: 1 3 | price: 2.5 4.5", left_out},
      {"k,a,b\nx,1.5,-2\ny,3,4.25\nTotal,4.5,2.25\nMean,2.25,1.125\n", "a: 1.5 3 | b: -2 4.25",
       left_out},
      {"k,v\na,1\nb,2\nMean,1.5\nTotal,3\n(4 rows)\n", "v: 1 2", left_out},
      {",a\nx,1\ny,2\nAll,3\n", "a: 1 2", left_out},
      {"| k | v |\n|--|--|\n| a | 1 |\n| b | 2 |\n| **Total** | 3 |\n", "v: 1 2", left_out},
      {"k;v\na;1,5\nb;2\nGesamtergebnis;3,5\n", "v: 1.5 2", left_out},
      {"k,v\n東,1\n西,2\n全国合計,3\n", "v: 1 2", left_out},
      {"1\n2\nTotal: 3\n", "values: 1 2", left_out},
      {"k v\na 1\nb 2\nGrand Total 3\n", "v: 1 2", left_out},
      {" 10 a.txt\n 25 b.txt\n 35 total\n", "1: 10 25", left_out},
      // The total is rounded, and then its terms are.
      {"k,v\na,1.26\nb,2.31\nTotal,3.6\n", "v: 1.26 2.31", left_out},
      {"k,v\na,33.3\nb,33.3\nc,33.3\nTotal,100.0\n", "v: 33.3 33.3 33.3", left_out},
      {"k,v\na,1\nb,2\nc,2\nAverage,1.67\n", "v: 1 2 2", left_out},
  });
}

TEST(totals, a_label_alone_among_the_rows_is_data) {
  check({
      {"company,rev\nShell,100\nTotal,200\nBP,50\n", "rev: 100 200 50", "*"},
      {"company,rev\nShell,100\nTotal,100\nBP,50\n", "rev: 100 100 50", "*"},
      {"company,rev\nShell,100\nTotal,200\nBP,50\nSum,350\n", "rev: 100 200 50", "(line 5)."},
      {"rating,n\nPoor,10\nGood,30\nAverage,20\nExcellent,5\n", "n: 10 30 20 5", "*"},
      {"rating,n\nPoor,10\nGood,30\nAverage,20\nBest,5\nTotal,65\n", "n: 10 30 20 5", "(line 6)."},
      {"k,v\na,1\nb,2\ntotal_loss,3\n", "v: 1 2 3", "*"},
      {"k,v\na,1\nb,2\nSummer,4\n", "v: 1 2 4", "*"},
  });
}

TEST(totals, sums_that_are_likely_by_chance_are_data) {
  check({
      {"k,v\na,10\nb,20\nc,30\n", "v: 10 20 30", "*"},
      {"a,b\n1,5\n2,7\n3,1\n6,2\n", "a: 1 2 3 6 | b: 5 7 1 2"},
      {"1\n2\n3\n6\n", "values: 1 2 3 6"},
      {"1\n-1\n1\n1\n", "values: 1 -1 1 1"},
      {"1\n0\n0\n0\n1\n", "values: 1 0 0 0 1"},
      {"1\n0.5\n0.25\n0.25\n", "values: 1 0.5 0.25 0.25"},
      {"1e100\n1\n-1e100\n1\n", "values: 1e+100 1 -1e+100 1"},
  });
}

TEST(totals, where_only_one_of_the_two_says_so_an_option_decides) {
  constexpr std::string_view wrong = "k,v\na,1\nb,2\nTotal,4\n";
  constexpr std::string_view foreign = "k,v\na,10\nb,5\nc,7\nKopā,22\n";
  constexpr std::string_view groups = "k,v\nE,1\nE,2\n,3\nW,4\nW,5\n,9\n,12\n";
  check_refused({
      {wrong, "line 4", "--totals drop"},
      {"k,v\nTotal,25\na,10\nb,5\n", "line 2", "--totals keep"},
      {"k,v\nE,1\nE,2\nE Total,4\nW,4\n", "line 4", "--totals drop"},
      {"k,v\na,1\nb,2\nTotal,3\nMax,2\n", "line 5", "--totals drop"},
      {"y,v\n1990,1\nSum,3\n1991,1\n", "line 3", "--totals drop"},
      {"k,v\nNorth,10\nSouth,5\nTotal,22\nWest,7\n", "line 4", "--totals 4"},
      {foreign, "line 5", "--totals 5"},
      {"k,v\nWorld,22\na,10\nb,5\nc,7\n", "line 2", "--totals 2"},
      {"k,v\na,10\nb,5\n,15\n", "line 4", "--totals 4"},
      {"k,v\na,10\nb,5\n,7.5\n", "line 4", "mean"},
      {"12.5\n-30.25\n7\n-10.75\n", "line 4", "--totals keep"},
      {groups, "line 4", "--totals 4,7,8 "},
      {"k,v\nA,10\nB,20\nC,5\nTotal,40\nVAT,8\n", "line 5", "--totals drop"},
      {"a,b\n1,2\n3,4\n----\n4,6\n", "line 5", "--totals 5"},
      {"k,v\na,10.26\nb,5.51\nc,3.3\nKopā,19.1\n", "line 5", "--totals 5"},
      {wrong, "line 9", "no row", "totals=9"},
      {wrong, "--totals", "'maybe'", "totals=maybe"},
  });
  check({
      {wrong, "v: 1 2", left_out, "totals=drop"},
      {wrong, "v: 1 2 4", "*", "totals=keep"},
      {"k,v\na,1\nb,2\nTotal,3\n", "v: 1 2 3", "*", "totals=keep"},
      {foreign, "v: 10 5 7", "*", "totals=5"},
      {foreign, "v: 10 5 7 22", "*", "totals=keep"},
      {groups, "v: 1 2 4 5", "*", "totals=8,4,7"},
  });
}

TEST(totals, reports_of_any_length_give_their_rows_and_nothing_else) {
  philox_sequence random(21);
  for (int trial = 0; trial < 60; ++trial) {
    const bool labelled = trial % 2 == 0;
    std::string text = labelled ? "name,cents\n" : "cents\n";
    std::vector<double> expected;
    std::uint64_t all = 0;
    const std::uint64_t groups = labelled ? 1 + random.below(5) : 1;
    for (std::uint64_t g = 0; g < groups; ++g) {
      std::uint64_t sum = 0;
      for (auto n = 3 + random.below(trial < 6 ? 60'000 : 9); n > 0; --n) {
        const std::uint64_t value = 1 + random.below(100'000);
        text += fmt::format("{}{}\n", labelled ? "item," : "", value);
        expected.push_back(static_cast<double>(value));
        sum += value;
      }
      if (groups > 1) text += fmt::format("Group {} Total,{}\n", g, sum);
      all += sum;
    }
    std::string options;
    if (!labelled) options = fmt::format("totals={}", expected.size() + 2);
    text += fmt::format("{}{}\n", labelled ? "Total," : "", all);
    if (!labelled) check_refused({{text, "the sum of the rows above", options.substr(7)}});
    const io::array got = read_text(text, options).arrays.at(0);
    ASSERT_TRUE(std::ranges::equal(std::span(got.data.as<double>(), got.data.count), expected))
        << trial;
  }
}

}  // namespace
}  // namespace sumscope::test
