#include "libraries/torch_cuda_recording.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "base/number_text.hpp"

namespace sumscope::test {
namespace {

// SplitMix64's output for step x.
std::uint64_t mixed(std::uint64_t x) {
  x *= 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// The same values as `generated` in the script, which makes them on the card.
array_buffer generated(dtype type, std::string_view data, const slices& shape, std::uint64_t seed) {
  const std::uint64_t count = shape.count() * shape.length;
  const std::uint64_t half = data == "cancelling" ? shape.length / 2 : 0;
  const bool tiny = data == "tiny";
  const bool zeros = data == "zeros";
  const std::uint64_t binades = data != "cancelling" || size_of(type) > 2 ? 4
                                : type == dtype::f16                      ? 16
                                                                          : 24;
  array_buffer out(type, count);
  with_type(type, [&]<class T>(T) {
    constexpr int fraction = format_of(dtype_of<T>).precision - 1;
    constexpr int sign = 8 * sizeof(T) - 1;
    constexpr std::uint64_t top = (std::uint64_t{1} << (sign - fraction - 1)) + 2;
    T* x = out.as<T>();
    for (std::uint64_t line = 0; line < count / shape.inner; ++line) {
      const std::uint64_t along = line % shape.length;
      const bool negated = along >= half && along < 2 * half;
      const std::uint64_t from = negated ? line - along + (along * 1000003 + 1) % half : line;
      for (std::uint64_t i = 0; i < shape.inner; ++i) {
        const std::uint64_t draw = mixed(from * shape.inner + i + (seed << 40));
        const std::uint64_t exponent = tiny ? draw >> 52 & 1 : top - (draw >> 52 & 0x7ff) % binades;
        const std::uint64_t size = exponent << fraction | draw % (std::uint64_t{1} << fraction);
        const std::uint64_t negative = zeros || (draw >> 63 != 0) != negated ? 1 : 0;
        x[line * shape.inner + i] = from_bits<T>(negative << sign | (zeros ? 0 : size));
      }
    }
  });
  return out;
}

recorded_call read_call(const std::string& line, const std::string& version) {
  recorded_call c{};
  c.line = version + ": " + line;
  c.version = version;
  std::istringstream fields(line);
  std::string stored;
  std::string result;
  char mark = 0;
  std::uint64_t runs = 0;
  fields >> c.op >> stored >> result >> c.data >> c.shape.outer >> mark >> c.shape.length >> mark >>
      c.shape.inner >> c.offset >> c.keys >> c.seed >> c.sms >> mark >> c.threads_per_sm >>
      std::hex >> c.digest >> std::dec >> c.outcomes >> mark >> runs >> std::hex;
  c.stored = parse_dtype(stored).value();
  c.result = parse_dtype(result).value();
  for (std::uint64_t bits = 0; fields >> bits; fields >> mark) {
    with_type(c.result, [&]<class T>(T) { c.lasts.push_back(widen(from_bits<T>(bits))); });
  }
  if (c.lasts.empty()) throw std::runtime_error("cannot read the line " + line);
  std::ranges::sort(c.lasts);
  return c;
}

}  // namespace

array_buffer recorded_call::input() const { return generated(stored, data, shape, seed); }

array_buffer recorded_call::old() const {
  array_buffer made = generated(stored, data, {{}, shape.outer, keys, shape.inner}, seed + 2);
  if (keys == 1) std::fill_n(static_cast<char*>(made.data()), made.view().bytes(), 0);
  return made;
}

std::vector<std::uint64_t> recorded_call::index() const {
  std::vector<std::uint64_t> all(shape.length);
  for (std::uint64_t i = 0; i < all.size(); ++i) {
    all[i] = (mixed(i + ((seed + 1) << 40)) << 2 >> 2) % keys;
  }
  return all;
}

std::vector<recorded_call> read_recording(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line) || line != "sumscope-torch-cuda 1") {
    throw std::runtime_error(path + " is not a recording of format 1");
  }
  std::vector<recorded_call> calls;
  std::string version;
  while (std::getline(file, line)) {
    if (line == "end") return calls;
    if (line.starts_with("release ") || line.starts_with("template ")) {
      std::istringstream(line.substr(line.find(' '))) >> version;
    } else {
      calls.push_back(read_call(line, version));
    }
  }
  throw std::runtime_error(path + " is cut short");
}

std::uint32_t digest_of(std::span<const double> outputs, dtype type) {
  std::uint64_t total = 0;
  with_type(type, [&]<class T>(T) {
    std::uint64_t place = 0;
    for (const double x : outputs) total += mixed(bits_of(convert<T>(x)) + mixed(++place));
  });
  return static_cast<std::uint32_t>(total >> 32);
}

}  // namespace sumscope::test
