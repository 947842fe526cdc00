#include "io/intake.hpp"

#include <algorithm>
#include <numeric>

#include "io/gaps.hpp"
#include "io/with_word.hpp"

namespace sumscope::io {
namespace {

/// Elements that are searched and converted together, in the cache.
constexpr std::size_t searched_at_once = 1 << 12;

/// Copies the elements that are present, either closing up or with zeros for the others. `out` may
/// be `in`.
void copy_present(const std::byte* in, unsigned bits, std::span<const std::uint8_t> absent,
                  bool close_up, std::byte* out) {
  with_word(bits / 8, [&]<class Bits>(Bits element) {
    for (const std::uint8_t is_absent : absent) {
      std::memcpy(&element, in, sizeof element);
      element &= static_cast<Bits>(Bits{is_absent} - 1);
      std::memcpy(out, &element, sizeof element);
      in += sizeof element;
      out += sizeof element * (close_up ? 1U - is_absent : 1U);
    }
  });
}

void mark_gaps(std::byte* out, dtype type, std::span<const std::uint8_t> absent) {
  with_type(type, [&]<class T>(T) {
    using bits = bits_type<T>;
    constexpr auto gap = static_cast<bits>(gap_bits(dtype_of<T>));
    constexpr auto nan = static_cast<bits>(format_of(dtype_of<T>).nan());
    for (std::size_t i = 0; i < absent.size(); ++i) {
      bits value;
      std::memcpy(&value, out + i * sizeof value, sizeof value);
      value = absent[i] != 0 ? gap : value == gap ? nan : value;
      std::memcpy(out + i * sizeof value, &value, sizeof value);
    }
  });
}

/// Two 4-bit floats share a byte, so they are searched once they have been widened, which is exact.
const element_type& searched_as(const element_type& from) {
  return element_type_of(from.bits < 8 ? stored_type::f32 : from.id);
}

}  // namespace

intake::intake(const element_type& from, dtype to, const std::vector<std::string>& missing,
               bool keep_gaps, std::string label)
    : from_(from),
      to_(to),
      converter_(from, to, std::move(label)),
      codes_(missing, searched_as(from)),
      keep_gaps_(keep_gaps) {
  if (!codes_.empty()) absent_.resize(searched_at_once);
}

intake intake::of_stored(const element_type& from, const request& wanted,
                         std::vector<std::string> missing, std::string label) {
  const bool whole = from.is_integer() && !wanted.convert;
  const dtype to = from.may_round                     ? wanted.convert.value_or(dtype::f64)
                   : whole && !wanted.narrow_integers ? dtype::f64
                                                      : from.widened;
  missing.insert(missing.end(), wanted.missing.begin(), wanted.missing.end());
  intake taker(from, to, missing, wanted.keep_gaps, std::move(label));
  taker.whole_ = whole;
  if (from.may_round && !wanted.convert) taker.converter_.keep_remainders(wanted.keep_remainders);
  return taker;
}

bool intake::passes_whole(values all) {
  for (std::uint64_t first = 0; !codes_.empty() && first < all.count; first += searched_at_once) {
    const values block =
        all.part(first, std::min<std::uint64_t>(searched_at_once, all.count - first));
    if (codes_.find(block.data, block.count, absent_.data()) != 0) return false;
  }
  written_ += all.count;
  return true;
}

std::size_t intake::write_block(const std::byte* in, std::size_t count, std::byte* out,
                                const char* nulls) {
  absent_.resize(searched_at_once);
  present_.resize(searched_as(from_).bytes_of(searched_at_once));
  const bool widened = from_.bits < 8;
  if (widened) {
    converter_.run(in, count, present_.data());
    in = present_.data();
  }
  std::size_t found = codes_.find(in, count, absent_.data());
  const std::span<std::uint8_t> absent(absent_.data(), count);
  if (nulls != nullptr) {
    for (std::size_t i = 0; i < count; ++i) absent[i] |= nulls[i] != 0 ? 1 : 0;
    found = std::accumulate(absent.begin(), absent.end(), std::size_t{0});
  }
  skipped_ += found;
  if (found != 0) {
    copy_present(in, searched_as(from_).bits, absent, !keep_gaps_, present_.data());
    in = present_.data();
  }
  const std::size_t kept = keep_gaps_ ? count : count - found;
  if (widened) {
    std::memcpy(out, in, kept * size_of(to_));
  } else {
    converter_.run(in, kept, out);
  }
  if (keep_gaps_) mark_gaps(out, to_, absent);
  return kept;
}

std::size_t intake::write(const void* in, std::size_t count, void* out, const char* nulls) {
  const bool searches = !codes_.empty() || nulls != nullptr;
  std::size_t kept = 0;
  if (!searches) {
    converter_.run(in, count, out);
    kept = count;
  }
  for (std::size_t first = 0; searches && first < count; first += searched_at_once) {
    kept += write_block(static_cast<const std::byte*>(in) + from_.bytes_of(first),
                        std::min(searched_at_once, count - first),
                        static_cast<std::byte*>(out) + kept * size_of(to_),
                        nulls == nullptr ? nullptr : nulls + first);
  }
  written_ += kept;
  return kept;
}

void intake::pass(const void* in, std::size_t count, const std::function<void(values)>& sink,
                  const char* nulls) {
  const values as_stored{in, to_, count};
  // A NaN that looks like a gap must be changed even before the first gap is met.
  const bool usable = from_.is(to_) && reinterpret_cast<std::uintptr_t>(in) % size_of(to_) == 0 &&
                      (codes_.empty() || !keep_gaps_) && nulls == nullptr;
  if (usable && passes_whole(as_stored)) return sink(as_stored);
  constexpr std::size_t most = 1 << 16;
  if (buffer_.view().count < std::min(most, count)) {
    buffer_ = array_buffer(to_, std::min(most, count));
  }
  for (std::size_t first = 0; first < count; first += most) {
    const std::size_t kept = write(static_cast<const std::byte*>(in) + from_.bytes_of(first),
                                   std::min(most, count - first), buffer_.data(),
                                   nulls == nullptr ? nullptr : nulls + first);
    if (kept != 0) sink(buffer_.view().part(0, kept));
  }
}

void intake::finish(description& info, std::vector<std::string>& notes) {
  info.count = written_;
  info.whole = whole_;
  info.skipped += skipped_;
  if (skipped_ != 0 && keep_gaps_) info.has_gaps = true;
  if (skipped_ != 0 && !keep_gaps_) info.shape = {written_};
  converter_.finish(info, notes);
}

array take_array(const void* data, const element_type& type, std::vector<std::uint64_t> shape,
                 const request& wanted) {
  const std::uint64_t count =
      std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
  array taken;
  taken.info.source_type = type.name;
  taken.info.shape = std::move(shape);
  intake taker = intake::of_stored(type, wanted);
  taker.expect(count);
  const auto buffer = std::make_shared<array_buffer>(taker.type(), count);
  taken.data = buffer->view().part(0, taker.write(data, count, buffer->data()));
  taken.owner = buffer;
  std::vector<std::string> unused;
  taker.finish(taken.info, unused);
  return taken;
}

}  // namespace sumscope::io
