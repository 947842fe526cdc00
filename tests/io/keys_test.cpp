#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <utility>

#include "io/gaps.hpp"
#include "io/reading.hpp"

namespace sumscope::test {
namespace {

io::request keyed(std::string path, std::vector<std::string> by,
                  std::vector<std::string> select = {}) {
  io::request wanted = asking(std::move(path), "", std::move(select));
  wanted.by = std::move(by);
  return wanted;
}

/// `k: a b ~ = 1 0 2; x: 5 _ 7` has the keys of each column, with `#` after the name of integers
/// and `~` for an absent one, then the rows' numbers, and each array with `_` for a gap.
std::string keyed_text(const io::request& wanted, bool streamed) {
  const auto source = io::open(wanted);
  std::map<std::size_t, std::string> arrays;
  const auto add = [&](std::size_t index, values chunk) {
    with_type(chunk.type, [&]<class T>(T) {
      for (std::uint64_t i = 0; i < chunk.count; ++i) {
        arrays[index] +=
            io::is_gap(chunk.as<T>()[i]) ? " _" : ' ' + testing::PrintToString(chunk[i]);
      }
    });
  };
  std::shared_ptr<const io::row_keys> keys;
  std::string tail;
  if (streamed) {
    const auto found = source->stream(add);
    keys = source->keys();
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i]) tail += "; " + found[i]->name + ':' + arrays[i];
    }
  } else {
    source->load_each([&](const io::array& a) {
      if (!keys) keys = source->keys();
      add(0, a.data);
      tail += "; " + a.info.name + ':' + std::exchange(arrays[0], "");
    });
  }
  std::string text;
  for (const io::key_column& column : keys->columns) {
    text += column.name + (column.integers ? "#:" : ":");
    for (const auto& cell : column.cells) text += ' ' + cell.value_or("~");
    text += ' ';
  }
  text += '=';
  for (const std::int64_t number : keys->numbers) text += ' ' + std::to_string(number);
  return text + tail;
}

std::string keyed_text(const io::request& wanted) {
  std::string text = keyed_text(wanted, true);
  EXPECT_EQ(keyed_text(wanted, false), text);
  return text;
}

