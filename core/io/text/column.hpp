#pragma once

#include "io/text/conversion.hpp"
#include "io/text/layout.hpp"
#include "io/text/spelling.hpp"
#include "io/text/typed_sum.hpp"

namespace sumscope::io::text {

/// What the columns of one input share.
struct destination {
  const options& chosen;
  const layout& plan;
  const chunk_sink& sink;
  journal& log;
  std::size_t chunk_values;
};

/// Turns the cells of one column into values and passes them on in chunks.
class column {
 public:
  /// A column that is `required` reports its first bad cell, and is never left out for it.
  column(const column_plan& plan, std::size_t index, bool required, const destination& to);

  /// The fast path. If an ordinary finite decimal starts at `at`, sets `bits` and returns its end;
  /// otherwise returns `at`.
  [[gnu::always_inline]] const char* read_plain(const char* at, const char* end,
                                                std::uint64_t& bits) const {
    if (!plain_) return at;
    // Signs are unpredictable, and fast_float would branch on them twice.
    const std::uint64_t negative = *at == '-' ? 1 : 0;
    std::uint64_t magnitude = 0;
    const char* stop =
        nearest_ ? read_short_decimal(at + negative, end, mark_, type_, magnitude) : nullptr;
    if (stop == nullptr) stop = read_decimal(at + negative, end, mark_, type_, magnitude);
    bits = magnitude | negative * sign_bit_;
    const bool ordinary =
        magnitude - 1 < infinity_ - 1 ||
        (magnitude == 0 && stop != at + negative && spells_zero(between(at, stop), 'e'));
    // A longer number may have more digits than the sum as typed keeps, which needs a note.
    return ordinary && stop - at < 1000 ? stop : at;
  }

  /// Adds what `read_plain` read from `text`.
  void add_plain(std::string_view text, std::uint64_t bits) {
    if (as_typed_) typed_.add_decimal(text);
    push(bits);
  }

  /// Adds any cell: a number, a missing value, or an error.
  void add(std::string_view text, place where);
  void add_missing(std::uint64_t cells) { skipped_ += cells; }

  /// Hands on the last chunk. Empty if the column turned out to hold no numbers.
  std::optional<description> finish();

  const column_plan& plan() const { return plan_; }
  std::uint64_t count() const { return flushed_ + used_; }
  std::uint64_t skipped() const { return skipped_; }

  /// The value of a cell, if it is a number, without adding it.
  std::optional<double> peek(std::string_view text) const;
  /// A rough sum of the values so far and the last of them, to recognise totals.
  double rough_sum() const;
  double last() const { return to_double(last_, type_); }

 private:
  void push(std::uint64_t bits) {
    if (used_ == capacity_) make_room();
    std::byte* slot = chunk_.data() + used_++ * width_;
    last_ = bits;
    if (width_ == 8) {
      std::memcpy(slot, &bits, 8);
    } else if (width_ == 4) {
      const auto narrow = static_cast<std::uint32_t>(bits);
      std::memcpy(slot, &narrow, 4);
    } else {
      const auto narrow = static_cast<std::uint16_t>(bits);
      std::memcpy(slot, &narrow, 2);
    }
  }

  void make_room();
  void flush();
  void add_number(const spelling& said, std::string_view text, place where);
  void add_finite(std::uint64_t bits, bool zero, std::string_view text, place where);
  void reject(std::string_view text, place where, std::string_view problem,
              std::string_view advice);

  bool plain_;
  bool nearest_ = rounds_to_nearest();
  bool as_typed_;
  bool required_;
  char mark_;
  dtype type_;
  std::size_t width_;
  std::uint64_t sign_bit_;
  std::uint64_t infinity_;

  std::vector<std::byte> chunk_;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::uint64_t last_ = 0;
  std::uint64_t flushed_ = 0;
  double flushed_sum_ = 0;
  std::uint64_t skipped_ = 0;
  typed_sum typed_;

  // Kept for a column whose role is unknown, until the end shows what it mostly holds.
  std::uint64_t bad_cells_ = 0;
  place first_bad_;
  std::string first_complaint_;

  const column_plan& plan_;
  std::size_t index_;
  const destination& to_;
};

}  // namespace sumscope::io::text
