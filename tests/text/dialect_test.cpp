#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "text/reading.hpp"

namespace sumscope::test {
namespace {

using namespace std::string_view_literals;

/// "a: 1 2 ?1 | b: 3", where ?1 is one missing cell. The shortest decimal fixes a value's bits.
std::string shown(const reading& result) {
  std::string text;
  for (const io::array& a : result.arrays) {
    text += (text.empty() ? "" : " | ") + a.info.name + ':';
    for (std::uint64_t i = 0; i < a.data.count; ++i)
      text += ' ' + shortest_text(a.data[i], a.data.type);
    if (a.info.skipped != 0) text += " ?" + std::to_string(a.info.skipped);
  }
  return text;
}

struct readable {
  std::string_view text;
  std::string_view expected;
  std::string_view note = {};  ///< part of a note; empty means that there are no notes
  std::string_view options = {};
};

void check(std::initializer_list<readable> cases) {
  for (const readable& c : cases) {
    SCOPED_TRACE(quote(c.text) + ' ' + std::string(c.options));
    try {
      const reading result = read_text(c.text, c.options);
      EXPECT_EQ(shown(result), c.expected);
      EXPECT_TRUE(c.note.empty() ? result.notes.empty()
                                 : result.notes.find(c.note) != std::string::npos)
          << result.notes;
    } catch (const error& failure) {
      ADD_FAILURE() << failure.what();
    }
  }
}

struct refused {
  std::string_view text;
  std::string_view place;
  std::string_view advice;
  std::string_view options = {};
};

void check_refused(std::initializer_list<refused> cases) {
  for (const refused& c : cases) {
    SCOPED_TRACE(quote(c.text) + ' ' + std::string(c.options));
    try {
      const reading result = read_text(c.text, c.options);
      ADD_FAILURE() << "read as " << shown(result) << '\n' << result.notes;
    } catch (const error& failure) {
      const std::string message = failure.what();
      EXPECT_TRUE(message.find(c.place) != std::string::npos &&
                  message.find(c.advice) != std::string::npos)
          << message;
    }
  }
}

constexpr std::string_view ab = "a: 1.5 3 | b: -2 4.25";

TEST(dialect, separators_quotes_and_line_ends) {
  check({
      {"a,b\n1.5,-2\n3,4.25\n", ab},
      {"a;b\r\n1,5;-2\r\n3;4,25\r\n", ab},
      {"a\tb\r1.5\t-2\r3\t4.25", ab},
      {"a|b\n1.5|-2\n3|4.25\n\n\n", ab},
      {"  a     b\n  1.5  -2  \n  3\t \t4.25\n", ab},
      {"a , b \n 1.5 , -2\n   \n3,\t+4.25\n", ab},
      {"\"a\",\"b\"\n\"1.5\",\"-2\"\n\"3\",\"4.25\"\n", ab},
      {"a,b\n\"1,5\",-2\n3,\"4,25\"\n", ab, "decimal mark"},
      {"sep=:\na:b\n1.5:-2\n3:4.25\n", ab},
      {"a,b,,\n1.5,-2,,\n3,4.25\n", ab},
      {"a,b\n1.5,-2,\n3,4.25,\n", ab},
      {"a,b\r\r\n1.5,-2\r\r\n3,4.25\r\r\n", ab},
      {"```csv\na,b\n1.5,-2\n3,4.25\n```\n", ab},
      {"| a | b |\n|---|--:|\n| 1.5 | -2 |\n| 3 | 4.25 |\n", ab},
      {" a | b\n---+---\n 1.5 | -2\n 3 | 4.25\n(2 rows)\n", ab, "'(2 rows)' (line 5)"},
      {"a,t,b\n1.5,\"x, \"\"y\"\"\n7,8,9\",-2\n3,5\" disk,4.25\n", ab, "Left out 1 column"},
      {"a,t,b\n1.5,3;4;5,-2\n3,6;7;8,4.25\n", ab, "Left out 1 column"},
      {"t,a,b\n31 Jan 2024,1.5,-2\n1 Feb 2024,3,4.25\n", ab, "'t' (such as '31 Jan 2024')"},
      {"a b\n1,5 -2\n3 4,25\n", ab, "decimal mark"},
      {"a^b\n1.5^-2\n3^4.25\n", ab, "", "delimiter=^"},
      {"a\tb\n1.5\t-2\n3\t4.25\n", ab, "", "delimiter=\\t"},
      {"1.5,-2\n3,4.25\n", "1: 1.5 3 | 2: -2 4.25"},
      {"item 1,5\nitem 2,7\n", "2: 5 7", "Left out"},
      {"step 1, loss 0.5\nstep 2, loss 0.25\n", "4: 0.5 0.25", "Left out"},
      {"1.5 # first\n2 # second\n", "values: 1.5 2"},
      {"a,b\n1.5,-2 # one, two\n3,4.25\n", ab},
  });
}

TEST(dialect, encodings) {
  check({
      {"\xef\xbb\xbf"
       "a,b\n1.5,-2\n3,4.25\n",
       ab},
      {"\xff\xfe\xe9\0\r\0\n\0"
       "1\0\n\0\x12\x22"
       "2\0"sv,
       "é: 1 -2"},
      {"\xfe\xff\xd8\x3d\xde\x00\0\n\0"
       "1"sv,
       "\U0001f600: 1"},
      {"1\0\n\0"
       "2\0"sv,
       "values: 1 2"},
      {"\0"
       "1\0\n\0"
       "2"sv,
       "values: 1 2"},
      {"\xff\xfe\0\0"
       "7\0\0\0"sv,
       "values: 7"},
      {"1\0\0\0 \0\0\0"
       "2\0\0\0"sv,
       "values: 1 2"},
      {"\0\0\0"
       "1\0\0\0 \0\0\0"
       "2"sv,
       "values: 1 2"},
      {"Gr\xf6\xdf"
       "e;\x80\n1;2\n",
       "Größe: 1 | €: 2"},
      {"a\n1\n\xef\xbb\xbf"
       "a\n2\n",
       "a: 1 2", "repeat of the header"},
  });
  check_refused({
      {"\xff\xfe"
       "1\0"
       "2"sv,
       "in.csv", "cut short"},
      {"\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40\1\2\3\4"sv, "in.csv", "--format raw"},
  });
}

TEST(dialect, vectors_and_lists) {
  check({
      {"", "values:"},
      {" \n\n", "values:"},
      {"7", "values: 7"},
      {"1 2 3\n", "values: 1 2 3"},
      {"1.5,2.5,3\n", "values: 1.5 2.5 3"},
      {"1,2,3", "values: 1 2 3"},
      {"1, 2", "values: 1 2"},
      {"100,200,300", "values: 100 200 300"},
      {"1,5;2,5;3", "values: 1.5 2.5 3"},
      {"1,5 2,5 3,5", "values: 1.5 2.5 3.5", "decimal mark"},
      {"1.5,,NA,2,\n", "values: 1.5 2 ?2", "2 missing cells"},
      {"1.5, 2, 3,\n4, 5\n", "values: 1.5 2 3 4 5", "one list"},
      {"[]", "values:"},
      {"[1.0, 2.5]", "values: 1 2.5"},
      {"[1,5]", "values: 1 5"},
      {"[\n  1,\n  null,\n  NaN,\n  -Infinity\n]\n", "values: 1 nan -inf ?1", "1 missing cell"},
      {"[ 1.  -2.5\n  3. ]", "values: 1 -2.5 3"},
      {"x = (1, 2)", "values: 1 2"},
      {"{1.5f, 2.0f};", "values: 1.5 2"},
      {"[\"1.5\", '2']", "values: 1.5 2"},
      {"[np.float64(1.5), np.float64(2.0)]", "values: 1.5 2"},
      {"array([1., 2.], shape=(2,), dtype=float32)", "values: 1 2"},
      {"tensor([1., 2.], device='cuda:0', grad_fn=<AddBackward0>)", "values: 1 2"},
      {"[[1, 2], [3]] # ragged", "values: 1 2 3", "nested"},
      {"[Results]\nx\n1\n", "x: 1", "'[Results]'"},
  });
  EXPECT_EQ(read_text("[[1, 2, 3],\n [4, 5, 6]]").arrays[0].info.shape,
            (std::vector<std::uint64_t>{2, 3}));
  check_refused({
      {"[1, 2, ..., 9]", "line 1, column 3", "not printed"},
      {"[1, 2,\n 3", "line 1, column 1", "never closed"},
      {"[1, 2x3]", "line 1, column 2", "'2x3'"},
      {"[1, 2]\nsum 3", "line 2, column 1", "outside the list"},
      {"[1,000, 2]", "line 1", "--delimiter"},
      {"1,5, 2,5", "line 1", "--delimiter"},
      {"1 2 3x", "line 1, column 3", "'3x'"},
      {"This is version 2 of the data", "line 1", "more words"},
      {"Copyright 2026 The authors\n\nAll rights\nare hereby\nreserved\n", "line 1", "prose"},
      {"{\"a\": 1,\n \"b\": 2}", "in.csv", "JSON object"},
  });
}

TEST(dialect, decimal_and_thousands_marks) {
  check({
      {"1,5\n2,5\n", "values: 1.5 2.5", "", "decimal=comma"},
      {"1,5\n2,5\n", "1: 1 2 | 2: 5 5", "", "delimiter=,"},
      {"1,5\n2,5\n", "1: 1 2 | 2: 5 5", "", "decimal=."},
      {"x,y\n1,5\n2,5\n", "x: 1 2 | y: 5 5"},
      {"# x,y\n1,5\n2,5\n", "x: 1 2 | y: 5 5"},
      {"1,5\n2,-5\n", "1: 1 2 | 2: 5 -5"},
      {"Wert\n1,5\n2,5\n", "Wert: 1.5 2.5", "each line as one number"},
      {"1,5\n2\n3,25\n", "values: 1.5 2 3.25", "decimal mark"},
      {"1,05\n2,5\n", "values: 1.05 2.5", "each line as one number"},
      {"1,000,000\n2,500\n", "values: 1000000 2500", "thousands mark"},
      {"1,234", "values: 1234", "", "thousands=,"},
      {"1,234", "values: 1.234", "decimal mark", "thousands=none delimiter=none"},
      {"1.234\n2.345\n", "values: 1.234 2.345"},
      {"1.234\n1.234,5\n", "values: 1234 1234.5", "thousands mark"},
      {"a;b\n1.234;0,5\n7;1\n", "a: 1234 7 | b: 0.5 1", "thousands mark"},
      {"a;b\n1.234;2.345\n", "a: 1.234 | b: 2.345", "point as a decimal mark"},
      {"a;b\n1,234;2,5\n", "a: 1.234 | b: 2.5", "as in other columns"},
      {"a;b\n1.5;2,5\n", "a: 1.5 | b: 2.5"},
      {"a,b\n\"1,234\",0.5\n\"12,34,567\",1\n", "a: 1234 1234567 | b: 0.5 1", "thousands mark"},
      {"a;b\n1 234,5;1'234\n1\u00a0000;1_000\n", "a: 1234.5 1000 | b: 1234 1000", "thousands mark"},
      {"1 234\n5 678\n", "1: 1 5 | 2: 234 678"},
      {"1 234\n5 678\n", "values: 1234 5678", "", "thousands=space"},
  });
  check_refused({
      {"1,5\n2,5\n", "in.csv: line 1, column 1", "--delimiter comma for 2, or --decimal comma"},
      {"1,5\n2,5\nTotal 4,0\n", "line 1", "--decimal comma"},
      {"1,234", "line 1", "--decimal comma or --thousands comma"},
      {"1,234.5\n2,345.25\n", "line 1", "--thousands comma"},
      {"1 234,5\n2 345,5\n", "line 1", "--delimiter"},
      {"1 000\n2 000\n", "line 1", "--thousands space"},
      {"a;b\n1;1,234\n", "line 2, column 2", "--decimal comma or --thousands comma"},
      {"a;b\n1.234;1\n987;2\n", "line 2, column 1", "--thousands point"},
      {"a;b\n1.5;1\n2,5;2\n", "line 3, column 1", "--decimal"},
      {"a;b\n1,5;1\n2.5;2\n", "line 3, column 1", "--decimal"},
      {"x,y\n1,5,2,5\n3,5,4,5\n", "line 1", "--delimiter"},
      {"1,5,2,5", "line 1", "--delimiter", "decimal=,"},
      {"1", "--decimal", "point or comma", "decimal=;"},
      {"1", "--delimiter", "'ab'", "delimiter=ab"},
      {"1", "--thousands", "same mark", "decimal=, thousands=comma"},
  });
}

TEST(dialect, titles_comments_and_headers) {
  check({
      {"Results for 2024\n\na,b\n1.5,-2\n3,4.25\n", ab, "'Results for 2024' (line 1)"},
      {"Results,\n,\na,b\n1.5,-2\n3,4.25\n", ab, "'Results,'"},
      {"Run 5\na b\n1.5 -2\n3 4.25\n", ab, "'Run 5'"},
      {"Exported by,me\nRows,2\n\na,b\n1.5,-2\n3,4.25\n", ab, "and 1 more"},
      {"Rows,2,\nt,a,b\nx,1.5,-2\ny,3,4.25\n", ab, "'Rows,2,'"},
      {"# 1, 2, \"3\na,b\n1.5,-2\n# 7,7\n3,4.25\n", ab, "'# 7,7' (line 4)"},
      {"# a b\n1.5 -2\n3 4.25\n", ab},
      {"% a,b\n1.5,-2\n3,4.25\n", ab},
      {"# made by hand\n1\n2\n", "values: 1 2"},
      {"a,b\n(kg),[m]\n1.5,-2\n3,4.25\n", ab, "second header row"},
      {"Group,\na,b\n1.5,-2\n3,4.25\n", ab, "'Group,'"},
      {"a,b\n1.5,-2\na,b\n3,4.25\n", ab, "repeat of the header"},
      {"9 9\n8 8\na b\n1.5 -2\n3 4.25\n", ab, "", "skip=2"},
      {"Time (s)   Mass (g)\n1  2\n3  4\n", "Time (s): 1 3 | Mass (g): 2 4"},
      {"\"a\" \"b\"\n\"x\" 1.5 -2\n\"y\" 3 4.25\n", ab, "row names"},
      {",a,a\n0,1.5,2\n", "1: 0 | a: 1.5 | a (3): 2"},
      {"x1,x2\n1,2\n", "x1: 1 | x2: 2"},
      {"PM2.5\n1\n", "PM2.5: 1", "--no-header"},
      {"land,2019,2020\nA,1.5,2\n", "2019: 1.5 | 2020: 2", "--no-header"},
      {"2019,2020,2021\n1.5,2,3\n", "2019: 1.5 | 2020: 2 | 2021: 3", "--no-header"},
      {"2019,2020\n1.5,2\n", "2019: 1.5 | 2020: 2", "", "header"},
      {"2019,2020\n1.5,2\n", "1: 2019 1.5 | 2: 2020 2", "", "no-header"},
      {"2019,1.5\n2020,2\n", "1: 2019 2020 | 2: 1.5 2"},
      {",0,1\n0,1.5,2.5\n", "1: 0 | 0: 1.5 | 1 (3): 2.5", "--no-header"},
      {"1\n1\n2\n", "1: 1 2", "", "header"},
      {"x\n1\n", "values: 1 ?1", "Counted a word", "no-header"},
  });
  check_refused({
      {"1.2.3\n4\n5\n", "line 1, column 1", "--header or --skip 1"},
      {"l.5\n4\n", "line 1, column 1", "--header"},
      {"1.5x,2\n3.5,4\n", "line 1, column 1", "--header"},
      {"loss\nabout 12\n3\n4\n", "line 2, column 1", "not a number"},
      {"Run 5\n1 2\n3 4\n", "line 1", "--header, --skip 1 or --no-header"},
      {"2019,2020\n1.5,2\n", "line 1", "--header"},
      {"0,1,2\n0.5,1.5,2.5\n", "line 1", "--header"},
      {"rate,5\nname,value\na,1\nb,2\n", "line 2", "--skip 1"},
      {"a,b\n1,2\n\nc,d\n3,4\n", "line 4", "--skip 3"},
      {"a,b\n1,2\nb,a\n3,4\n", "line 3", "another table"},
      {"a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n", "line 3", "--skip 4"},
      {"1\n2\n", "in.csv", "past the end", "skip=3"},
  });
}

TEST(dialect, missing_cells_and_other_columns) {
  check({
      {"a,b\n,NA\n1,***\n#N/A,2\n#DIV/0!,-\n", "a: 1 ?3 | b: 2 ?3", "3 in 'a' and 3 in 'b'"},
      {"NA\n1\n\n2\n", "values: 1 2 ?1", "1 missing cell"},
      {"a;b\n1;2\n;\n", "a: 1 ?1 | b: 2 ?1", "2 missing cells"},
      {"a\n1\nfailed\n2\n", "a: 1 2 ?1", "'failed' (line 3, column 1)"},
      {"nan\n-inf\n+Infinity\n1.#INF\n", "values: nan -inf inf inf"},
      {"1.#INF00e+000 2.5 -1.#INF00\n", "values: inf 2.5 -inf"},
      {"1.#INF,2.5,3\n", "values: inf 2.5 3"},
      {"nan(ind),1,nan(ind)\n", "values: nan 1 nan"},
      {"d,t,n,v\n2024-01-05,12:30,Nan,1\n2024-01-06,13:00,Bo,2\n2024-01-07,9:00,Al,3\n", "v: 1 2 3",
       "Left out 3 columns"},
      {"a,b\n1,\n2,\n", "a: 1 2", "Left out 1 column as not numeric: 'b'"},
      {"a,b\n1.5,-2\n3,4.25\n", "b: -2 4.25 | a: 1.5 3", "", "select=2 select=a select=b"},
      {"a,b\n1,2\n3,4x\n", "a: 1 3", "", "select=a"},
      {"at,a1,a2\nx,1,2\n", "a1: 1 | a2: 2", "'at'", "select=a*"},
      {"p;q\n$1,200.50;5 %\n-$2;7%\n", "p: 1200.5 -2 | q: 5 7", "without its unit"},
      {"w\n5 kg\n6.5 kg\n", "w: 5 6.5", "without its unit"},
      {"v\n(1.5)\n2.5-\n\u22123\n\uff11\uff12\n1.5D+2\n", "v: -1.5 -2.5 -3 12 150", "as negative"},
  });
  check_refused({
      {"a,b\n1,2\n3,4x\n", "line 3, column 2", "--select"},
      {"a,b\n1,2\n3,1.2.3\n5,6\n", "line 3, column 2", "'1.2.3' in 'b' is not a number"},
      {"w,n\n5 kg,1\n6 kg,2\n7 g,3\n", "line 4, column 1", "'kg'"},
      {"1\n2\n50%\n", "line 3, column 1", "'50%'"},
      {"1\n2\n3e", "line 3, column 1", "'3e'"},
      {"1\n2\n--3\n", "line 3, column 1", "'--3'"},
      {"12abc", "line 1, column 1", "'12abc'"},
      {"d,v\n2024-01-05,1\n", "line 2, column 1", "--select", "select=d"},
      {"a,b\n1,2\n", "in.csv", "'c'", "select=c"},
      {"hello\nworld\n", "in.csv", "no numbers"},
      {"a,b\n", "in.csv", "no numbers"},
      {"rank,v\n#1,3\n", "no numbers", "Skipped as a comment: '#1,3'"},
      {"NA\nNA\n", "in.csv", "no numbers"},
      {"# nothing\n", "in.csv", "no numbers"},
  });
}

TEST(dialect, totals_footers_and_ragged_rows) {
  check({
      {"t,a,b\nx,1.5,-2\ny,3,4.25\nTotal,4.5,2.25\n", ab, "total or summary: 'Total,4.5,2.25'"},
      {"t,a,b\nx,1.5,-2\ny,3,4.25\nMean,2.25,1.125\nMax,3,4.25\n", ab, "(line 4) and 1 more"},
      {"y,v\n1990,1\n1991,2\nSum,3\n", "y: 1990 1991 | v: 1 2", "total or summary"},
      {"1\n2\nTotal: 3\n", "values: 1 2", "total or summary"},
      {"pool,v\nmax,1\nmin,2\nmean,7\n", "v: 1 2 7", "may be a summary"},
      {"sex,v\nTotal,3\nf,1\nTotal,4\n", "v: 3 1 4", "Left out 1 column"},
      {"1.5\n2\n4\n7.5\n", "values: 1.5 2 4 7.5", "may be their total"},
      {"a,b\n1.5,-2\n3,4.25\nSource: survey of 2024\n", ab, "below the data"},
      {"a,b\n1.5,-2\n3,4.25\n\nMade on 5 May,\n", ab, "below the data"},
      {"0  1.5\n1  2.5\ndtype: float64\n", "1: 0 1 | 2: 1.5 2.5", "below the data"},
      {"a,b\n1.5,-2\nend of part one\n3,4.25\n", ab, "without numbers"},
      {"a,b,c\n1,2,3\n4,5\n", "a: 1 4 | b: 2 5 | c: 3 ?1", "short row", "delimiter=comma"},
      {"1.25\n2.25\n3.25\n4.25\n5.2", "values: 1.25 2.25 3.25 4.25 5.2", "cut short"},
  });
  check_refused({
      {"a,b,c\n1,2,3\n4,5", "line 3, column 3", "cut short"},
      {"a,b,c\n1,2\n3,4,5\n6,7,8\n", "line 2, column 3", "--delimiter comma"},
      {"a,b\n1,2\n3,4,5\n6,7\n", "line 3, column 3", "--delimiter"},
      {"1 2 3\n4 5\n6 7 8\n", "line 2, column 3", "--delimiter space"},
      {"1.5\n2.5 3.5\n4.5\n5.5\n", "line 2", "--delimiter"},
      {"a,b\n1,2\npart 2 of the run\n3,4\n", "line 3", "--skip 3"},
      {"a,b\n1,2\n3,\"4\n5,6\n", "line 3, column 2", "never closed"},
      {"t,b\n\"x\ny\",2\nz,3\nw,4x\n", "line 5, column 2", "'4x'"},
  });
}

}  // namespace
}  // namespace sumscope::test
