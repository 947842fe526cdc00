// What the tests of the readers share: ways to make an input, and to read it every way there is.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "io/input.hpp"

namespace sumscope::test {

struct read_array {
  io::description info;
  std::vector<double> data;
};

inline double total(const read_array& x) {
  return std::accumulate(x.data.begin(), x.data.end(), 0.0);
}

struct reading {
  std::vector<read_array> arrays;
  std::string notes;  ///< one to a line

  const read_array& operator[](std::string_view name) const;
};

/// A request with the options that the tests use most.
io::request asking(std::string path, std::string declared_type = "",
                   std::vector<std::string> select = {}, std::optional<dtype> convert = {});

reading load(const io::request& wanted);
reading stream(const io::request& wanted);
/// Loads and streams, and fails the test if the two differ.
reading read_both_ways(const io::request& wanted);

/// Whether loading and streaming both throw an `error` whose message contains `part`.
testing::AssertionResult refused(const io::request& wanted, std::string_view part);
/// The same for what `attempt` throws.
testing::AssertionResult throws(const std::function<void()>& attempt, std::string_view part);
testing::AssertionResult contains(std::string_view text, std::string_view part);
testing::AssertionResult same_values(const std::vector<double>& actual,
                                     const std::vector<double>& expected);

std::string sample(std::string_view name);
std::string contents_of(const std::string& path);
/// Writes a file in a folder that is removed when the program ends, and returns its path.
std::string saved(std::string_view name, std::string_view bytes);

template <class T>
std::string bytes_of(const std::vector<T>& x) {
  return {reinterpret_cast<const char*>(x.data()), x.size() * sizeof(T)};
}

std::string npy_with_header(std::string header, std::string_view data);
std::string npy(std::string_view descr, std::string_view shape, std::string_view data,
                bool fortran_order = false);
std::string safetensors(std::string_view header, std::string_view data);
std::string zipped(const std::vector<std::pair<std::string, std::string>>& members, bool deflate);

/// While this lives, standard input is a pipe that delivers `bytes`.
class piped_input {
 public:
  explicit piped_input(std::string bytes);
  ~piped_input();

 private:
  int saved_;
  std::thread writer_;
};

}  // namespace sumscope::test
