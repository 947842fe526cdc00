#pragma once

#include <cstdio>
#include <map>
#include <vector>

#include "io/file.hpp"

namespace sumscope::io {

/// Keeps the interleaved chunks of several arrays in bounded memory. What does not fit goes to one
/// temporary file that has no name, so nothing is left behind however the process ends.
class chunk_store {
 public:
  void append_bytes(std::size_t index, std::string_view bytes);
  void append(std::size_t index, values chunk) {
    append_bytes(index, {static_cast<const char*>(chunk.data), chunk.bytes()});
  }

  /// In place of `gather`: all the chunks in the order that they came, while this lives.
  byte_reader read_back();

  /// For each index below `count`, its chunks end to end. They share one more temporary file if
  /// they are large. Call it once, after the last `append`.
  std::vector<region> gather(std::size_t count, progress& monitor);

 private:
  struct extent {
    std::uint64_t start;
    std::uint64_t bytes;
  };
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void spill();
  void read(std::uint64_t start, std::span<char> out);

  std::map<std::size_t, std::vector<extent>> extents_;
  std::unique_ptr<std::FILE, closer> file_;
  std::uint64_t spilled_ = 0;
  std::string recent_;  // the bytes after those in the file
};

}  // namespace sumscope::io
