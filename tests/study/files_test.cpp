#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/error.hpp"
#include "io/chunk_store.hpp"
#include "os/output_file.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;

class output : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder);
    std::ofstream(path) << "old";
  }
  void TearDown() override { fs::remove_all(folder); }

  std::string contents() const {
    std::string word;
    std::ifstream(path) >> word;
    return word;
  }
  auto files() const { return std::distance(fs::directory_iterator(folder), {}); }

  fs::path folder = fs::temp_directory_path() / ("sumscope-test-" + std::to_string(getpid()));
  fs::path path = folder / "out";
};

TEST_F(output, leaves_the_old_file_unless_committed) {
  {
    output_file file(path);
    file.write("new");
    EXPECT_EQ(contents(), "old");
  }
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(output, replaces_what_a_link_points_to_and_keeps_its_permissions) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink("out", folder / "link");
  output_file file(folder / "link");
  file.write("new");
  file.commit();
  EXPECT_EQ(contents(), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
  EXPECT_EQ(files(), 2);
}

TEST_F(output, refuses_a_folder_and_a_path_into_none) {
  EXPECT_THROW(output_file{folder}, error);
  EXPECT_THROW(output_file{folder / "missing" / "out"}, error);
}

TEST(chunk_store, separates_interleaved_arrays_in_memory_and_on_disk) {
  for (const std::size_t count : {3000, 900'000}) {
    std::vector<double> x(count);
    std::iota(x.begin(), x.end(), 0.0);
    const values all = values::of(std::span<const double>(x));
    io::chunk_store store;
    for (std::size_t first = 0; first < count; first += 1000) {
      store.append(0, all.part(first, 1000));
      store.append(7, all.part(first / 2, 500));
    }
    const std::vector<io::region> kept = store.gather(8, progress::none());
    for (const auto& [index, length] :
         {std::pair<std::size_t, std::size_t>{0, count}, {7, count / 2}, {3, 0}}) {
      EXPECT_TRUE(kept[index].bytes() ==
                  std::string_view(static_cast<const char*>(all.data), length * 8))
          << count << " values, array " << index;
    }
  }
}

}  // namespace
}  // namespace sumscope::study
