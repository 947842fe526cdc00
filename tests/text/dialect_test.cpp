#include "text/cases.hpp"

namespace sumscope::test {
namespace {

using namespace std::string_view_literals;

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

TEST(dialect, text_is_utf8_unless_an_encoding_is_named) {
  constexpr std::string_view marked = "\xff\xfe\xe9\0\r\0\n\0\x31\0\n\0\x12\x22\x32\0"sv;
  constexpr std::string_view bare = "1\0\n\0\x32\0"sv;
  constexpr std::string_view western = "Gr\xf6\xdf\x65;\x80\n1;2\n";
  check({
      {"\ufeffa,b\n1.5,-2\n3,4.25\n", ab},
      {"\ufeff# a,b\n1.5,-2\n3,4.25\n", ab},
      {"a\n1\n\ufeffa\n2\n", "a: 1 2", "repeat of the header"},
      {marked, "é: 1 -2", "", "encoding=utf-16"},
      {marked, "é: 1 -2", "", "encoding=UTF-16LE"},
      {bare, "values: 1 2", "", "encoding=utf-16le"},
      {"\xfe\xff\xd8\x3d\xde\x00\0\n\0\x31"sv, "\U0001f600: 1", "", "encoding=utf-16"},
      {"\xff\xfe\0\0\x37\0\0\0"sv, "values: 7", "", "encoding=utf-32"},
      {western, "Größe: 1 | €: 2", "", "encoding=cp1252"},
      {"\x89\xb7\x93\x78\n1\n", "温度: 1", "", "encoding=shift_jis"},
  });
  check_refused({
      {marked, "line 1", "--encoding"},
      {bare, "line 1", "--encoding"},
      {western, "line 1", "--encoding"},
      {"t,v\na,1\n\xe9,2\n", "line 3", "--encoding"},
      {"1\n2\n\xe2\x88", "line 3", "cut short"},
      {"\xff\xfe\x31\0\x32"sv, "line 1", "cut short", "encoding=utf-16"},
      {"1\n\xe9\n", "line 2", "not ascii", "encoding=ascii"},
      {"1\n", "--encoding", "'klingon'", "encoding=klingon"},
      {"\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40\1\2\3\4"sv, "in.csv", "--format raw"},
  });
}

TEST(dialect, vectors_and_lists) {
  check({
      {"", "values:"},
      {" \n\n", "values:"},
      {"7", "values: 7"},
      {"1 2 3\n", "values: 1 2 3"},
      {"1 2 # note\n", "values: 1 2"},
      {"ans = 5\n", "ans: 5"},
      {"1.5,2.5,3\n", "values: 1.5 2.5 3"},
      {"1,2,3", "values: 1 2 3"},
      {"1, 2", "values: 1 2"},
      {"100,200,300", "values: 100 200 300"},
      {"1,5;2,5;3", "values: 1.5 2.5 3"},
      {"1,5 2,5 3,5", "values: 1.5 2.5 3.5", "decimal mark"},
      {"1.5,,NA,2,\n", "values: 1.5 2 ?2", "2 missing cells"},
      {"1.5, 2, 3,\n4, 5\n", "values: 1.5 2 3 4 5"},
      {"[1] 1.5 2.0 3.0\n[4] 4.0\n", "values: 1.5 2 3 4"},
      {"loss,1.5,2\n", "loss: 1.5 2"},
      {"# 1, 2\n1;\"2,5\"; 3\n# 4\n", "values: 1 2.5 3"},
      {"[[1, null], [3, 4]]", "values 2x2: 1 nan 3 4 ?1", "missing", "matrix"},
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
      {"[1, [], 2]", "values: 1 2", "nested"},
      {"[Results]\nx\n1\n", "x: 1", "'[Results]'"},
  });
  EXPECT_EQ(read_text("[[1, 2, 3],\n [4, 5, 6]]").arrays[0].info.shape,
            (std::vector<std::uint64_t>{2, 3}));
  check_refused({
      {"[1, 2, ..., 9]", "line 1, column 3", "not printed"},
      {"[1, 2,\n 3", "line 1, column 1", "never closed"},
      {"[0.5]\n2\n", "line 2", "outside the list"},
      {"[1, 2x3]", "line 1, column 2", "'2x3'"},
      {"[1, 2]\nsum 3", "line 2, column 1", "outside the list"},
      {"[1,000, 2]", "line 1", "--delimiter"},
      {"1,5, 2,5", "line 1", "--delimiter"},
      {"1 2 3x", "line 1, column 3", "'3x'"},
      {"This is version 2 of the data", "line 1, column 2", "'is'"},
      {"Copyright 2026 The authors\n\nAll rights\nare hereby\nreserved\n", "in.csv", "prose"},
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
      {"1,234", "values: 1.234", "", "thousands=none delimiter=none"},
      {"1.234\n2.345\n", "values: 1.234 2.345"},
      {"1.234\n1.234,5\n", "values: 1234 1234.5", "thousands mark"},
      {"a;b\n1.234;0,5\n7;1\n", "a: 1234 7 | b: 0.5 1", "thousands mark"},
      {"a;b\n1.234;2.345\n", "a: 1.234 | b: 2.345", "", "decimal=point"},
      {"Stadt;Einwohner\nAa;12.345\nBb;123.456\n", "Einwohner: 12345 123456", "*",
       "thousands=point"},
      {"a;b\n1,234;2,5\n", "a: 1.234 | b: 2.5"},
      {"a;b\n1.5;2,5\n", "a: 1.5 | b: 2.5"},
      {"a,b\n\"1,234\",0.5\n\"12,34,567\",1\n", "a: 1234 1234567 | b: 0.5 1", "thousands mark"},
      {"a;b\n1 234,5;1'234\n1\u00a0000;1_000\n", "a: 1234.5 1000 | b: 1234 1000", "thousands mark"},
      {"1 234\n5 678\n", "1: 1 5 | 2: 234 678"},
      {"1 234\n5 678\n", "values: 1234 5678", "", "thousands=space"},
  });
  check_refused({
      {"1,5\n2,5\n", "in.csv: line 1, column 1", "--delimiter comma for 2, or --decimal comma"},
      {"Stadt;Einwohner\nAa;12.345\nBb;123.456\n", "line 2, column 2",
       "--decimal point or --thousands point"},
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
      {"a,b\n(kg),[m]\n1.5,-2\n3,4.25\n", ab, "'(kg),[m]'"},
      {"Group,\na,b\n1.5,-2\n3,4.25\n", ab, "'Group,'"},
      {"a,b\n1.5,-2\na,b\n3,4.25\n", ab, "repeat of the header"},
      {"9 9\n8 8\na b\n1.5 -2\n3 4.25\n", ab, "", "skip=2"},
      {"Time (s)   Mass (g)\n1  2\n3  4\n", "Time (s): 1 3 | Mass (g): 2 4"},
      {"\"a\" \"b\"\n\"x\" 1.5 -2\n\"y\" 3 4.25\n", ab, "Left out 1 column"},
      {",a,a\n0,1.5,2\n", "a: 1.5 | a (3): 2", "row names"},
      {"x1,x2\n1,2\n", "x1: 1 | x2: 2"},
      {"PM2.5\n1\n", "PM2.5: 1", "--no-header"},
      {"land,2019,2020\nA,1.5,2\n", "2019: 1.5 | 2020: 2", "--no-header"},
      {"2019,2020,2021\n1.5,2.5,3.5\n", "2019: 1.5 | 2020: 2.5 | 2021: 3.5", "--no-header"},
      {"2019,2020\n1.5,2\n", "2019: 1.5 | 2020: 2", "", "header"},
      {"2019,2020\n1.5,2\n", "1: 2019 1.5 | 2: 2020 2", "", "no-header"},
      {"2019,1.5\n2020,2\n", "1: 2019 2020 | 2: 1.5 2"},
      {",0,1\n0,1.5,2.5\n", "0: 1.5 | 1: 2.5", "--no-header"},
      {"1\n1\n2\n", "1: 1 2", "", "header"},
      {"x\n1\n", "values: 1 ?1", "1 missing", "no-header missing=x"},
  });
  check_refused({
      {"1.2.3\n4\n5\n", "line 1, column 1", "--header, --skip 1"},

      {"1.5x,2\n3.5,4\n", "line 1, column 1", "--header"},
      {"loss\nabout 12\n3\n4\n", "line 2, column 1", "--no-header"},
      {"Run 5\n1 2\n3 4\n", "line 1", "--header, --skip 1 or --no-header"},
      {"2019,2020\n1.5,2\n", "line 1", "--header"},
      {"0,1,2\n7,4,5\n", "line 1", "--header"},
      {"rate,5\nname,value\na,1\nb,2\n", "line 2", "--skip 1"},
      {"a,b\n1,2\n\nc,d\n3,4\n", "line 4", "--skip 3"},
      {"a,b\n1,2\nb,a\n3,4\n", "line 3", "--skip 2"},
      {"a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n", "line 2", "--skip 4"},
      {"1\n2\n", "in.csv", "past the end", "skip=3"},
  });
}

TEST(dialect, missing_cells_and_other_columns) {
  check({
      {"a,b\n,NA\n1,***\n#N/A,2\n#DIV/0!,-\n", "a: 1 ?3 | b: 2 ?3", "3 in 'a' and 3 in 'b'"},
      {"NA\n1\n\n2\n", "values: 1 2 ?1", "1 missing cell"},
      {"a;b\n1;2\n;\n", "a: 1 ?1 | b: 2 ?1", "2 missing cells"},
      {"a\n1\nfailed\n2\n", "a: 1 2 ?1", "1 missing", "missing=failed"},
      {"a,b\n1,-999\n-999.0,2\n", "a: 1 ?1 | b: 2 ?1", "2 missing", "missing=-999"},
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
      {"a\n1\nfailed\n2\n", "line 3, column 1", "--missing"},
      {"a,b\n1,oom\n2,failed\n3,late\n4,7\n", "line 2, column 2", "--missing"},
      {"k,v\na,pending\nb,2\n", "line 2, column 2", "--missing"},
      {"a,b\nx,1\ny,2\nz,l3\n", "line 4, column 2", "not a number"},
      {"NA\nNA\n", "in.csv", "no numbers"},
      {"# nothing\n", "in.csv", "no numbers"},
  });
}

TEST(dialect, numbers_as_names) {
  constexpr std::string_view frame = ",0,1,2\n0,1.5,2.5,10.0\n1,3.5,4.5,20.0\n";
  check({
      {"country,1990,2010,2015,2023\nDE,80,82,81,83\nFR,58,60,64,67\n",
       "1990: 80 58 | 2010: 82 60 | 2015: 81 64 | 2023: 83 67", "--no-header"},
      {"People,,\nland,2020,2019\nA,1,2\n", "2020: 1 | 2019: 2", "'People,,'"},
      {"id,2019,2020,note\n7,1,2,x\n", "id: 7 | 2019: 1 | 2020: 2", "--no-header"},
      {"0,1\n1.5,2.5\n3.5,4.5\n", "0: 1.5 3.5 | 1: 2.5 4.5", "--no-header"},
      {",0\n0,5\n1,7\n", "0: 5 7", "row names"},
      {frame, "0: 1.5 3.5 | 1: 2.5 4.5 | 2: 10 20", "row names"},
      {frame, "1: 2.5 4.5", "*", "select=1"},
      {",a\n5,1.5\n6,2\n", "1: 5 6", "", "select=1"},
      {"| a | b |\n|---|---|\n| 1 | 2 |\n", "b: 2", "", "select=2"},
      {"|    | a |\n|---:|--:|\n|  0 | 5 |\n|  1 | 7 |\n", "a: 5 7", "row names"},
      {"     0    1\n0  1.5  2.5\n1  3.5  4.5\n", "0: 1.5 3.5 | 1: 2.5 4.5", "row names"},
      {"\"\",\"a\"\n\"1\",1.5\n\"2\",3\n", "a: 1.5 3", "row names"},
      {"\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 3 4.25\n", ab, "row names"},
      {"     [,1] [,2]\n[1,]  1.5    3\n[2,]  2.0    4\n", "[,1]: 1.5 2 | [,2]: 3 4", "Left out"},
      {"1,2,3\n4,5,6\n", "1: 1 4 | 2: 2 5 | 3: 3 6"},
      {"0 1 2\n3 4 5\n", "1: 0 3 | 2: 1 4 | 3: 2 5"},
      {"0,1,2\n3,4,5\n", "1: 0 3 | 2: 1 4 | 3: 2 5"},
      {"0 1\n0.1 0.9\n0.2 0.5\n", "1: 0 0.1 0.2 | 2: 1 0.9 0.5"},
      {"a,1,2,3\nb,4,5,6\n", "2: 1 4 | 3: 2 5 | 4: 3 6", "Left out"},
      {",sales,sales\nyear,2020,2021\nreg,,\nE,44,86\nN,55,80\n", "2020: 44 55 | 2021: 86 80", "*"},
      {"      p\nyr  2020  2021\nreg\nE    1.5   2.5\nN    3.5   4.5\n",
       "2020: 1.5 3.5 | 2021: 2.5 4.5", "*"},
      {",n,n\nmonth,1,2\nE,44,86\n", "1: 44 | 2: 86", "*", "skip=1 header"},
      {"a,1990,1995\nb,1985,2001\n", "2: 1990 1985 | 3: 1995 2001", "Left out"},
  });
  check_refused({
      {frame, "no column matches", "'3'", "select=3"},
      {"size,128,256\na,0.5,0.7\n", "line 1", "--header"},
      {"0,1\n0.1,0.9\n0.2,0.82\n0.3,0.74\n", "line 1", "--no-header"},
      {",n,n\nmonth,1,2\nE,44,86\n", "line 2", "--skip 1 --header"},
      {"product,202401,202402\nA,10,25\nB,5,6\n", "line 1", "--header"},
      {"name,1,2,3\na,10,20,35\nb,11,23,34\n", "line 1", "--header"},
      {"size,128,256\na,10,20\nb,11,23\n", "line 1", "--header"},
      {"model,0.25,0.5,0.75\nA,10,20,30\nB,5,6,8\n", "line 1", "--header"},
      {"land,2019,2020,2021\nDE,1980,2082,2181\nFR,1958,2060,1964\n", "line 1", "--header"},
      {"rent,2000,2100\nfood,400,450\ngas,100,120\n", "line 1", "--no-header"},
      {",n,n\nmonth,1,2\nid,,\n7,44,86\n", "line 2", "--skip 3"},
      {"land,2020\nA,80\nB,58\n", "line 1", "--header"},
      {",0.1,0.01\na,1,2\n", "line 1", "--header"},
      {"0\n1.5\n2.5\n", "line 1", "--no-header"},
  });
}

TEST(dialect, a_wide_table_is_cut_as_a_narrow_one_is) {
  for (const std::size_t columns : {60, 784}) {
    std::string row = "7";
    for (std::size_t k = 1; k < columns; ++k) row += ",7";
    std::string text;
    for (int i = 0; i < 2500; ++i) text += row + '\n';
    const auto arrays = read_text(text).arrays;
    ASSERT_EQ(arrays.size(), columns);
    EXPECT_EQ(arrays.back().data.count, 2500U);
  }
}

TEST(dialect, a_line_with_the_shape_of_a_row_is_no_comment) {
  constexpr std::string_view tags = "tag,n\n#ai,10\nml,5\n#data,7\n";
  check({
      {tags, "n: 10 5 7", "--comment"},
      {tags, "n: 5", "Skipped as a comment", "comment=#"},
      {"#ai,10\n#data,7\n", "2: 10 7", "--comment"},
      {"rank v\n#1 3\n#2 4\n", "v: 3 4", "--comment"},
      {"k,v\n%cpu,3\n//host,4\n", "v: 3 4", "--comment"},
      {"#version,2,0\nk,v\n# made by hand\na,3\n", "v: 3", "Left out"},
      {"#,a\n1,2.5\n", "#: 1 | a: 2.5"},
      {"a;b\n#BEZUG!;1\n2;3\n", "a: 2 ?1 | b: 1 3", "missing"},
      {"k,v\n# of users,10\nb,5\n", "v: 10 5", "Left out", "comment=none"},
      {"1 2\n; 7 7\n3 4\n", "1: 1 3 | 2: 2 4", "Skipped as a comment", "comment=;"},
  });
  check_refused({
      {"k,v\n# of users,10\nb,5\n", "line 2", "--comment '#' or --comment none"},
      {"a,b\n1,2\n#3,4\n5,6\n", "line 3", "--comment"},
      {"a,b\n1,2\n#3,4\n5,6\n", "line 3", "--comment", "select=b"},
  });
}

TEST(dialect, numbers_that_are_not_the_values_are_refused) {
  check_refused({
      {"run,acc\nbase,91.5 ± 0.2\nours,92.5 ± 0.1\nbig,93.5 ± 0.3\n", "line 2, column 2",
       "more than one number"},
      {"run,acc,n\nbase,91.5 (0.2),3\nours,92.5 (0.1),3\n", "line 2, column 2", "more than one"},
      {"base,91.5+/-0.2\nours,92.5+/-0.1\n", "line 1, column 2", "more than one"},
      {"base 91.5 ± 0.2\nours 92.5 ± 0.1\n", "line 1, column 3", "more than one"},
      {"n,z\n1,(1+2j)\n2,(3-1j)\n", "line 2, column 2", "more than one"},
      {"   1.0e+03 *\n\n    1.2340    2.0000\n    3.0000    4.5000\n", "line 1", "scales"},
      {"A =\n\n   1.0e-03 *\n\n    1.2340\n    3.0000\n", "line 3", "scales"},
      {"%%MatrixMarket matrix coordinate real general\n3 3 2\n1 1 5.0\n2 3 7.0\n", "line 1",
       "positions"},
      {"# name: S\n# type: sparse matrix\n1 1 5\n2 3 7\n", "line 2", "positions"},
      {"1\n2\n...\n9\n", "line 3", "not printed"},
      {"a,b\n1,2\n...\n3,4\n", "line 3", "not printed"},
      {"a,b\n1,2\n3,4\n…\n", "line 4", "not printed"},
      {"      a\n0   1.5\n..  ...\n99  2.5\n", "line 3", "not printed"},
      {"     a  ...    z\n0  1.5  ...  2.5\n1  3.5  ...  4.5\n", "line 2", "not printed"},
      {"a b\n1 2\n3 4\n# ... with 140 more rows\n", "line 4", "not printed"},
  });
}

TEST(dialect, along_an_axis_a_table_is_one_matrix) {
  constexpr std::string_view table = ",t,a,b,\n0,x,1.5,-2,\n1,y,3,4.25,\n";
  check({
      {"1.5 -2 7\n3 4.25 8\n", "values 2x3: 1.5 -2 7 3 4.25 8", "", "matrix"},
      {table, "values 2x2: 1.5 -2 3 4.25", "with the columns 'a' and 'b'", "matrix"},
      {table, "values 2x2: -2 1.5 4.25 3", "*", "matrix select=b select=a"},
      {table, "a: 1.5 3", "", "matrix select=a"},
      {"1 2 3\n- - -\n", "values 2x3: 1 2 3 nan nan nan ?3", "3 missing", "matrix"},
      {"a,b\n1,2\n", "values 1x2: 1 2", "*", "matrix"},
      {"a,b\n1,\n,4\n", "values 2x2: 1 nan nan 4 ?2", "2 missing", "matrix"},
      {"a,b,c\n1,2,3\n4,5\n", "values 2x3: 1 2 3 4 5 nan ?1", "*", "matrix delimiter=,"},
      {"t,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "values 2x2: 1 2 3 4", "total", "matrix"},
      {"a,b,Total\n1,2,3\n", "values 1x3: 1 2 3", "*", "matrix totals=keep"},
  });
  check_refused({{"a,b,Total\n1,2,3\n", "'Total'", "--select", "matrix"}});
}

TEST(dialect, remarks_and_ragged_rows) {
  check({
      {"a,b\n1.5,-2\n3,4.25\nSource: survey of 2024\n", ab, "remark"},
      {"a,b\n1.5,-2\n3,4.25\n\nMade on 5 May,\n", ab, "remark"},
      {"0  1.5\n1  2.5\ndtype: float64\n", "1: 0 1 | 2: 1.5 2.5", "remark"},
      {" n\n---\n 1\n 2\n(2 rows)\n", "n: 1 2", "remark"},
      {"a,b\n1.5,-2\nend of part one\n3,4.25\n", ab, "remark"},
      {"A =\n\n   1.5   -2\n   3   4.25\n", "1: 1.5 3 | 2: -2 4.25", "'A ='"},
      {"a,b,c\n1,2,3\n4,5\n", "a: 1 4 | b: 2 5 | c: 3 ?1", "short row", "delimiter=comma"},
  });
  check_refused({
      {"a,b,c\n1,2,3\n4,5", "line 3, column 3", "cut short"},
      {"a,b,c\n1,2\n3,4,5\n6,7,8\n", "line 2, column 3", "--delimiter comma"},
      {"a,b\n1,2\n3,4,5\n6,7\n", "line 3, column 3", "--delimiter"},
      {"1 2 3\n4 5\n6 7 8\n", "line 2, column 3", "--delimiter space"},
      {"1.5\n2.5 3.5\n4.5\n5.5\n", "line 2", "more than one number"},
      {"a,b\n1,2\npart 2 of the run\n3,4\n", "line 3", "--comment"},

      {"t,v\na,1\nb,2\nNew York;5\n", "line 4", "1 cell"},
      {"a,b\n1,2\n3,\"4\n5,6\n", "line 3, column 2", "never closed"},
      {"t,b\n\"x\ny\",2\nz,3\nw,4x\n", "line 5, column 2", "'4x'"},
  });
}

}  // namespace
}  // namespace sumscope::test
