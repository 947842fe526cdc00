#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "support/bits.hpp"
#include "support/public_data.hpp"
#include "text/reading.hpp"

namespace sumscope::test {
namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string complaint(std::string_view text) {
  try {
    read_text(text);
  } catch (const error& failure) {
    return failure.what();
  }
  return "no error";
}

std::string utf16(std::string_view ascii) {
  std::string wide;
  for (const char c : ascii) (wide += c) += '\0';
  return wide;
}

TEST(stream, every_form_survives_the_ends_of_blocks) {
  struct form {
    std::string_view start, before, after, end;
  };
  const form forms[] = {{"", "", "\n", ""},
                        {"t,v\r\n", "\"a\r\n,b\",", "\r\n", ""},
                        {"t;v\r", "# 1;\"\rx; \"", "\" \r\r", ""},
                        {"", "", " ", "\n"},
                        {"", "", ",", ""},
                        {"", " \"", "\";", ""},
                        {"[", "", ", ", "]"},
                        {"array([", "", ", # 7\n", "], dtype=float32)"}};
  constexpr std::uint64_t count = 70'000;
  for (const form& f : forms) {
    std::string text(f.start);
    for (std::uint64_t i = 0; i < count; ++i)
      text += fmt::format("{}{}.25{}", f.before, i, f.after);
    text += f.end;
    for (const reading& result : {read_text(text), read_text(utf16(text), "encoding=utf-16le")}) {
      ASSERT_EQ(result.arrays.size(), 1U) << f.after;
      const values got = result.arrays[0].data;
      ASSERT_EQ(got.count, count) << f.after;
      for (std::uint64_t i = 0; i < count; ++i) ASSERT_EQ(got[i], static_cast<double>(i) + 0.25);
    }
  }
}

TEST(stream, later_evidence_against_the_dialect_is_an_error_with_its_line) {
  const std::string numbers = repeated("12345\r\n", 100'000);
  for (const char* last : {"1,5", "1,234", "1 234", "1;2", "1.5x"}) {
    EXPECT_NE(complaint(numbers + last).find("line 100001, column 1"), std::string::npos) << last;
  }
  const std::string sparse = "a,b\n" + repeated("1,\n", 5000);
  EXPECT_EQ(read_text(sparse + "1,7\n").arrays.at(1).info.skipped, 5000U);
  EXPECT_EQ(read_text(sparse + "1,2024-01-05\n").arrays.size(), 1U);
  EXPECT_NE(complaint(sparse + "1,7x7\n1,7\n").find("line 5002, column 2"), std::string::npos);
  EXPECT_EQ(read_text("a,b\n" + repeated("NA,\n", 5000) + "1,2\n").arrays.size(), 2U);
}

TEST(stream, characters_survive_the_ends_of_blocks_and_a_late_bad_byte_has_its_line) {
  for (const char* name : {"t", "tt", "ttt", "tttt"}) {
    const std::string text = name + (",v\n" + repeated("\U0001f600\u6e29\u00e9,2\n", 50'000));
    EXPECT_EQ(read_text(text).arrays.at(0).info.count, 50'000U);
    EXPECT_NE(complaint(text + "\xe9,2\n").find("line 50002"), std::string::npos);
  }
}

TEST(stream, odd_lines_among_bare_rows_get_the_usual_care) {
  const std::string rows = repeated("1,-2.5\n", 3000);
  const reading mixed = read_text("a,b\n" + rows + "4,\n" + rows + "a,b\n# 7,7\n 8 , 9\n" + rows);
  EXPECT_EQ(mixed.arrays.at(0).info.count, 9002U);
  EXPECT_EQ(mixed.arrays.at(1).info.count, 9001U);
  EXPECT_TRUE(same_bits(mixed.arrays[1].data[6000], 9));
  EXPECT_NE(mixed.notes.find("line 6003"), std::string::npos) << mixed.notes;
  EXPECT_NE(complaint("a,b\n" + rows + "1\n" + rows).find("line 3002"), std::string::npos);
  EXPECT_NE(complaint("a,b\n" + rows + "1,2,3\n" + rows).find("line 3002"), std::string::npos);
  const std::string years = "2020,2021,2022\n" + repeated("0.5,1.25,-2.5\n", 3000);
  EXPECT_EQ(read_text(years + years).arrays.at(0).info.count, 6000U);
}

TEST(stream, wide_rows_are_still_a_table) {
  const reading result = read_text(repeated(repeated("0.125 ", 15'000) + '\n', 3));
  ASSERT_EQ(result.arrays.size(), 15'000U);
  EXPECT_EQ(result.arrays.back().info.count, 3U);
}

TEST(stream, an_endless_row_is_passed_on_as_it_comes_and_can_be_cancelled) {
  struct canceller : progress {
    std::uint64_t received = 0;
    void report(std::string_view /*activity*/, double fraction) override {
      EXPECT_LT(fraction, 0);
      if (received > 1'000'000) throw cancelled();
    }
  } monitor;
  constexpr std::string_view cell = "0.333333333333333333,";
  std::uint64_t sent = 0;
  const auto endless = [&](std::span<char> to) {
    for (char& c : to) c = cell[sent++ % cell.size()];
    return to.size();
  };
  const auto input = io::open_text(endless, std::nullopt, request_of(""), monitor);
  std::uint64_t max_held = 0;
  EXPECT_THROW(input->stream([&](std::size_t /*index*/, values chunk) {
    monitor.received += chunk.count;
    max_held = std::max(max_held, sent - monitor.received * cell.size());
  }),
               cancelled);
  EXPECT_LT(max_held, 17U << 20);
}

TEST(stream, mangled_text_is_read_or_refused_but_never_breaks_the_reader) {
  constexpr std::string_view pieces[] = {
      "1",   "2.5", "-", "000", ",",   ",", ";", "\t", " ",     "\n",   "\n",   "\r",  "\"",
      "[",   "]",   "(", ")",   "#",   "e", "a", "NA", "Total", "2020", "0x1p", ".",   "\xe2",
      "x =", "%",   "|", "---", "nan", "$", "'", "c(", "sep=",  "//",   "```",  "mean"};
  constexpr std::string_view options[] = {
      "typed",        "",          "header",   "no-header",       "matrix",   "totals=drop",
      "comment=none", "decimal=,", "select=2", "delimiter=space", "dtype=f16"};
  philox_sequence random(13);
  int read = 0;
  for (int i = 0; i < 6000; ++i) {
    std::string text;
    for (auto n = random.below(16); n > 0; --n) {
      text += pieces[random.below(random.below(2) == 0 ? 11 : std::size(pieces))];
    }
    try {
      for (const io::array& a : read_text(text, options[random.below(std::size(options))]).arrays) {
        ASSERT_LE(a.info.count + (a.info.has_gaps ? 0 : a.info.skipped), text.size())
            << quote(text);
      }
      ++read;
    } catch (const error& failure) {
      ASSERT_EQ(printable(failure.what()), failure.what());
    }
  }
  EXPECT_GT(read, 600);
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

TEST(public_data, published_tables_give_their_known_sums) {
  SKIP_WITHOUT_PUBLIC_DATA();
  struct known {
    const char* file;
    std::string column;
    std::uint64_t count, skipped;
    const char* sum;
  };
  for (const known& k : {known{"gistemp_global.csv", "D-N", 142, 1, "8.67"},
                         known{"gistemp_global.csv", "Jan", 143, 0, "8.32"},
                         known{"noaa_co2_annmean_mlo.csv", "mean", 66, 0, "23776.47"},
                         known{"uci_air_quality_excerpt.csv", "CO(GT)", 200, 3, "-1275.5"},
                         known{"uci_air_quality_excerpt.csv", "AH", 200, 3, "161.7625"}}) {
    for (const std::string& options : {"typed select=" + k.column, std::string("typed")}) {
      const reading result = read_text(contents_of(public_data() / "csv" / k.file), options);
      const auto found = std::ranges::find_if(
          result.arrays, [&](const io::array& a) { return a.info.name == k.column; });
      ASSERT_NE(found, result.arrays.end());
      EXPECT_EQ(found->info.count, k.count);
      EXPECT_EQ(found->info.skipped, k.skipped);
      EXPECT_EQ(found->info.source_sum->decimal(30), k.sum);
    }
  }
}

TEST(public_data, nist_files_give_their_certified_means) {
  SKIP_WITHOUT_PUBLIC_DATA();
  for (const char* name : {"Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3",
                           "NumAcc4", "PiDigits"}) {
    const std::string text = contents_of(public_data() / "nist" / fmt::format("{}.dat", name));
    const double certified = std::stod(text.substr(text.find("ybar:") + 5));
    for (const char* options : {"typed skip=60", "typed"}) {
      const reading result = read_text(text, options);
      ASSERT_EQ(result.arrays.size(), 1U) << name;
      const io::description& info = result.arrays[0].info;
      EXPECT_EQ((*info.source_sum / rational::of_integer(info.count)).decimal(15),
                rational::of(certified).decimal(15))
          << name;
    }
  }
}

}  // namespace
}  // namespace sumscope::test
