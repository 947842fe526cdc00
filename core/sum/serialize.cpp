#include "sum/serialize.hpp"

#include <stdexcept>
#include <string>

namespace sumscope {
namespace {

constexpr std::uint64_t magic = 0x41455353;  // "SSEA", low byte first
constexpr std::uint64_t version = 1;
constexpr std::uint32_t negative_flag = 16;
constexpr std::size_t header_size = 16;
constexpr std::size_t stored_size = header_size + std::size_t{4} * long_accumulator::digit_count;

void put(std::vector<std::byte>& bytes, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<std::byte>(value >> (8 * i)));
}

std::uint64_t take(std::span<const std::byte>& bytes, std::size_t size) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value |= static_cast<std::uint64_t>(bytes[i]) << (8 * i);
  bytes = bytes.subspan(size);
  return value;
}

[[noreturn]] void refuse(const std::string& fault) {
  throw std::invalid_argument("sumscope::exact_accumulator: " + fault);
}

// Equal sums must give equal bytes, so whatever can no longer reach a result is dropped.
std::uint32_t canonical(std::uint32_t flags) {
  if ((flags & seen::not_finite) == 0) return flags;
  const std::uint32_t kind = flags & seen::not_finite;
  return kind == seen::plus_infinity || kind == seen::minus_infinity ? kind : seen::nan;
}

}  // namespace

std::vector<std::byte> to_bytes(const long_accumulator& total) {
  const std::uint32_t flags = canonical(total.flags());
  const long_accumulator::magnitude finite =
      (flags & seen::not_finite) == 0 ? total.finite_total() : long_accumulator::magnitude{};
  std::vector<std::byte> bytes;
  bytes.reserve(stored_size);
  put(bytes, magic, 4);
  put(bytes, version, 2);
  put(bytes, flags | (finite.negative ? negative_flag : 0), 2);
  put(bytes, total.count(), 8);
  for (int i = 0; i < long_accumulator::digit_count; ++i) {
    put(bytes, static_cast<std::uint64_t>(finite.digits[i]), 4);
  }
  return bytes;
}

long_accumulator from_bytes(std::span<const std::byte> bytes) {
  std::span<const std::byte> rest = bytes;
  if (bytes.size() < header_size || take(rest, 4) != magic) {
    refuse("these bytes are not a serialised accumulator");
  }
  if (const std::uint64_t found = take(rest, 2); found != version) {
    refuse("format version " + std::to_string(found) + " needs a newer sumscope");
  }
  if (bytes.size() != stored_size) {
    refuse("expected " + std::to_string(stored_size) + " bytes, not " +
           std::to_string(bytes.size()));
  }
  const auto flags = static_cast<std::uint32_t>(take(rest, 2));
  long_accumulator total;
  total.note(flags & (seen::not_finite | seen::not_minus_zero), take(rest, 8));
  bool zero = true;
  for (int i = 0; i < long_accumulator::digit_count; ++i) {
    const std::uint64_t digit = take(rest, 4);
    zero = zero && digit == 0;
    total.add_part(
        {(flags & negative_flag) != 0, digit, long_accumulator::base_exponent + i * digit_bits});
  }
  const bool possible = (total.count() != 0 || flags == 0) && (zero || total.flags() != 0);
  if (!possible || !std::ranges::equal(to_bytes(total), bytes)) {
    refuse("the flags contradict the count or the digits");
  }
  return total;
}

}  // namespace sumscope
