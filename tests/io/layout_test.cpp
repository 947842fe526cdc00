#include "io/binary/layout.hpp"

#include <gtest/gtest.h>

#include "base/philox.hpp"

namespace sumscope::test {
namespace {

// A view of a packed array: its axes in any order, and some of them stepped, reversed or repeated.
// Returns the bytes that the array takes.
std::uint64_t make_view(philox_sequence& random, io::entry& e) {
  const std::uint64_t lengths[] = {1, 2, 3, 4, 9, 16, 17, 24};
  std::uint64_t bytes = e.type->bits / 8;
  e.offset = random.below(4) == 0 ? random.below(8) : 0;
  const std::uint64_t lead = e.offset;
  for (std::uint64_t left = 1 + random.below(4); left != 0; --left) {
    const std::uint64_t length = lengths[random.below(std::size(lengths))];
    const std::uint64_t kind = random.below(12);
    const std::uint64_t strides[] = {0, 2 * bytes, -bytes, bytes};
    const auto place = static_cast<std::ptrdiff_t>(random.below(e.shape.size() + 1));
    e.shape.insert(e.shape.begin() + place, length);
    e.strides.insert(e.strides.begin() + place, strides[std::min<std::uint64_t>(kind, 3)]);
    if (kind == 2) e.offset += (length - 1) * bytes;
    bytes *= kind == 0 ? 1 : kind == 1 ? 2 * length : length;
  }
  return lead + bytes;
}

TEST(layout, any_stretch_of_any_view_is_gathered_in_c_order) {
  using enum io::stored_type;
  philox_sequence random(31);
  for (int round = 0; round < 600; ++round) {
    io::entry e;
    e.type = &io::element_type_of(std::array{u8, f16, f32, f64}[round % 4]);
    const std::size_t size = e.type->bits / 8;
    // No longer than it must be, so that AddressSanitizer sees a read past the last element.
    std::vector<char> stored(make_view(random, e));
    if (io::is_packed(e)) continue;
    for (char& byte : stored) byte = static_cast<char>(random.next());

    const std::uint64_t first = round % 3 == 0 ? 0 : random.below(io::count_of(e));
    const std::uint64_t count = std::min<std::uint64_t>(io::count_of(e) - first, 3000);
    std::string expected;
    for (std::uint64_t i = first; i < first + count; ++i) {
      std::uint64_t at = e.offset;
      std::uint64_t rest = i;
      for (std::size_t d = e.shape.size(); d-- != 0; rest /= e.shape[d]) {
        at += rest % e.shape[d] * e.strides[d];
      }
      expected.append(&stored[at], size);
    }
    std::string got(expected.size(), '\0');
    io::gather(e, io::region::borrowed({stored.data(), stored.size()}), first, count, got.data());
    ASSERT_TRUE(got == expected) << "round " << round;
  }
}

}  // namespace
}  // namespace sumscope::test