TEST(keys, a_column_of_text) {
  const std::pair<const char*, const char*> cases[] = {
      {"k,x\nb,1\na,\nb,7\n", "k: a b = 1 0 1; x: 1 _ 7"},
      {"x,k\n1,10\n5,-3\n2,9\n9,\n4,-20\n", "k#: -20 -3 9 10 ~ = 3 1 2 4 0; x: 1 5 2 9 4"},
      {"k,x\n7,1\n007,5\n+7,2\n7.0,9\n", "k: +7 007 7 7.0 = 2 1 0 3; x: 1 5 2 9"},
      {"k,x\nNA,1\n,5\n\"\",2\n-0,9\n", "k: -0 NA ~ = 1 2 2 0; x: 1 5 2 9"},
      {"k,x\n9007199254740993,1\n9007199254740992,5\n18446744073709551615,2\n",
       "k#: 9007199254740992 9007199254740993 18446744073709551615 = 1 0 2; x: 1 5 2"},
      {"k,x\n18446744073709551616,1\n2,5\n", "k: 18446744073709551616 2 = 0 1; x: 1 5"},
      {"k,x\n\"a\",1\n a ,5\n\" a\",2\n\"\"\"a,\nb\",9\n", "k:  a \"a,\nb a = 2 2 0 1; x: 1 5 2 9"},
      {"k,x\n1,1\nA,5\n2,2\n", "k: 1 2 A = 0 2 1; x: 1 5 2"},
      {"k;x\n1.234;1,5\n1.235;2\n", "k: 1.234 1.235 = 0 1; x: 1.5 2"},
      {"Sales\n\nk,x\na,10\n# later\n\nb,25\nk,x\na,3\nTotal,38\n", "k: a b = 0 1 0; x: 10 25 3"},
      {"k,x\n1,10\n2,25\nTotal,35\n", "k#: 1 2 = 0 1; x: 10 25"},
      {"k,note,x\r\nb,some words,1\r\na,more,5\r\n", "k: a b = 1 0; x: 1 5"},
      {"| k | x |\n|---|---|\n| b | 1 |\n| a | 5 |\n", "k: a b = 1 0; x: 1 5"},
      {"k  x\nb  1\na  5", "k: a b = 1 0; x: 1 5"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(keyed_text(keyed(saved("t.csv", text), {"k"})), expected) << text;
  }
}

TEST(keys, columns_are_named_as_for_select) {
  const std::string path = saved("t.csv", "year,town,x\n2021,b,1\n999,b,5\n2021,a,2\n2021,b,9\n");
  const std::string both = "year#: 999 2021 2021 town: b a b = 2 0 1 2; x: 1 5 2 9";
  EXPECT_EQ(keyed_text(keyed(path, {"year", "town"})), both);
  EXPECT_EQ(keyed_text(keyed(path, {"1", "t*", "year"}, {"*"})), both);
  EXPECT_EQ(keyed_text(keyed(path, {"year"}, {"year"})),
            "year#: 999 2021 = 1 0 1 1; year: 2021 999 2021 2021");
  EXPECT_TRUE(refused(keyed(path, {"twon"}),
                      "--by 'twon' is neither one of its columns nor a file; it has 'year', "));
  EXPECT_TRUE(refused(keyed(path, {"year", "x", "town"}), "no numbers to read besides the keys"));
}

TEST(keys, a_short_row_keeps_its_place) {
  io::request wanted = keyed(saved("t.csv", "x,y,k\n1,5,a\n2\n7,9,b\n4,1,b\n"), {"k"});
  wanted.delimiter = "comma";
  wanted.convert = dtype::f32;
  wanted.missing = {"7"};
  EXPECT_EQ(keyed_text(wanted), "k: a b ~ = 0 2 1 1; x: 1 2 _ 4; y: 5 _ 9 1");
}

TEST(keys, an_input_of_their_own) {
  const std::string data = saved("x.npy", npy("<f4", "3,", bytes_of<float>({1, 5, 2})));
  const std::pair<std::string, const char*> cases[] = {
      {"3\n1\n3\n", "k#: 1 3 = 1 0 1"},
      {"id\n3\n1\n3\n", "id#: 1 3 = 1 0 1"},
      {"3\n\n1\n", "k#: 1 3 ~ = 1 2 0"},
      {"b\na\nb\n", "k: a b = 1 0 1"},
      {"c\na\nb\n", "k: a b c = 2 0 1"},
      {"town\nNew York\nTotal\n#1\n", "town: #1 New York Total = 1 2 0"},
      {"New York\nLos Angeles\nNew York\n", "k: Los Angeles New York = 1 0 1"},
      {"[3, 1, 3]", "k#: 1 3 = 1 0 1"},
      {"3 1 3\n", "k#: 1 3 = 1 0 1"},
      // Neither a word that recurs nor an integer is dropped to make the lengths agree.
      {"b\na\nb\na\n", "k: a b = 1 0 1 0"},
      {"4\n3\n1\n3\n", "k#: 1 3 4 = 2 1 0 1"},
      {npy("|i1", "3,", "\x05\xfe\x05"), "k#: -2 5 = 1 0 1"},
      {npy(">u2", "3, 1", {"\xff\xff\0\1\0\1", 6}), "k#: 1 65535 = 1 0 0"},
      {npy("<i8", "3,", bytes_of<std::int64_t>({INT64_MAX, INT64_MIN, INT64_MAX - 1})),
       "k#: -9223372036854775808 9223372036854775806 9223372036854775807 = 2 0 1"},
      {npy("|b1", "3,", {"\1\0\1", 3}), "k: false true = 1 0 1"},
      {npy("<f8", "3,", bytes_of<double>({0.0, -4, -0.0})), "k#: -4 0 = 1 0 1"},
      {npy("|S2", "3,", {"b\0aab\0", 6}), "k: aa b = 1 0 1"},
      {npy("<U2", "3,", bytes_of<char32_t>({U'é', 0, U'z', U'z', U'é', 0})), "k: zz é = 1 0 1"},
  };
  for (const auto& [bytes, expected] : cases) {
    EXPECT_EQ(keyed_text(keyed(data, {saved("k.dat", bytes)})),
              expected + std::string("; x: 1 5 2"));
  }
  EXPECT_EQ(keyed_text(keyed(data, {"gen:ramp,n=3,start=2,step=-1"})),
            "gen:ramp,n=3,start=2,step=-1#: 0 1 2 = 2 1 0; x: 1 5 2");
}

TEST(keys, what_cannot_be_keys_is_refused) {
  const std::string data = saved("t.csv", "a,x\np,1\nq,5\n");
  const std::pair<std::string, const char*> cases[] = {
      {npy("<f4", "2,", bytes_of<float>({1, 0.5})), "holds 0.5, but keys are integers"},
      {npy("<f8", "2,", bytes_of<double>({1, NAN})), "holds nan, but keys are integers"},
      {npy("<c8", "2,", std::string(16, 0)), "holds complex numbers"},
      {npy("|u1", "2, 2", "abcd"), "has the shape 2x2"},
      {"[[1, 2], [3, 4]]", "has the shape 2x2"},
      {"[9007199254740993, 1]", "keys beyond 2^53"},
      {"a,b\nc,d\n", "must hold one column, but this has 2"},
      {zipped({{"a.npy", npy("|u1", "2,", "ab")}, {"b.npy", npy("|u1", "2,", "ab")}}, false),
       "must hold one array, but this has 2"},
      {"1\n2\n3\n", "the keys 'a' have 2 rows, but 'k' have 3"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_TRUE(refused(keyed(data, {"a", saved("k.dat", bytes)}), message));
  }
  EXPECT_TRUE(refused(keyed("gen:normal,n=2", {"k"}), "neither one of its columns nor a file"));
}

TEST(keys, an_array_of_the_same_file) {
  const std::string path =
      saved("t.npz", zipped({{"index.npy", npy("|u1", "2,", "\x09\x04")},
                             {"rows.npy", npy("<f8", "2, 2", bytes_of<double>({1, -1, 5, 2}))}},
                            true));
  io::request wanted = keyed(path, {"index"});
  wanted.missing = {"-1"};
  EXPECT_EQ(keyed_text(wanted), "index#: 4 9 = 1 0; rows: 1 _ 5 2");
  EXPECT_EQ(keyed_text(keyed(path, {"index"}, {"index"})), "index#: 4 9 = 1 0; index: 9 4");
  EXPECT_TRUE(refused(keyed(path, {"idx"}), "its arrays nor a file; it has 'index' and 'rows'"));
}

#if WITH_ARROW
TEST(keys, columns_of_parquet_and_arrow) {
  for (const char* name : {"sales.parquet", "sales.feather", "sales.arrows"}) {
    const auto by = [&](const char* key) {
      return keyed_text(keyed(sample(name), {key}, {"amount"}));
    };
    const std::string amounts = "; amount: 1.5 _ 0.25 8";
    EXPECT_EQ(by("town"), "town: Bern Oslo ~ = 1 0 2 1" + amounts);
    EXPECT_EQ(by("day"), "day: 2023-12-31 2024-01-05 = 1 1 0 0" + amounts);
    EXPECT_EQ(by("id"), "id#: 0 9007199254740993 ~ = 1 2 0 1" + amounts);
    EXPECT_EQ(keyed_text(keyed(sample(name), {"town"}, {"pair"})),
              "town: Bern Oslo ~ = 1 0 2 1; pair: 1 2 _ _ 3 _ 5 6");
    EXPECT_TRUE(refused(keyed(sample(name), {"amount"}), "'amount' holds 1.5, but keys are"));
  }
}
#endif

TEST(keys, from_a_pipe) {
  const std::string inputs[] = {"k,x\n9,1\n4,5\n",
                                npy_with_header("{'descr': [('k', '|u1'), ('x', '|u1')], "
                                                "'fortran_order': False, 'shape': (2,)}",
                                                "\x09\x01\x04\x05")};
  for (const std::string& bytes : inputs) {
    for (const bool streamed : {false, true}) {
      const piped_input pipe(bytes);
      EXPECT_EQ(keyed_text(keyed("-", {"k"}), streamed), "k#: 4 9 = 1 0; x: 1 5");
    }
  }
  const piped_input pipe(inputs[0]);
  EXPECT_TRUE(throws([] { load(keyed("-", {"-"})); }, "standard input can be read only once"));
}

// Enough rows for the numbers to go through a temporary file, and keys for the table to grow.
TEST(keys, many_rows) {
  for (const std::string prefix : {"", "a longer key "}) {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
    std::vector<std::uint32_t> drawn(prefix.empty() ? 2'200'000 : 100'000);
    std::string text = "k,x\n";
    for (std::uint32_t& key : drawn) {
      key = random() % 5000;
      text += prefix + std::to_string(key + 10000) + ",0.5\n";
    }
    const auto source = io::open(keyed(saved("many.csv", text), {"k"}));
    EXPECT_EQ(source->stream([](std::size_t, values) {})[0]->count, drawn.size());
    const io::row_keys& keys = *source->keys();
    ASSERT_EQ(keys.count(), 5000U);
    EXPECT_EQ(keys.columns[0].cells[4999], prefix + "14999");
    EXPECT_TRUE(std::ranges::equal(keys.numbers, drawn));
  }
}

}  // namespace
}  // namespace sumscope::test
