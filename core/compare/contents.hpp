// A checkpoint opened for reading its stored bits.
#pragma once

#include "compare/table_text.hpp"
#include "io/binary/piece_reader.hpp"

namespace sumscope::compare {

struct stored_tensor {
  std::string name;
  tensor_form form;
  /// Its elements or, for a compound type, their parts along one more dimension.
  io::entry plain;
  std::uint64_t parts = 1;
  bool compound = false;
  bool numeric = true;
  bool printed = false;  ///< read from text
  bool whole = false;    ///< written there as integers

  std::uint64_t bytes() const { return plain.type->bytes_of(form.count * parts); }
};

struct contents {
  std::string label;
  std::vector<stored_tensor> tensors;  ///< in natural order of their distinct names
  std::vector<io::plain_value> values;
  std::vector<io::entry> unread;  ///< what was not understood, in the same order
  std::shared_ptr<std::vector<std::string>> notes = std::make_shared<std::vector<std::string>>();
  bool is_text = false;
  std::optional<table_text> text = {};
  /// The columns of `text` that `tensors` do not hold in full: those with words or empty cells.
  std::vector<std::string> wordy = {};
  std::vector<std::string> rounded = {};  ///< those with integers that f64 cannot hold

  std::vector<std::string> names() const;
  /// Drops what `wanted` leaves out. A pattern need not match anything.
  void keep(const selection& wanted);
};

/// `monitor` must outlive the result.
contents open_contents(const checkpoint_source& source, progress& monitor);
contents contents_of(io::catalogue found);

bool is_wanted(const selection& wanted, const std::string& name);

/// Throws `error`, with the nearest of `names`, for a --select that matches none of them.
void require_matches(const selection& wanted, const std::vector<std::string>& names,
                     std::string_view label);

/// Runs of digits compare as numbers, so `step9` comes before `step10`.
bool naturally_before(std::string_view a, std::string_view b);

/// A tensor's parts in C order as the digest takes them: little-endian, with no padding bits set.
class tensor_reader {
 public:
  /// `t` must outlive this. Every piece but the last has `length` parts.
  tensor_reader(const stored_tensor& t, io::source_cache& cache, std::uint64_t length);

  io::piece_reader::piece next();

  /// A length of whole elements that suits both.
  static std::uint64_t length_for(const stored_tensor& a, const stored_tensor& b);

 private:
  const stored_tensor& tensor_;
  io::piece_reader pieces_;
  std::string cleaned_;
};

/// Reports the share of some bytes that has been read.
struct byte_meter {
  progress& monitor;
  std::string_view activity;
  double total = 0;
  double done = 0;

  void advance(std::uint64_t bytes) {
    done += static_cast<double>(bytes);
    monitor.report(activity, done < total ? done / total : 1);
  }
};

}  // namespace sumscope::compare
