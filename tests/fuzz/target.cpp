#include "fuzz/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"

namespace sumscope::fuzz {
namespace {

struct scratch_folder {
  scratch_folder() { require(mkdtemp(path.data()) != nullptr, "a temporary folder can be made"); }
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "sumscope-fuzz-XXXXXX";
};

}  // namespace

void require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "does not hold: {}\n", property);
  std::abort();
}

void require_printable(std::string_view text) {
  const std::string safe = printable(text);
  if (safe != text) require(false, "this is safe to print: " + safe);
}

std::string contents_of(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::vector<std::string> samples(std::initializer_list<std::string_view> endings) {
  std::vector<std::string> found;
  for (const auto& item : std::filesystem::directory_iterator("tests/io/samples")) {
    const std::string path = item.path();
    const auto fits = [&](std::string_view ending) { return path.ends_with(ending); };
    if (std::ranges::any_of(endings, fits) && item.file_size() <= 8192) {
      found.push_back(contents_of(path));
    }
  }
  std::ranges::sort(found);
  return found;
}

std::string saved(std::string_view name, std::string_view bytes) {
  static const scratch_folder folder;
  std::string path = fmt::format("{}/{}", folder.path, name);
  // Some file systems flush a file that is truncated and written again.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace sumscope::fuzz
