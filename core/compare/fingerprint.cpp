#include "compare/fingerprint.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "compare/contents.hpp"
#include "io/converter.hpp"
#include "operation/truth.hpp"
#include "sum/exact.hpp"

namespace sumscope::compare {
namespace {

using io::stored_type;

class hasher {
 public:
  hasher() {
    if (!state_) throw std::bad_alloc();
    XXH64_reset(state_.get(), 0);
  }

  void add_bytes(const void* bytes, std::size_t size) { XXH64_update(state_.get(), bytes, size); }
  void add_number(std::uint64_t number) { add_bytes(&number, sizeof number); }
  void add_text(std::string_view text) {
    add_number(text.size());
    add_bytes(text.data(), text.size());
  }
  std::uint64_t digest() const { return XXH64_digest(state_.get()); }

 private:
  std::unique_ptr<XXH64_state_t, decltype(&XXH64_freeState)> state_{XXH64_createState(),
                                                                    XXH64_freeState};
};

/// The true sum of elements of any one type.
class true_total {
 public:
  explicit true_total(const io::element_type& type) : type_(type), widener_(type, type.widened) {}

  void add(const char* bytes, std::uint64_t count) {
    switch (type_.id) {
      case stored_type::boolean:
        whole_ += static_cast<std::int64_t>(count) - std::count(bytes, bytes + count, 0);
        return;
      case stored_type::i8: return add_integers<std::int8_t>(bytes, count);
      case stored_type::u8: return add_integers<std::uint8_t>(bytes, count);
      case stored_type::i16: return add_integers<std::int16_t>(bytes, count);
      case stored_type::u16: return add_integers<std::uint16_t>(bytes, count);
      case stored_type::i32: return add_integers<std::int32_t>(bytes, count);
      case stored_type::u32: return add_integers<std::uint32_t>(bytes, count);
      case stored_type::i64: return add_integers<std::int64_t>(bytes, count);
      case stored_type::u64: return add_integers<std::uint64_t>(bytes, count);
      case stored_type::f8e4m3: return add_as_f16<7, 0x7f>(bytes, count);
      case stored_type::f8e5m2: return add_as_f16<8, 0x7c>(bytes, count);
      default:
        return type_.bits <= 8 ? count_codes(bytes, type_.bytes_of(count))
                               : add_floats(bytes, count);
    }
  }

  std::string text() {
    constexpr int all_digits = 40;
    if (type_.is_integer()) return rational::of_integer(whole_).decimal(all_digits);
    if (type_.bits <= 8) return total_of_codes().text(17);
    exact_number total = true_result(floats_);
    io::description info;
    std::vector<std::string> unused;
    widener_.finish(info, unused);
    if (info.source_sum && total.finite) total.finite = info.source_sum;
    return total.text(type_.bits < 64 ? 17 : 34);
  }

 private:
  template <class T>
  void add_integers(const char* bytes, std::uint64_t count) {
    std::conditional_t<sizeof(T) == 8, int128, std::int64_t> sum = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      T term;
      std::memcpy(&term, bytes + i * sizeof term, sizeof term);
      sum += term;
    }
    whole_ += sum;
  }

  void add_floats(const char* bytes, std::uint64_t count) {
    const dtype type = type_.widened;
    if (type_.is(type) && reinterpret_cast<std::uintptr_t>(bytes) % size_of(type) == 0) {
      return exact_add(floats_, {bytes, type, count});
    }
    if (copy_.view().count < count) copy_ = array_buffer(type, count);
    widener_.run(bytes, count, copy_.data());
    exact_add(floats_, copy_.view().part(0, count));
  }

  /// Moving a code's magnitude up by `Shift` bits makes it an f16, subnormals included, of the same
  /// value but for a factor that `total_of_codes` puts back. Codes from `Special` up are not
  /// finite.
  template <unsigned Shift, std::uint8_t Special>
  void add_as_f16(const char* bytes, std::uint64_t count) {
    if (copy_.view().count < count) copy_ = array_buffer(dtype::f16, count);
    auto* __restrict const out = static_cast<std::uint16_t*>(copy_.data());
    std::uint8_t largest = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      const auto code = static_cast<std::uint8_t>(bytes[i]);
      largest = std::max<std::uint8_t>(largest, code & 0x7f);
      // The sign's copies fill the bits that the shift leaves above the magnitude.
      out[i] = static_cast<std::uint16_t>(static_cast<std::int8_t>(code) * (1 << Shift) &
                                          (0x8000 | 0x7f << Shift));
    }
    if (largest >= Special) return count_codes(bytes, count);
    exact_add(floats_, copy_.view().part(0, count));
  }

  /// Counting each code is far quicker than converting it. Neighbours go to different tables, so
  /// that a run of one code does not wait on its own count.
  void count_codes(const char* bytes, std::uint64_t size) {
    codes_.resize(8);
    const auto* code = reinterpret_cast<const unsigned char*>(bytes);
    std::uint64_t i = 0;
    auto* const tables = codes_.data();
    for (; i + 8 <= size; i += 8) {
#pragma GCC unroll 8
      for (unsigned k = 0; k < 8; ++k) ++tables[k][code[i + k]];
    }
    for (; i < size; ++i) ++codes_[0][code[i]];
  }

