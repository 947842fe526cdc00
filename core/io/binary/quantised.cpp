#include "io/binary/quantised.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/binary/element_stream.hpp"
#include "number/pieces.hpp"
#include "sum/environment.hpp"

namespace sumscope::io {
namespace {

constexpr std::size_t codes_at_once = 1 << 14;

template <class T>
std::vector<double> take_as_doubles(const byte_reader& read, std::size_t most) {
  std::vector<T> stored(most);
  stored.resize(read({reinterpret_cast<char*>(stored.data()), most * sizeof(T)}) / sizeof(T));
  return {stored.begin(), stored.end()};
}

/// Null for a type that PyTorch does not use for codes, scales or zero points.
auto* doubles_taker(const entry& e) {
  using taker = std::vector<double>(const byte_reader&, std::size_t);
  constexpr std::pair<stored_type, taker*> takers[] = {
      {stored_type::u8, take_as_doubles<std::uint8_t>},
      {stored_type::i8, take_as_doubles<std::int8_t>},
      {stored_type::i32, take_as_doubles<std::int32_t>},
      {stored_type::i64, take_as_doubles<std::int64_t>},
      {stored_type::f32, take_as_doubles<float>},
      {stored_type::f64, take_as_doubles<double>}};
  taker* found = nullptr;
  for (const auto& [id, take] : takers) {
    if (e.type != nullptr && e.type->id == id) found = take;
  }
  return found;
}

entry computed(const entry& like, stored_type type, std::function<byte_reader()> open) {
  entry e;
  e.type = &element_type_of(type);
  e.shape = like.shape;
  e.source = std::make_shared<byte_source>(
      byte_source{e.type->bytes_of(count_of(e)), std::nullopt, std::move(open)});
  return e;
}

}  // namespace

entry unpacked_codes(entry packed, unsigned bits, const std::string& label) {
  const entry like = packed;
  const std::uint64_t count = count_of(packed);
  const unsigned per_byte = 8 / bits;
  // The codes run on from row to row, the first in the low bits. The storage's last bytes are
  // spare.
  packed.shape = {divide_up(count, per_byte)};
  packed.strides.clear();
  return computed(like, stored_type::u8, [=] {
    return read_pieces([=, read = read_elements(packed, label), left = count,
                        codes = std::string()]() mutable -> std::string_view {
      std::string bytes(codes_at_once, '\0');
      codes.resize(std::min<std::uint64_t>(read(bytes) * per_byte, left));
      left -= codes.size();
      for (std::size_t i = 0; i < codes.size(); ++i) {
        codes[i] =
            static_cast<char>(bytes[i / per_byte] >> (i % per_byte * bits) & ((1 << bits) - 1));
      }
      return codes;
    });
  });
}

std::optional<entry> dequantised(const entry& codes, const entry& scale, const entry& zero_point,
                                 std::optional<std::uint64_t> axis, const std::string& label) {
  if (axis && *axis >= codes.shape.size()) return std::nullopt;
  const std::uint64_t channels = axis ? codes.shape[*axis] : 1;
  for (const entry* factor : {&scale, &zero_point}) {
    if (doubles_taker(*factor) == nullptr || count_of(*factor) != channels ||
        channels > *factor->source->size) {
      return std::nullopt;
    }
  }
  if (doubles_taker(codes) == nullptr) return std::nullopt;
  std::uint64_t run = 1;  // of elements with one scale
  for (std::size_t d = axis ? *axis + 1 : 0; d < codes.shape.size(); ++d) run *= codes.shape[d];
  return computed(codes, stored_type::f32, [=] {
    const auto all_of = [&](const entry& e) {
      return doubles_taker(e)(read_elements(e, label), channels + 1);
    };
    return read_pieces([=, read = read_elements(codes, label), scales = all_of(scale),
                        zeros = all_of(zero_point), done = std::uint64_t{0},
                        out = std::vector<float>()]() mutable {
      const default_environment rounding;
      out.clear();
      for (const double code : doubles_taker(codes)(read, codes_at_once)) {
        const std::uint64_t c = done++ / run % channels;
        const auto steps = static_cast<float>(code - zeros[c]);
        // PyTorch rounds a tensor's one scale to f32 first, and not the scales of channels.
        out.push_back(axis ? static_cast<float>(steps * scales[c])
                           : steps * static_cast<float>(scales[c]));
      }
      return std::string_view(reinterpret_cast<const char*>(out.data()),
                              out.size() * sizeof(float));
    });
  });
}

void refuse_scaled_codes(std::vector<entry>& entries, std::vector<std::string> names) {
  // How the name of the codes ends, and what that of their scales has there.
  constexpr std::pair<std::string_view, std::string_view> endings[] = {
      {"", "_scale"},        {"", "_scale_inv"},      // FP8 and compressed-tensors
      {"_packed", "_scale"}, {"_blocks", "_scales"},  // compressed-tensors, MXFP4
      {"qweight", "scales"}, {"weight", "scales"},    // GPTQ and AWQ, MLX
      {"", ".absmax"},       {"weight", "SCB"},       // bitsandbytes
      {"._data", "._scale"}};                         // quanto
  const auto may_be_codes = [](const entry& e) {
    return e.type != nullptr && !e.meaning && (e.type->is_integer() || e.type->bits <= 8);
  };
  if (std::ranges::none_of(entries, may_be_codes)) return;
  for (const entry& e : entries) names.push_back(e.name);
  std::ranges::sort(names);
  for (entry& e : entries) {
    if (!may_be_codes(e)) continue;
    for (const auto& [own, other] : endings) {
      if (!e.name.ends_with(own)) continue;
      const std::string scales = e.name.substr(0, e.name.size() - own.size()).append(other);
      if (!std::ranges::binary_search(names, scales)) continue;
      e.meaning = std::make_shared<entry>(
          not_understood(e.name,
                         fmt::format("quantised codes with scales in {}; dequantise them first, or "
                                     "sum the codes themselves with {} and --dtype {}",
                                     quote(scales), option_text("select"), e.type->name),
                         nullptr));
    }
  }
}

}  // namespace sumscope::io
