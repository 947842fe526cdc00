#pragma once

#include <cstdlib>
#include <filesystem>

namespace sumscope::test {

/// The folder of third-party test data that SUMSCOPE_TEST_DATA names, or an empty path.
inline std::filesystem::path public_data() {
  const char* folder = std::getenv("SUMSCOPE_TEST_DATA");
  return folder == nullptr ? "" : folder;
}

}  // namespace sumscope::test

#define SKIP_WITHOUT_PUBLIC_DATA() \
  if (sumscope::test::public_data().empty()) GTEST_SKIP() << "SUMSCOPE_TEST_DATA is not set"
