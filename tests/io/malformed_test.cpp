// Files that are cut short, damaged or lying.
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "io/reading.hpp"

namespace sumscope::test {
namespace {

/// Opening alone must fail: no value has been asked for.
testing::AssertionResult refused_at_once(const std::string& path, std::string_view part) {
  return throws([&] { io::open(asking(path)); }, part);
}

TEST(malformed, npy) {
  const std::string data(16, '\0');
  const auto with = [&](const std::string& fields) {
    return npy_with_header('{' + fields + '}', data);
  };
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"1\n2\n", "--format"},
      {"\x93NUMPX" + npy("<f8", "2,", data).substr(6), "does not start with"},
      {std::string("\x93NUMPY\x04\0\0\0\0\0", 12), "no version 4"},
      {std::string("\x93NUMPY\x02\0\xff\xff\xff\xff", 12), "limit of 4 MiB"},
      {npy("<f8", "3,", data), "truncated"},
      {npy("<f8", "1000000000000,", data), "truncated"},
      {npy("<f8", "2305843009213693954,", data), "too large"},
      {npy("<f8", "4294967296, 4294967296", data), "too large"},
      {npy("<f8", "0, 4294967296, 4294967296", data), "too large"},
      {npy("<f8", "18446744073709551618,", data), "not a Python literal"},
      {npy("<f8", "-2,", data), "not a Python literal"},
      {npy("<f8", "'2',", data), "whole numbers"},
      {npy("quux", "2,", data), "'quux' is not a NumPy type"},
      {npy("<f99999999999", "2,", data), "is not a NumPy type"},
      {npy("<f3", "2,", data), "cannot sum 'x' (type '<f3')"},
      {npy("<U2", "2,", data), "(strings)"},
      {npy("<m8[s]", "2,", data), "(time spans)"},
      {contents_of(sample("complex.npy")), "(complex numbers)"},
      {contents_of(sample("object.npy")), "(pickled Python objects)"},
      {with("'descr': '<f8', 'shape': (2,)"), "no 'fortran_order'"},
      {with("'descr': '<f8', 'shape': (2,), 'fortran_order': 'no'"), "neither True nor False"},
      {with("'descr': [()], 'shape': (2,), 'fortran_order': False"), "a field has no name"},
      {with("'descr': " + std::string(50000, '[')), "limit of 32 levels"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_TRUE(refused_at_once(saved("x.npy", bytes), message));
  }
}

TEST(malformed, a_pipe_is_not_taken_at_its_word) {
  for (const bool fortran_order : {false, true}) {
    for (const auto read : {load, stream}) {
      const piped_input pipe(npy("<f8", "1000000000, 1000000", "12345678", fortran_order));
      EXPECT_TRUE(throws([&] { read(asking("-")); }, "but only 8 are there"));
    }
  }
}

TEST(malformed, safetensors) {
  const auto tensor = [](const char* name, const char* type, const char* shape, const char* ends) {
    return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, type,
                       shape, ends);
  };
  const std::string a = tensor("a", "F32", "1", "0,4");
  const std::pair<std::string, const char*> cases[] = {
      {a, "last 4 bytes belong to no tensor"},
      {a + ',' + a, "'a' occurs twice"},
      {a + ',' + tensor("b", "F32", "2", "0,8"), "overlap"},
      {tensor("a", "F32", "1", "4,8"), "leave a gap"},
      {tensor("a", "F32", "3", "0,8"), "3 f32 values do not take the 8 bytes"},
      {tensor("a", "F4", "17", "0,8"), "17 f4e2m1 values do not take"},
      {tensor("a", "U8", "1000000000000", "0,1000000000000"), "truncated"},
      {tensor("a", "F32", "4611686018427387906", "0,8"), "too large"},
      {tensor("a", "F32", "-2", "0,8"), "shape is not a list of whole numbers"},
      {tensor("a", "F32", "2.0", "0,8"), "shape is not a list of whole numbers"},
      {tensor("a", "F32", "2", "8,0"), "not a range"},
      {tensor("a", "F6_E2M3", "8", "0,8"), "cannot sum 'a' (type 'F6_E2M3'"},
      {R"("a":7)", "no dtype"},
      {R"("__metadata__":{"n":1})", "__metadata__"},
      {R"("a":)" + std::string(100000, '['), "limit of 32 levels"},
      {R"("a")", "not valid JSON"},
  };
  for (const auto& [fields, message] : cases) {
    const std::string path = saved("x.safetensors", safetensors('{' + fields + '}', "12345678"));
    EXPECT_TRUE(refused_at_once(path, message));
  }
  EXPECT_TRUE(refused_at_once(saved("x.safetensors", ""), "it is empty"));
  EXPECT_TRUE(refused_at_once(saved("x.safetensors", std::string(20, 'x')), "not a safetensors"));
}

