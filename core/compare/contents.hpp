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
  bool printed = false;    ///< read from text
  bool whole = false;      ///< written there as integers
  bool is_column = false;  ///< of a table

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
  /// Set, in the file's order, where each tensor has a place for every row of a table. The entries
  /// of `unread` that have `cells` are its columns as text.
  std::vector<std::string> columns = {};
  std::vector<std::string> unnamed_index = {};  ///< those that pandas or R wrote for the rows

  std::vector<std::string> names() const;
  /// Drops what `wanted` leaves out. A pattern need not match anything.
  void keep(const selection& wanted);
  /// Makes a tensor of booleans, `NAME (nulls)`, for each tensor that has nulls.
  void add_nulls_as_tensors();
};

/// `monitor` must outlive the result. With `keys`, text is read as by `rows_of`.
contents open_contents(const checkpoint_source& source, progress& monitor,
                       const std::vector<std::string>& keys = {});
/// A table of text with its `columns` set, and each of them as text too. Those of `keys` are only
/// that.
contents rows_of(const table_text& table, const std::vector<std::string>& keys, progress& monitor);
contents contents_of(io::catalogue found);

io::entry entry_of_column(const io::description& column, const io::region& values);
/// Says of the tensors of `all` that they were read from text, as `columns`.
void mark_as_printed(contents& all, const std::vector<std::optional<io::description>>& columns);

bool is_wanted(const selection& wanted, const std::string& name);

/// Throws `error`, with the nearest of `names`, for a --select that matches none of them.
void require_matches(const selection& wanted, const std::vector<std::string>& names,
                     std::string_view label);

/// Runs of digits compare as numbers, so `step9` comes before `step10`.
bool naturally_before(std::string_view a, std::string_view b);

/// Calls `use` with each item of two lists in natural order, and its namesake or null.
template <class Named, class F>
void each_pair(const std::vector<Named>& a, const std::vector<Named>& b, F use) {
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
    const bool take_x = y == b.end() || (x != a.end() && !naturally_before(y->name, x->name));
    const bool take_y = x == a.end() || (y != b.end() && !naturally_before(x->name, y->name));
    const Named* from_a = take_x ? &*x++ : nullptr;
    use(from_a, take_y ? &*y++ : nullptr);
  }
}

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