  exact_number total_of_codes() {
    // The exponent's bias is 7 in e4m3, and 15 in f16.
    rational sum = *true_result(floats_).finite *
                   rational::of_integer(type_.id == stored_type::f8e4m3 ? 256 : 1);
    double special = 0;
    for (unsigned code = 0; code < 256; ++code) {
      std::uint64_t count = 0;
      for (const auto& table : codes_) count += table[code];
      if (count == 0) continue;
      const auto byte = static_cast<unsigned char>(code);
      std::array<float, 2> held{};
      widener_.run(&byte, type_.count_in(1), held.data());
      const exact_number term = exact_number::of(double{held[0]} + held[1]);
      if (term.finite) sum = sum + *term.finite * rational::of_integer(count);
      special += term.special;
    }
    return special == 0 ? exact_number{sum} : exact_number::of(special);
  }

  const io::element_type& type_;
  io::converter widener_;
  array_buffer copy_;
  long_accumulator floats_;
  int128 whole_ = 0;
  // Padded, or the same code in two tables would be 4 KiB apart and look like one address.
  std::vector<std::array<std::uint64_t, 256 + 8>> codes_;
};

std::string hex(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

std::uint64_t digest_of(const stored_tensor& t, io::source_cache& cache, byte_meter& meter,
                        std::optional<std::string>& sum) {
  const io::element_type& type = *t.plain.type;
  hasher hash;
  hash.add_text(t.form.type);
  hash.add_number(t.form.shape.size());
  for (const std::uint64_t length : t.form.shape) hash.add_number(length);
  true_total total(type);
  tensor_reader reader(t, cache, tensor_reader::length_for(t, t));
  for (auto piece = reader.next(); piece.count != 0; piece = reader.next()) {
    // The sum goes first, since it prefetches and the hash does not.
    if (!t.compound) total.add(piece.bytes, piece.count);
    hash.add_bytes(piece.bytes, type.bytes_of(piece.count));
    meter.advance(type.bytes_of(piece.count));
  }
  if (!t.compound) sum = total.text();
  return hash.digest();
}

/// A digest of the rest would be the same for files that differ.
void refuse_uncovered(const contents& all) {
  std::vector<std::pair<std::string_view, std::string_view>> left;
  left.reserve(all.unread.size());
  for (const io::entry& e : all.unread) left.emplace_back(e.name, e.contents);
  for (const io::plain_value& v : all.values) {
    if (v.may_hold_arrays) left.emplace_back(v.name, "bytes that may hold arrays");
  }
  for (const std::string& name : all.rounded)
    left.emplace_back(name, "integers beyond 2^53 in text");
  if (left.empty()) return;
  throw error(fmt::format("{}: the digest cannot cover {} ({}){}; for a digest of the rest, use {}",
                          all.label, quote(left[0].first), left[0].second,
                          left.size() == 1 ? "" : fmt::format(" and {} more", left.size() - 1),
                          option_text("ignore")));
}

void note_omissions(const contents& all, std::vector<std::string>& notes) {
  if (!all.wordy.empty()) {
    notes.push_back(
        fmt::format("{}: the digest covers numbers only; diff compares {} too", all.label,
                    all.is_text ? "words and the places of empty cells" : "strings and times"));
  }
  if (!all.values.empty()) {
    notes.push_back(fmt::format(
        "{}: the digest covers tensors only, not {} such as {}; diff compares those too", all.label,
        counted(all.values.size(), "other value"), quote(all.values[0].name)));
  }
}

}  // namespace

fingerprint_report fingerprint(const checkpoint_source& source, const selection& wanted,
                               progress& monitor) {
  contents all = open_contents(source, monitor);
  require_matches(wanted, all.names(), all.label);
  const bool had_tensors = !all.tensors.empty();
  all.keep(wanted);
  all.add_nulls_as_tensors();
  std::erase_if(all.unread, [&](const io::entry& e) {
    if (e.only_words) all.wordy.push_back(e.name);
    return e.only_words;
  });
  if (all.tensors.empty() && std::ranges::none_of(all.values, &io::plain_value::may_hold_arrays)) {
    throw error(fmt::format("{}: {}{}", all.label,
                            had_tensors ? "no tensor is selected" : "it holds no tensors",
                            all.unread.empty() ? "" : ", only " + all.unread[0].contents));
  }

  refuse_uncovered(all);

  fingerprint_report done;
  done.label = all.label;
  for (const stored_tensor& t : all.tensors) done.bytes += t.bytes();
  byte_meter meter{monitor, "reading", static_cast<double>(done.bytes)};
  io::source_cache cache(all.label, monitor);
  std::vector<std::pair<std::string_view, std::uint64_t>> digests;
  for (const stored_tensor& t : all.tensors) {
    std::optional<std::string> sum;
    digests.emplace_back(t.name, digest_of(t, cache, meter, sum));
    done.tensors.push_back({t.name, t.form, hex(digests.back().second), sum});
  }

  std::ranges::sort(digests);
  hasher whole;
  whole.add_text(fmt::format("sumscope fingerprint {}", fingerprint_version));
  whole.add_number(digests.size());
  for (const auto& [name, digest] : digests) {
    whole.add_text(name);
    whole.add_number(digest);
  }
  done.digest = hex(whole.digest());
  done.notes = *all.notes;
  note_omissions(all, done.notes);
  return done;
}

}  // namespace sumscope::compare