TEST(malformed, safetensors_index) {
  const std::string shard = contents_of(sample("model-00001-of-00002.safetensors"));
  const std::string outside = saved("outside.safetensors", shard);
  saved("inside/a", shard);
  saved("inside/pointer", "version https://git-lfs.github.com/spec/v1\n");
  const std::pair<std::string, const char*> cases[] = {
      {R"("w1": "../outside.safetensors")", "outside the index's folder"},
      {R"("w1": ")" + outside + '"', "outside the index's folder"},
      {R"("w9": "a")", "has no tensor 'w9'"},
      {R"("w1": "pointer")", "Git LFS pointer"},
      {R"("w1": 1)", "no weight_map"},
  };
  for (const auto& [map, message] : cases) {
    EXPECT_TRUE(
        refused_at_once(saved("inside/i.json", R"({"weight_map": {)" + map + "}}"), message));
  }
}

TEST(malformed, npz_sizes) {
  for (const bool deflate : {false, true}) {
    const auto archive = [&](const char* shape) {
      return zipped({{"x.npy", npy("<f8", shape, std::string(16, '\0'))}}, deflate);
    };
    EXPECT_TRUE(refused_at_once(saved("x.npz", archive("1000000000000,")), "truncated"));
    EXPECT_TRUE(refused_at_once(saved("x.npz", archive("1,")), "header accounts for"));
    // The directory backs the header's lie. The full size is 24 bytes into a member's record.
    std::string liar = archive("500000000,");
    liar.replace(liar.rfind("PK\x01\x02") + 24, 4, bytes_of<std::uint32_t>({4000000128}));
    EXPECT_TRUE(refused_at_once(saved("x.npz", liar), "claims 4000000128 bytes"));
  }
}

TEST(malformed, npz_checksums) {
  // The name's length decides whether a stored member is aligned, and so used in place.
  for (const char* name : {"x.npy", "xxxxxx.npy"}) {
    for (const bool deflate : {false, true}) {
      for (const bool fortran_order : {false, true}) {
        std::string bytes =
            zipped({{name, npy("<f8", "20, 20", std::string(3200, 'a'), fortran_order)}}, deflate);
        bytes[bytes.rfind("PK\x01\x02") + 16] ^= 1;
        EXPECT_TRUE(refused(asking(saved("x.npz", bytes)), "CRC error"));
      }
    }
  }
}

TEST(malformed, every_truncation_is_refused) {
  for (const char* name : {"fortran.npy", "deflate.npz", "unaligned_unordered.safetensors"}) {
    const std::string bytes = contents_of(sample(name));
    for (std::size_t length = 0; length < bytes.size(); ++length) {
      EXPECT_TRUE(refused_at_once(saved(name, bytes.substr(0, length)), name)) << length;
    }
  }
}

TEST(malformed, random_damage_gives_whole_arrays_or_an_error) {
  philox_sequence random(1);
  for (const char* name :
       {"fortran.npy", "structured.npy", "longdouble.npy", "zip64_central.npz",
        "layouts_stored.npz", "streamed_deflate.npz", "all_dtypes.safetensors"}) {
    const std::string original = contents_of(sample(name));
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = original;
      const std::uint64_t from = random.below(bytes.size());
      bytes[random.below(bytes.size())] =
          trial % 2 == 0 ? bytes[from] : static_cast<char>(random.next());
      try {
        for (const read_array& x : read_both_ways(asking(saved(name, bytes))).arrays) {
          EXPECT_EQ(x.data.size(), x.info.count);
        }
      } catch (const error& refusal) {
        EXPECT_TRUE(contains(refusal.what(), name));
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
