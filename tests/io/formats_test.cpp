// Well-formed files. The expected values are those that NumPy and safetensors load.
#include <filesystem>
#include <numeric>

#include "io/reading.hpp"

namespace sumscope::test {
namespace {

using extents = std::vector<std::uint64_t>;

std::vector<double> six() { return {1, 2, 3, 4, 5, 6.5}; }

TEST(npy, samples_read_alike_from_files_and_pipes) {
  const struct {
    std::string stem;
    dtype type;
    const char* source_type;
    extents lengths = {2, 3};
    std::vector<double> data = six();
    const char* declared = "";
  } cases[] = {
      {"v1", dtype::f64, "f64"},
      {"v2", dtype::f64, "f64"},
      {"be_f2", dtype::f16, "f16"},
      {"be_f4", dtype::f32, "f32"},
      {"le_f2", dtype::f16, "f16"},
      {"le_f4", dtype::f32, "f32"},
      {"fortran", dtype::f64, "f64"},
      {"reordered_keys", dtype::f64, "f64"},
      {"longdouble", dtype::f64, "f80"},
      {"descr_name", dtype::f64, "f64", {6}},
      {"zero_d", dtype::f64, "f64", {}, {2.5}},
      {"empty", dtype::f64, "f64", {3, 0}, {}},
      {"u1", dtype::f64, "u8", {2, 3}, {1, 2, 3, 4, 5, 6}},
      {"bool", dtype::f64, "bool", {2, 3}, {0, 0, 1, 1, 1, 1}},
      {"float8_e5m2", dtype::f32, "f8e5m2", {2, 3}, {1, 2, 3, 4, 5, 6}},
      {"bfloat16", dtype::bf16, "bf16", {2, 3}, six(), "bfloat16"},
      {"float8_e4m3fn", dtype::f32, "f8e4m3", {2, 3}, six(), "f8e4m3"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.stem);
    const auto check = [&](const reading& got, const std::string& name) {
      ASSERT_EQ(got.arrays.size(), 1U);
      const io::description& info = got[name].info;
      EXPECT_EQ(info.type, c.type);
      EXPECT_EQ(info.source_type, c.source_type);
      EXPECT_EQ(info.shape, c.lengths);
      EXPECT_FALSE(info.source_sum);
      EXPECT_TRUE(same_values(got[name].data, c.data));
      EXPECT_TRUE(c.stem == "fortran" ? contains(got.notes, "in Fortran order")
                                      : testing::AssertionResult(got.notes.empty()));
    };
    const std::string path = sample(c.stem + ".npy");
    check(read_both_ways(asking(path, c.declared)), c.stem);
    for (const auto read : {load, stream}) {
      const piped_input pipe(contents_of(path));
      check(read(asking("-", c.declared)), "stdin");
    }
  }
}

TEST(npy, handmade_headers) {
  for (const char* header : {
           "{'descr': '<f8', 'fortran_order': False, 'shape': (2L, 3L), }",
           " { u'shape' : [2,3] ,\n'descr':'d','fortran_order':False}",
           "{'descr': '=f8', 'fortran_order': False, 'shape': (1, 6, 1), 'extra': None}",
           "{'descr': '\\x3cf8', 'fortran_order': True, 'shape': (1, 6)}",
       }) {
    const std::string path = saved("x.npy", npy_with_header(header, bytes_of(six())));
    EXPECT_TRUE(same_values(read_both_ways(asking(path))["x"].data, six())) << header;
  }
}

TEST(npy, what_follows_an_array_is_read_or_named) {
  const std::string first = npy("<f8", "6,", bytes_of(six()));
  const std::string both = first + npy("<f4", "2,", bytes_of<float>({7, 8}));
  const reading got = read_both_ways(asking(saved("x.npy", both)));
  EXPECT_TRUE(same_values(got["x"].data, six()));
  EXPECT_TRUE(same_values(got["x#2"].data, {7, 8}));
  EXPECT_TRUE(contains(read_both_ways(asking(saved("x.npy", first + "?"))).notes, "stray bytes"));
  const piped_input pipe(both);
  EXPECT_THROW(stream(asking("-")), error);
}

TEST(npy, fields_are_columns) {
  const reading both = read_both_ways(asking(sample("structured.npy")));
  EXPECT_EQ(both["a"].info.type, dtype::f32);
  EXPECT_EQ(both["b"].info.type, dtype::f64);
  EXPECT_EQ(read_both_ways(asking(sample("utf8_field.npy")))["温"].info.count, 2U);
  EXPECT_EQ(load(asking(sample("long_header.npy"), "", {"c12?"})).arrays.size(), 10U);

  const std::string header =
      "{'descr': [('x', '<f8'), ('y', '<f8')], 'fortran_order': False, 'shape': (3,)}";
  for (const auto read : {load, stream}) {
    const piped_input pipe(npy_with_header(header, bytes_of(six())));
    const reading got = read(asking("-"));
    EXPECT_TRUE(same_values(got["x"].data, {1, 3, 5}));
    EXPECT_TRUE(same_values(got["y"].data, {2, 4, 6.5}));
  }
}

TEST(npy, select_must_match_the_stem) {
  EXPECT_EQ(load(asking(sample("v1.npy"), "", {"v*"})).arrays.size(), 1U);
  EXPECT_TRUE(refused(asking(sample("v1.npy"), "", {"w"}), "it has 'v1'"));
}

TEST(containers, samples_read_alike_from_files_and_pipes) {
  const std::pair<const char*, std::vector<std::string>> cases[] = {
      {"stored.npz", {"dir/é", "arr_0"}},
      {"deflate.npz", {"x"}},
      {"streamed_deflate.npz", {"x"}},
      {"zip64_central.npz", {"x", "y"}},
      {"unaligned_unordered.safetensors", {"w"}},
  };
  for (const auto& [file, names] : cases) {
    const piped_input pipe(contents_of(sample(file)));
    for (const reading& got : {read_both_ways(asking(sample(file))), stream(asking("-"))}) {
      for (const std::string& name : names) EXPECT_TRUE(same_values(got[name].data, six())) << file;
    }
  }
  for (const char* file : {"empty.npz", "no_tensors.safetensors"}) {
    EXPECT_TRUE(refused(asking(sample(file)), "holds no arrays"));
  }
}

TEST(npz, layouts_come_out_in_c_order) {
  for (const char* file : {"layouts_stored.npz", "layouts_deflated.npz"}) {
    const reading got = read_both_ways(asking(sample(file)));
    ASSERT_EQ(got.arrays.size(), 18U);
    for (const read_array& x : got.arrays) {
      if (x.info.name.ends_with(".expected")) continue;
      const read_array& expected = got[x.info.name + ".expected"];
      EXPECT_EQ(x.info.shape, expected.info.shape) << x.info.name;
      EXPECT_TRUE(same_values(x.data, expected.data)) << x.info.name;
    }
    EXPECT_TRUE(contains(got.notes, "'table.label' (strings) and 'table.t' (dates)"));
  }
}

TEST(npz, other_members_are_left_out) {
  const std::string array = npy("<f8", "6,", bytes_of(six()));
  const std::string path = saved("x.npz", zipped({{"a.npy", array},
                                                  {"bare", array},
                                                  {"notes.txt", "hello"},
                                                  {"__MACOSX/._a.npy", "fork"},
                                                  {"o.npy", contents_of(sample("object.npy"))}},
                                                 true));
  const reading got = read_both_ways(asking(path));
  EXPECT_EQ(got.arrays.size(), 2U);
  EXPECT_TRUE(same_values(got["bare"].data, six()));
  EXPECT_TRUE(contains(got.notes, "'notes.txt' (not a NumPy array) and 'o' (pickled"));
}

TEST(safetensors, every_type) {
  const reading got = read_both_ways(asking(sample("all_dtypes.safetensors")));
  ASSERT_EQ(got.arrays.size(), 22U);
  for (const read_array& x : got.arrays) {
    const std::string& name = x.info.name;
    if (name.starts_with("float4") || x.info.count < 6) continue;
    const bool whole = name.find("int") != std::string::npos;
    EXPECT_EQ(total(x), name == "bool" ? 6 : whole ? 31 : 31.5) << name;
    const bool needs_f64 = name.ends_with("64") || whole || name == "bool";
    EXPECT_EQ(x.info.type == dtype::f64, needs_f64) << name;
  }
  EXPECT_TRUE(same_values(got["float4_e2m1fn_x2"].data, {0.5, 1, 1.5, 2}));
  EXPECT_TRUE(same_values(got["scalar"].data, {2.5}));
  EXPECT_EQ(got["empty"].info.shape, (extents{3, 0}));
  EXPECT_EQ(got["na\"me\\é\n😀"].info.count, 6U);
  EXPECT_TRUE(contains(got.notes, "'complex64' (complex numbers)"));
}

TEST(safetensors, selection_keeps_the_order_asked_for) {
  const std::string path = sample("all_dtypes.safetensors");
  const reading got = read_both_ways(asking(path, "", {"uint8", "*64", "int64"}));
  std::vector<std::string> names;
  names.reserve(got.arrays.size());
  for (const read_array& x : got.arrays) names.push_back(x.info.name);
  EXPECT_EQ(names, (std::vector<std::string>{"uint8", "float64", "int64", "uint64"}));
  EXPECT_TRUE(refused(asking(path, "", {"int8", "complex64"}), "cannot sum 'complex64'"));
}

TEST(safetensors, shards_through_the_index_or_its_folder) {
  const auto copy = [](const std::string& name) {
    return saved("model/" + name, contents_of(sample(name)));
  };
  const std::string index = copy("model.safetensors.index.json");
  const std::string folder = std::filesystem::path(index).parent_path();
  copy("model-00001-of-00002.safetensors");
  EXPECT_TRUE(refused(asking(index), "'model-00002-of-00002.safetensors' is missing"));
  EXPECT_EQ(load(asking(index, "", {"w1"})).arrays.size(), 1U);

  const std::string second = copy("model-00002-of-00002.safetensors");
  for (const std::string& path : {index, folder}) {
    const reading got = read_both_ways(asking(path));
    EXPECT_TRUE(same_values(got["w1"].data, six()));
    EXPECT_TRUE(same_values(got["w2"].data, six()));
  }
  std::filesystem::remove(index);
  EXPECT_TRUE(refused(asking(folder), "2 .safetensors files"));
  std::filesystem::remove(second);
  EXPECT_EQ(load(asking(folder)).arrays.at(0).info.name, "w1");
}

TEST(safetensors, tensors_that_the_index_omits_are_read_too) {
  saved("part/a.safetensors", contents_of(sample("unaligned_unordered.safetensors")));
  const std::string index = saved("part/i.json", R"({"weight_map": {"w": "a.safetensors"}})");
  EXPECT_EQ(load(asking(index)).arrays.size(),
            load(asking(sample("unaligned_unordered.safetensors"))).arrays.size());
}

TEST(raw, needs_a_type_and_whole_elements) {
  const std::string bytes = bytes_of(six());
  const reading got = read_both_ways(asking(saved("x.bin", bytes), "f64"));
  EXPECT_TRUE(same_values(got["x"].data, six()));
  EXPECT_TRUE(contains(got.notes, "read as raw"));
  EXPECT_TRUE(refused(asking(saved("x.bin", bytes)), "--dtype f32"));
  EXPECT_TRUE(refused(asking(saved("x.bin", bytes + "x"), "f64"), "49 bytes are not a whole"));
  EXPECT_EQ(read_both_ways(asking(saved("x.bin", ""), "f64"))["x"].info.shape, extents{0});

  io::request wanted = asking("-", "f64");
  wanted.format = "raw";
  for (const auto read : {load, stream}) {
    {
      const piped_input pipe(bytes);
      const read_array x = read(wanted)["stdin"];
      EXPECT_EQ(x.info.shape, extents{6});
      EXPECT_TRUE(same_values(x.data, six()));
    }
    const piped_input pipe(bytes + "x");
    EXPECT_TRUE(throws([&] { read(wanted); }, "49 bytes are not a whole"));
  }
}

}  // namespace
}  // namespace sumscope::test
