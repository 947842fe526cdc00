// PyTorch and Keras files. tests/python/test_checkpoint_readers.py tries many more against PyTorch
// and h5py themselves.
#include <numeric>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "io/reading.hpp"

namespace sumscope::test {
namespace {

/// An archive whose storage `0` holds 1, 2, 3 and 4.
io::request checkpoint(const std::string& pickle, bool deflate = false) {
  return asking(saved("x.pt", zipped({{"x/data.pkl", "\x80\x02" + pickle + '.'},
                                      {"x/data/0", bytes_of<float>({1, 2, 3, 4})}},
                                     deflate)));
}

/// A tensor of one dimension, in the text opcodes.
std::string tensor(const std::string& offset, const std::string& length, const std::string& stride,
                   const std::string& key = "0") {
  return "ctorch._utils\n_rebuild_tensor_v2\n((Vstorage\nctorch\nFloatStorage\nV" + key +
         "\nVcpu\nI4\ntQI" + offset + "\n(I" + length + "\nt(I" + stride + "\ntI00\n}tR";
}

TEST(pytorch, views_in_both_containers) {
  for (const char* name : {"views.pt", "legacy.pt"}) {
    const reading found = read_both_ways(asking(sample(name)));
    EXPECT_EQ(found.arrays.size(), 7U);
    EXPECT_EQ(total(found["base"]), 66);
    EXPECT_EQ(total(found["view"]), 15);
    EXPECT_TRUE(same_values(found["T"].data, {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}));
    EXPECT_TRUE(same_values(found["expand"].data, {1, 1, 1, 1, 1}));
    for (const char* other : {"bf", "fp8", "param"}) EXPECT_EQ(total(found[other]), 31.5);
    const piped_input pipe(contents_of(sample(name)));
    EXPECT_EQ(total(stream(asking("-"))["view"]), 15);
  }
}

TEST(pytorch, a_view_must_lie_within_its_storage) {
  for (const bool deflate : {false, true}) {
    EXPECT_TRUE(
        same_values(read_both_ways(checkpoint(tensor("1", "2", "2"), deflate))["x"].data, {2, 4}));
  }
  EXPECT_TRUE(refused(checkpoint(tensor("1", "4", "1")), "reaches beyond"));
  EXPECT_TRUE(refused(checkpoint(tensor("0", "5", "4611686018427387904")), "reaches beyond"));
  EXPECT_TRUE(refused(checkpoint(tensor("4611686018427387904", "1", "1")), "reaches beyond"));
  EXPECT_TRUE(refused(checkpoint(tensor("0", "4611686018427387904", "0")), "too large"));
  EXPECT_TRUE(refused(checkpoint(tensor("3", "2", "-1")), "not a whole number"));
  EXPECT_TRUE(refused(checkpoint(tensor("0", "1", "1", "9")), "storage '9' is missing"));
}

TEST(pytorch, a_negated_view_has_its_own_signs) {
  const auto negated = [](std::string view) {
    return view.insert(view.size() - 2, "}Vneg\n\x88s");
  };
  for (const bool deflate : {false, true}) {
    const auto read = [&](const std::string& view) {
      return read_both_ways(checkpoint(negated(view), deflate))["x"].data;
    };
    EXPECT_TRUE(same_values(read(tensor("0", "4", "1")), {-1, -2, -3, -4}));
    EXPECT_TRUE(same_values(read(tensor("1", "2", "1")), {-2, -3}));
    EXPECT_TRUE(same_values(read(tensor("1", "2", "2")), {-2, -4}));
  }
}

TEST(pytorch, damaged_pickles_are_named) {
  EXPECT_TRUE(refused(checkpoint("\xff"), "unknown opcode 0xff"));
  EXPECT_TRUE(refused(checkpoint("h\x05"), "a reference to nothing"));
  EXPECT_TRUE(refused(checkpoint("Nr\xff\xff\xff\xff"), "a bad number"));
  EXPECT_TRUE(refused(checkpoint("X\xff\xff\xff\x7f"), "cut short"));
  EXPECT_TRUE(refused(checkpoint("(R"), "an empty stack"));
  EXPECT_TRUE(refused(checkpoint("K\x01"), "no tensor refers to"));
  EXPECT_TRUE(refused(asking(saved("empty.pt", "")), "empty"));
}

TEST(pytorch, a_changed_bit_in_a_storage_fails_the_crc) {
  for (const char* length : {"2", "4"}) {
    std::string bytes = contents_of(checkpoint(tensor("0", length, "1")).path);
    bytes[bytes.find(bytes_of<float>({1, 2, 3, 4})) + 4] ^= 1;
    EXPECT_TRUE(refused(asking(saved("x.pt", bytes)), "CRC"));
  }
}

TEST(pytorch, no_damage_does_worse_than_an_error) {
  const std::string whole = contents_of(sample("legacy.pt"));
  for (std::size_t size = 16; size < whole.size(); size += 7) {
    EXPECT_THROW(load(asking(saved("x.pt", whole.substr(0, size)))), error) << size;
  }
  philox_sequence random(1);
  int read = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes = whole;
    bytes[random.below(bytes.size())] =
        trial % 2 == 0 ? static_cast<char>(random.next()) : whole[random.below(whole.size())];
    try {
      read += load(asking(saved("x.pt", bytes))).arrays.empty() ? 0 : 1;
    } catch (const error& failure) {
      EXPECT_TRUE(contains(failure.what(), "x.pt"));
    }
  }
  EXPECT_GT(read, 100);
}

#if WITH_HDF5

TEST(keras, both_formats) {
  const reading model = read_both_ways(asking(sample("model.keras")));
  EXPECT_EQ(total(model["layers/dense/vars/0"]), 6);
  EXPECT_EQ(total(model["layers/dense_1/vars/0"]), 4);
  EXPECT_EQ(model["layers/dense_1/vars/0"].info.type, dtype::bf16);
  EXPECT_EQ(model.notes, "");
  const reading legacy = read_both_ways(asking(sample("legacy.h5")));
  EXPECT_EQ(total(legacy["model_weights/dense_1/sequential/dense_1/kernel"]), 4);
  EXPECT_TRUE(contains(legacy.notes, "bf16"));
}

TEST(keras, damaged_files_are_named) {
  const std::string whole = contents_of(sample("legacy.h5"));
  EXPECT_TRUE(refused(asking(saved("x.h5", whole.substr(0, whole.size() / 2))), "truncated"));
  EXPECT_TRUE(refused(asking(saved("x.h5", "")), "empty"));
  EXPECT_TRUE(refused(asking(saved("x.h5", std::string(5000, '\1'))), "HDF5"));
}

#else

TEST(keras, the_error_says_what_the_build_lacks) {
  for (const char* name : {"model.keras", "legacy.h5"}) {
    EXPECT_TRUE(refused(asking(sample(name)), "built without HDF5"));
  }
}

#endif

}  // namespace
}  // namespace sumscope::test
