#include "io/detect.hpp"

#include "base/philox.hpp"
#include "base/text.hpp"
#include "io/reading.hpp"

namespace sumscope::test {
namespace {

using io::file_format;
using namespace std::string_literals;

file_format format_of_file(const char* name, const std::string& bytes, const char* type = "") {
  const io::request wanted = asking(saved(name, bytes), type);
  return io::choose_format(io::open_file(wanted.path, progress::none()), wanted);
}

std::string in_wide_units(std::u32string_view text, std::size_t width, bool big_endian) {
  std::string bytes;
  for (const char32_t code : text) {
    for (std::size_t k = 0; k < width; ++k) {
      bytes += static_cast<char>(code >> 8 * (big_endian ? width - 1 - k : k));
    }
  }
  return bytes;
}

TEST(detect, content_comes_before_the_extension) {
  EXPECT_EQ(format_of_file("x.csv", contents_of(sample("v1.npy"))), file_format::npy);
  EXPECT_EQ(format_of_file("x.npy", contents_of(sample("stored.npz"))), file_format::zip);
  EXPECT_EQ(format_of_file("x.bin", contents_of(sample("all_dtypes.safetensors")), "f32"),
            file_format::safetensors);
  EXPECT_EQ(format_of_file("x.raw", "1.5\n2.5\n", "f32"), file_format::text);
  EXPECT_EQ(format_of_file("x.bin", "1234", "f32"), file_format::raw);
  EXPECT_EQ(format_of_file("x.dat", bytes_of<float>({1, 2}), "f32"), file_format::raw);
  EXPECT_EQ(format_of_file("x.NPY", ""), file_format::npy);
}

TEST(detect, text_needs_no_telling_name) {
  for (const char* text : {"", "7", "1\t2\t3", "PK,PAR1\n1,2\n", "\ufeff1", "温度,湿度"}) {
    EXPECT_EQ(format_of_file("x", text, "f32"), file_format::text) << text;
  }
}

TEST(detect, text_in_another_encoding_is_refused_until_that_is_named) {
  const auto check = [](const char* name, const std::string& bytes, const std::string& encoding) {
    for (const char* type : {"", "f32"}) {
      io::request wanted = asking(saved(name, bytes), type);
      EXPECT_TRUE(refused(wanted, "--encoding")) << name << ' ' << quote(bytes);
      wanted.encoding = encoding;
      EXPECT_TRUE(same_values(load(wanted).arrays.at(0).data, {1.5, 2})) << name << ' ' << encoding;
    }
  };
  for (const char* name : {"x", "x.csv", "x.dat", "x.bin", "x.f32", "x.npy", "x.pt"}) {
    if (name != "x.npy"s) check(name, "Gr\xf6\xdf\x65\r\n1.5\r\n2\r\n", "latin1");
    for (const std::size_t width : {2, 4}) {
      for (const bool big_endian : {false, true}) {
        for (const char32_t* text : {U"1.5\n2\n", U"Цена\r\n1.5\r\n2\r\n",
                                     U"\ufeff温度湿度気圧\n1.5\n2", U"\ufeff1.5 2"}) {
          check(name, in_wide_units(text, width, big_endian),
                "utf-" + std::to_string(8 * width) + (big_endian ? "be" : "le"));
        }
      }
    }
  }
  io::request wanted = asking(sample("u1.npy"));
  wanted.encoding = "latin1";
  EXPECT_TRUE(refused(wanted, "--encoding applies only to text"));
}

TEST(detect, piped_text_loses_nothing_to_detection) {
  std::string text;
  std::vector<double> expected;
  for (int i = 0; i < 3000; ++i) {
    text += std::to_string(i) + '\n';
    expected.push_back(i);
  }
  const piped_input pipe(text);
  EXPECT_TRUE(same_values(stream(asking("-")).arrays.at(0).data, expected));
}

TEST(detect, binary_data_is_never_text) {
  std::vector<std::string> cases = {
      std::string(1000, '\0'),          bytes_of(std::vector<std::uint16_t>(100, 0x3800)),
      bytes_of(std::vector(100, 0.1F)), bytes_of(std::vector(100, 1.0F)),
      bytes_of(std::vector(100, 0.1)),  bytes_of<std::int32_t>({1, 2, 3, 4})};
  philox_sequence random(4);
  for (std::size_t length = 16; length < 1000; length += 7) {
    std::vector<std::uint64_t> words(length);
    for (std::uint64_t& word : words) word = random.next();
    cases.push_back(bytes_of(words));
  }
  for (const std::string& bytes : cases) {
    EXPECT_TRUE(refused(asking(saved("x.dat", bytes)), "--format raw"));
    EXPECT_TRUE(refused(asking(saved("x.csv", bytes), "f32"), "--format raw"));
  }
  const piped_input pipe(cases[2]);
  EXPECT_TRUE(throws([] { load(asking("-", "f32")); }, "--format raw"));
}

TEST(detect, other_formats_are_refused_by_name) {
  const std::pair<std::string, const char*> cases[] = {
      {"\x1f\x8b\x08\0\0\0\0\0"s, "gzip -dc"},
      {"BZh91AY&SY", "bzip2 -dc"},
      {"PAR1\x15\x04", "Parquet"},
      {"ARROW1\0\0"s, "Arrow"},
      {"FEA1\0\0\0\0"s, "version 2"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "PyTorch"},
      {"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"},
      {zipped({{"archive/data.pkl", "."}}, false), "PyTorch"},
      {zipped({{"xl/workbook.xml", "<"}}, true), "Excel"},
      {zipped({{"model/model.weights.h5", "."}}, false), "Keras"},
      {zipped({{"table.csv", "1\n"}}, true), "unpack it"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_TRUE(refused(asking(saved("x.safetensors", bytes)), message));
    EXPECT_TRUE(refused(asking(saved("x.bin", bytes), "u8"), message));
  }
}

TEST(detect, format_overrides_detection) {
  io::request wanted = asking(sample("u1.npy"), "u8");
  wanted.format = "raw";
  EXPECT_EQ(load(wanted)["u1"].info.count, 134U);
  wanted.skip = 1;
  EXPECT_TRUE(refused(wanted, "--skip applies only to text"));
  wanted.skip = 0;
  wanted.format = "npz";
  EXPECT_TRUE(refused(wanted, "not a .npz file"));
  wanted.format = "hdf";
  EXPECT_TRUE(refused(wanted, "'hdf' is not a format"));
}

TEST(detect, a_missing_file_is_named_safely) {
  EXPECT_TRUE(refused(asking("no\x1bsuch.npy"), "cannot open no\\x1bsuch.npy: No such file"));
}

}  // namespace
}  // namespace sumscope::test
