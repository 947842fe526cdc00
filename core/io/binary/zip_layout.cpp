// The offsets are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.
#include "io/binary/zip_layout.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sumscope::io {
namespace {

constexpr std::uint64_t end_record_size = 22;

/// What lies beyond the end reads as zeros.
std::uint64_t little_endian(std::string_view bytes, std::uint64_t at, std::size_t size) {
  std::uint64_t value = 0;
  if (at < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), size, at);
  return value;
}

bool signed_at(std::string_view bytes, std::uint64_t at, std::string_view signature) {
  return at <= bytes.size() && bytes.substr(at).starts_with(signature);
}

struct member_place {
  std::uint64_t offset;
  std::uint64_t stored_size;
  bool has_descriptor;
};

/// Takes one member's record off the front of the directory.
std::optional<member_place> take_member(std::string_view& directory) {
  const auto field = [&](std::uint64_t at, std::size_t size) {
    return little_endian(directory, at, size);
  };
  const std::uint64_t extra_at = 46 + field(28, 2);
  const std::uint64_t extra_end = extra_at + field(30, 2);
  const std::uint64_t record_size = extra_end + field(32, 2);
  if (!directory.starts_with("PK\1\2") || record_size > directory.size()) return std::nullopt;
  std::uint64_t at = extra_at;
  while (at < extra_end && field(at, 2) != 1) at += 4 + field(at + 2, 2);
  // Each of these that does not fit 32 bits is in the zip64 field instead, in this order.
  std::uint64_t numbers[] = {field(24, 4), field(20, 4), field(42, 4)};
  for (std::uint64_t& number : numbers) {
    if (number != UINT32_MAX || at >= extra_end) continue;
    number = field(at + 4, 8);
    at += 8;
  }
  const member_place place{numbers[2], numbers[1], (field(8, 2) & 8) != 0};
  directory.remove_prefix(record_size);
  return place;
}

/// `before` runs from the archive's origin up to its directory.
bool place_members(std::string_view before, std::string_view directory, zip_layout& out) {
  std::vector<member_place> members;
  while (!directory.empty()) {
    const std::optional<member_place> member = take_member(directory);
    if (!member || !signed_at(before, member->offset, "PK\3\4")) return false;
    members.push_back(*member);
  }
  std::ranges::sort(members, {}, &member_place::offset);
  out.start = out.origin + (members.empty() ? before.size() : members[0].offset);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto [offset, stored_size, has_descriptor] = members[i];
    const std::uint64_t next = i + 1 < members.size() ? members[i + 1].offset : before.size();
    const std::uint64_t end = offset + 30 + little_endian(before, offset + 26, 2) +
                              little_endian(before, offset + 28, 2) +
                              std::min<std::uint64_t>(stored_size, before.size());
    constexpr std::uint64_t longest_descriptor = 24;
    if (next > end + (has_descriptor ? longest_descriptor : 0)) {
      out.gaps.push_back(before.substr(end, next - end));
    }
  }
  return true;
}

std::optional<zip_layout> layout_from(std::string_view bytes, std::uint64_t end_record) {
  zip_layout out;
  out.end = end_record + end_record_size + little_endian(bytes, end_record + 20, 2);
  if (out.end > bytes.size()) return std::nullopt;
  out.comment = bytes.substr(0, out.end).substr(end_record + end_record_size);
  constexpr std::uint64_t zip64_records = 56 + 20;
  const bool zip64 = signed_at(bytes, end_record - 20, "PK\6\7") &&
                     signed_at(bytes, end_record - zip64_records, "PK\6\6");
  const std::uint64_t at = zip64 ? end_record - zip64_records : end_record;
  const std::uint64_t size = little_endian(bytes, at + (zip64 ? 40 : 12), zip64 ? 8 : 4);
  const std::uint64_t offset = little_endian(bytes, at + (zip64 ? 48 : 16), zip64 ? 8 : 4);
  if (size > at || offset > at - size) return std::nullopt;
  // PyTorch counts from the archive's start, and Python's zipfile from the file's.
  out.origin = at - size - offset;
  if (!place_members(bytes.substr(out.origin, offset), bytes.substr(at - size, size), out)) {
    return std::nullopt;
  }
  return out;
}

}  // namespace

std::optional<zip_layout> last_archive_in(std::string_view bytes) {
  const std::size_t from = bytes.size() - std::min(bytes.size(), end_record_size + UINT16_MAX);
  const std::size_t found = bytes.substr(from).rfind("PK\5\6");
  return found == npos ? std::nullopt : layout_from(bytes, from + found);
}

}  // namespace sumscope::io
