#include <fmt/format.h>

#include "drift/drift.hpp"

namespace sumscope::drift {
namespace {

void append_little_endian(std::string& bytes, std::uint64_t value, int size) {
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i) & 0xff);
}

}  // namespace

void write_drift_weights(const drift_report& done, std::size_t run, const byte_sink& sink) {
  std::string header;
  std::string data;
  const float* next = done.weights[run].data();
  const auto add_layer = [&](const std::string& name, std::uint64_t units, std::uint64_t inputs) {
    for (const bool bias : {false, true}) {
      const std::size_t start = data.size();
      for (std::uint64_t i = 0; i < units * (inputs + 1); ++i) {
        if ((i % (inputs + 1) == inputs) == bias) append_little_endian(data, bits_of(next[i]), 4);
      }
      header += fmt::format(R"({}"{}.{}":{{"dtype":"F32","shape":[{}{}],"data_offsets":[{},{}]}})",
                            header.empty() ? '{' : ',', name, bias ? "bias" : "weight", units,
                            bias ? "" : fmt::format(",{}", inputs), start, data.size());
    }
    next += units * (inputs + 1);
  };
  add_layer("hidden", done.asked.hidden, done.image_rows * done.image_columns);
  add_layer("output", done.classes, done.asked.hidden);
  std::string text = header + '}';
  text.append((8 - text.size() % 8) % 8, ' ');
  std::string length;
  append_little_endian(length, text.size(), 8);
  sink(length + text + data);
}

}  // namespace sumscope::drift
