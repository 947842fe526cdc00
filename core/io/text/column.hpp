#pragma once

#include <utility>

#include "io/cell_sink.hpp"
#include "io/text/conversion.hpp"
#include "io/text/layout.hpp"
#include "io/text/spelling.hpp"
#include "io/text/typed_sum.hpp"
#include "io/whole_numbers.hpp"

namespace sumscope::io::text {

/// What the columns of one input share.
struct destination {
  const options& chosen;
  const layout& plan;
  const chunk_sink& sink;
  journal& log;
  std::size_t chunk_values;
};

/// One array on its way to the sink, in chunks. The columns of a matrix share one.
class output {
 public:
  output(std::size_t index, const destination& to)
      : width_(size_of(to.chosen.type)), whole_(to.chosen), index_(index), to_(to) {}

  /// `text` has a sign, and no thousands marks.
  template <bool Usual = false>
  [[gnu::always_inline]] void add(std::string_view text, std::uint64_t bits) {
    whole_.add(text, bits, flushed_ + used_);
    if (!Usual) return push(bits);
    if (used_ == capacity_) [[unlikely]]
      make_room();
    // Unlike a copy of bytes, this lets the compiler keep what it has in registers.
    reinterpret_cast<double*>(chunk_.data())[used_++] = from_bits<double>(bits);
  }
  void add_missing(std::uint64_t cells);

  /// Hands on the last chunk.
  description finish(std::string name);

  typed_sum as_typed;

 private:
  void push(std::uint64_t bits) {
    if (used_ == capacity_) [[unlikely]]
      make_room();
    // The CPU is little-endian, and the next value overwrites what lies beyond a narrow one.
    std::memcpy(chunk_.data() + used_++ * width_, &bits, sizeof bits);
  }

  void make_room();
  void flush();

  std::size_t width_;
  std::vector<std::byte> chunk_;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::uint64_t flushed_ = 0;
  std::uint64_t skipped_ = 0;
  whole_numbers whole_;
  std::size_t index_;
  const destination& to_;
};

/// The finite values of a column so far, roughly, by which totals are known.
struct tally {
  double sum = 0;
  std::uint64_t count = 0;
};

/// Turns the cells of one column into values.
class column {
 public:
  /// A column that is `required` reports its first bad cell, and is never left out for it.
  column(std::size_t position, bool required, output& out, const destination& to);

  /// Whether the fast path may be taken as `Usual`, which leaves out what other columns need.
  bool is_usual() const { return plain_ && nearest_ && !careful_ && type_ == dtype::f64; }

  /// The fast path. If an ordinary finite decimal starts at `at`, sets `bits` and returns its end;
  /// otherwise returns `at`.
  template <bool Usual = false>
  [[gnu::always_inline]] const char* read_plain(const char* at, const char* end,
                                                std::uint64_t& bits) const {
    if (!Usual && !plain_) return at;
    const dtype type = Usual ? dtype::f64 : type_;
    // Signs are unpredictable, and fast_float would branch on them twice.
    const std::uint64_t negative = *at == '-' ? 1 : 0;
    std::uint64_t magnitude = 0;
    const char* stop = Usual || nearest_
                           ? read_short_decimal(at + negative, end, mark_, type, magnitude)
                           : nullptr;
    if (stop == nullptr || type != dtype::f64) {
      if (stop == nullptr) stop = read_decimal(at + negative, end, mark_, type, magnitude);
      const bool ordinary =
          magnitude - 1 < infinity_ - 1 ||
          (magnitude == 0 && stop != at + negative && spells_zero(between(at, stop), 'e'));
      // A longer number may have more digits than the sum as typed keeps, which needs a note.
      if (!ordinary || stop - at >= 1000) return at;
    }
    bits = magnitude | (Usual ? negative << 63 : negative * sign_bit_);
    return stop;
  }

  /// Adds what `read_plain` read from `text`.
  template <bool Usual = false>
  [[gnu::always_inline]] void add_plain(std::string_view text, std::uint64_t bits) {
    if (Usual || !careful_ || take_care(text)) add_finite<Usual>(text, bits);
  }

  /// Adds any cell: a number, a missing value, or an error.
  void add(std::string_view text, place where);
  void add_missing(std::uint64_t cells);

  /// Whether it turned out to hold numbers. Fails if it holds text too.
  bool is_numeric() const;

  std::size_t position() const { return position_; }
  std::uint64_t skipped() const { return skipped_; }
  tally so_far() const { return so_far_; }
  /// The value of the latest cell, or NaN.
  double last() const { return last_; }
  /// The value of a cell without adding it, or NaN.
  double peek(std::string_view text) const;

 private:
  template <bool Usual = false>
  [[gnu::always_inline]] void add_finite(std::string_view text, std::uint64_t bits) {
    last_ = Usual || type_ == dtype::f64 ? from_bits<double>(bits)
            : type_ == dtype::f32        ? from_bits<float>(static_cast<std::uint32_t>(bits))
                                         : to_double(bits, type_);
    so_far_.sum += last_;
    ++so_far_.count;
    out_.add<Usual>(text, bits);
  }

  bool take_care(std::string_view text);
  void add_decimal(const spelling& said, std::string_view text, place where);
  void check_range(std::uint64_t bits, bool zero, std::string_view text, place where) const;
  void reject(std::string_view text, place where, std::string_view problem);

  const column_plan& plan_;
  bool plain_;
  bool nearest_ = rounds_to_nearest();
  bool careful_;  ///< whether even plain numbers need `take_care`
  bool required_;
  char mark_;
  dtype type_;
  std::uint64_t sign_bit_;
  std::uint64_t infinity_;
  output& out_;

  tally so_far_;
  double last_ = 0;
  std::uint64_t skipped_ = 0;
  bool has_numbers_ = false;
  // Kept for a column whose role is unknown, until the end shows whether it has numbers too.
  place first_bad_;
  std::string first_complaint_;

  std::size_t position_;
  const destination& to_;
};

// Each reader starts where `detect_layout` left the source.

/// A column whose cells are wanted as typed.
struct typed_column {
  std::size_t position;
  cell_sink* to;
};

/// Each row's cells go to `columns` in the order of that list. Returns how many blank lines end a
/// lone column whose gaps are kept.
std::uint64_t read_table(source& in, std::span<column> columns, std::span<const typed_column> typed,
                         const destination& to);

/// Returns the shape of a list that is nested and rectangular.
std::vector<std::uint64_t> read_vector(source& in, column& out, const destination& to);

}  // namespace sumscope::io::text
