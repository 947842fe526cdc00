// Inputs of many chunks: their order, their memory and their progress.
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "io/reading.hpp"

namespace sumscope::test {
namespace {

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

/// Whether `address` lies in a mapping of the file.
bool is_mapped_from(const void* address, const std::string& path) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    const std::uintptr_t from = std::stoull(line, nullptr, 16);
    const std::uintptr_t to = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (at >= from && at < to) return line.ends_with(std::filesystem::canonical(path).string());
  }
  return false;
}

/// A .npy file of zeros that takes no room on the disk.
std::string sparse_npy(const char* descr, const char* shape, std::uint64_t bytes, bool fortran) {
  const std::string header = npy(descr, shape, "", fortran);
  std::string path = saved("sparse.npy", header);
  std::filesystem::resize_file(path, header.size() + bytes);
  return path;
}

std::vector<double> counting(std::size_t count) {
  std::vector<double> x(count);
  std::iota(x.begin(), x.end(), 0);
  return x;
}

TEST(large, native_data_is_used_in_place) {
  const std::string array = npy("<f8", "100,", bytes_of(counting(100)));
  for (const std::string& path :
       {saved("x.npy", array), saved("x.npz", zipped({{"xxxxxx.npy", array}}, false)),
        saved("x.f64", bytes_of(counting(100))), sample("model-00001-of-00002.safetensors")}) {
    io::open(asking(path, path.ends_with("f64") ? "f64" : ""))->load_each([&](const io::array& x) {
      EXPECT_TRUE(is_mapped_from(x.data.data, path)) << path;
    });
  }
}

TEST(large, fortran_order_across_chunks) {
  for (const auto [a, b, c] : {std::array{1031, 1, 1033}, {3, 2, 180001}, {50021, 7, 3}}) {
    const std::vector<double> expected = counting(std::size_t{1} * a * b * c);
    std::vector<float> stored(expected.size());
    for (int i = 0; i < a * b * c; ++i) {
      stored[i / (b * c) + a * (i / c % b) + a * b * (i % c)] = static_cast<float>(i);
    }
    const std::string bytes =
        npy("<f4", fmt::format("{}, {}, {}", a, b, c), bytes_of(stored), true);
    EXPECT_TRUE(same_values(read_both_ways(asking(saved("x.npy", bytes)))["x"].data, expected));
  }
}

TEST(large, archives_and_pipes_across_chunks) {
  const std::vector<double> few = counting(200'003);
  for (const bool deflate : {false, true}) {
    const std::string bytes = zipped({{"x.npy", npy("<f8", "200003,", bytes_of(few))}}, deflate);
    const io::request wanted = asking(saved("x.npz", bytes), "", {}, dtype::f32);
    EXPECT_TRUE(same_values(read_both_ways(wanted)["x"].data, few));
  }
  // More than is spooled in memory.
  const std::vector<double> many = counting(2'200'000);
  for (const auto read : {load, stream}) {
    const piped_input pipe(npy("<f8", "2200000,", bytes_of(many)));
    EXPECT_TRUE(same_values(read(asking("-"))["stdin"].data, many));
  }
}

TEST(large, streaming_keeps_little_in_memory) {
  constexpr std::uint64_t size = 1 << 27;
  for (const auto& [descr, fortran] : {std::pair{"<f8", false}, {">f8", false}, {"<f8", true}}) {
    const auto source = io::open(asking(sparse_npy(descr, "262144, 64", size, fortran)));
    const std::int64_t before = resident_bytes();
    std::int64_t peak = 0;
    source->stream([&](std::size_t /*index*/, values chunk) {
      for (std::uint64_t i = 0; i < chunk.count; i += 512) ASSERT_EQ(chunk[i], 0);
      peak = std::max(peak, resident_bytes() - before);
    });
    EXPECT_LT(peak, size / 2) << descr << fortran;
  }
}

TEST(large, counts_are_64_bit) {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32) + 3;
  const std::string path = sparse_npy("<f2", "4294967299,", 2 * count - 2, false);
  std::ofstream(path, std::ios::app | std::ios::binary) << bytes_of<std::uint16_t>({0x3c00});
  const auto source = io::open(asking(path));
  source->load_each([&](const io::array& x) {
    ASSERT_EQ(x.data.count, count);
    EXPECT_EQ(x.data[count - 1], 1);
  });
  std::uint64_t streamed = 0;
  source->stream([&](std::size_t /*index*/, values chunk) { streamed += chunk.count; });
  EXPECT_EQ(streamed, count);
}

TEST(large, progress_rises_and_can_cancel) {
  struct stop_halfway : progress {
    double latest = 0;
    void report(std::string_view /*activity*/, double fraction) override {
      EXPECT_GE(fraction, latest);
      latest = fraction;
      if (fraction >= 0.5) throw cancelled();
    }
  };
  for (const std::string& path : {sparse_npy("|i1", "1000000,", 1'000'000, false),
                                  std::string("gen:constant,n=8e6,seed=2")}) {
    stop_halfway monitor;
    EXPECT_THROW(io::open(asking(path), monitor)->load_each([](const io::array&) {}), cancelled);
    EXPECT_LT(monitor.latest, 0.6);
  }
}

}  // namespace
}  // namespace sumscope::test
