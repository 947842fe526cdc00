#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "card/recording.hpp"

namespace sumscope::test {

/// The one that SUMSCOPE_TEST_RECORDING names, or else those of the real cards in this folder.
inline std::vector<json> read_recordings() {
  if (const char* path = std::getenv("SUMSCOPE_TEST_RECORDING")) {
    return std::vector<json>(1, json::parse(std::ifstream(path)));
  }
  std::vector<json> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/card")) {
    if (entry.path().filename() != "bits.json") continue;
    found.push_back(json::parse(std::ifstream(entry.path())));
    EXPECT_EQ(found.back()["card"]["simulated"], false) << entry.path();
  }
  return found;
}

class recorded : public testing::Test {
 protected:
  void SetUp() override {
    recordings_ = read_recordings();
    if (recordings_.empty()) GTEST_SKIP() << "no card has been recorded";
    for (const json& recording : recordings_) {
      ASSERT_EQ(recording.at("version"), recording_version);
      for (const char* part : {"sums", "races", "keyed", "samples"}) {
        ASSERT_FALSE(recording.at(part).empty()) << part;
      }
    }
  }

  const std::vector<json>& recordings() const { return recordings_; }

 private:
  std::vector<json> recordings_;
};

}  // namespace sumscope::test
