// The exact-sum vectors of test262, CPython, xsum and ReproBLAS in the public test data.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/number_text.hpp"
#include "support/public_data.hpp"

namespace sumscope::test {

struct sum_vector {
  struct run {
    double value;
    std::uint64_t repeat;
  };

  std::string name;
  dtype type;
  std::vector<run> runs;
  std::uint64_t count;
  std::uint64_t divisor;
  double expected;

  std::vector<double> expanded() const {
    std::vector<double> numbers;
    for (const run& r : runs) numbers.insert(numbers.end(), r.repeat, r.value);
    return numbers;
  }
};

inline std::vector<sum_vector> public_sum_vectors() {
  const auto number = [](const nlohmann::json& text) {
    return std::strtod(text.get<std::string>().c_str(), nullptr);
  };
  std::vector<sum_vector> vectors;
  for (const auto& file : std::filesystem::directory_iterator(public_data() / "vectors")) {
    if (file.path().extension() != ".json") continue;
    for (const nlohmann::json& entry : nlohmann::json::parse(std::ifstream(file.path()))) {
      sum_vector v{file.path().stem().string() + '/' + entry["name"].get<std::string>(),
                   *parse_dtype(entry.value("dtype", "f64")),
                   {},
                   0,
                   entry.value("divisor", std::uint64_t{1}),
                   number(entry["expected"])};
      for (const nlohmann::json& item : entry["values"]) {
        v.runs.push_back(item.is_string() ? sum_vector::run{number(item), 1}
                                          : sum_vector::run{number(item["value"]), item["repeat"]});
        v.count += v.runs.back().repeat;
      }
      vectors.push_back(std::move(v));
    }
  }
  return vectors;
}

}  // namespace sumscope::test
