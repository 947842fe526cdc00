// The distance between two checkpoints, before it is judged.
#pragma once

#include "compare/contents.hpp"
#include "compare/diff.hpp"
#include "compare/moments.hpp"

namespace sumscope::compare {

struct measured_tensor {
  tensor_diff shown;
  moments sums;
  bool floating = false;
  bool fits_f32 = true;  ///< whether every f64 that differs is also an f32
  /// A hash of each element of a, less one of each of b. It is 0 if they hold the same values.
  std::uint64_t imbalance = 0;
  const io::element_type* type = nullptr;
  std::optional<double> printed_limit;  ///< the least of its pairs, if either was read from text
  bool far_number = false;              ///< whether a column has a pair beyond its own limit
  bool clock_or_count = false;          ///< whether a printed pair, or a lone f64, may be one
};

/// Reads two tensors side by side. Either may be null.
measured_tensor measure(const stored_tensor* a, const stored_tensor* b, io::source_cache& cache_a,
                        io::source_cache& cache_b, byte_meter& meter);

/// What the rows of two tables that were compared in order suggest.
struct row_order {
  enum class kind : std::uint8_t {
    same_rows,   ///< in another order
    same_keys,   ///< in another order, and other cells differ
    other_keys,  ///< which may or may not overlap
  };
  kind found;
  std::vector<std::string> keys;  ///< columns that seem to tell the rows apart, if any do
};

/// How the rows of two tables were paired. Each row is its key, safe to print.
struct row_pairing {
  std::vector<std::string> keys;
  std::uint64_t paired = 0;
  std::vector<std::string> only_in_a, only_in_b;
};

struct measured_pair {
  std::vector<measured_tensor> tensors;
  std::vector<value_diff> values;
  std::vector<std::string> unread;     ///< "'x' (data kept in other files)"; may or may not differ
  std::vector<std::string> as_bytes;   ///< in the same form: not understood, but equal
  std::vector<std::string> set_aside;  ///< phrases: "the logs 'a.log' and 'b.log'"
  std::vector<std::string> notes;
  std::vector<std::string> names;  ///< of all that could have been selected
  bool is_text = false;
  bool is_table = false;  ///< compared as rows and columns, and so not as weights
  bool is_log = false;    ///< compared line by line; the tensors are the first that differs
  /// The line of a log that is furthest apart, if that is beyond rounding size.
  std::optional<std::string> far_line;
  bool far_line_may_round = false;  ///< whether decimals differ there that are no clock or count
  bool far_line_has_words = false;  ///< whether it is a row that differs in more than its numbers
  bool anything_compared = false;
  bool bytes_differ = false;  ///< whether some of `values` are parts that were not understood
  bool cells_differ = false;  ///< whether some are a table's words, or places of missing values
  std::optional<row_order> order;
  std::optional<row_pairing> pairing;

  /// Takes over `more`, with `prefix` before each of its names.
  void absorb(measured_pair more, const std::string& prefix);
  gap total() const;
  bool tensors_differ() const;
};

/// Tensors by name, and elements by place.
measured_pair measure_in_place(contents a, contents b, const selection& wanted, progress& monitor);
/// The same, but it knows the rows and the words of two tables.
measured_pair measure(contents a, contents b, const selection& wanted, progress& monitor);
measured_pair measure(const checkpoint_source& a, const checkpoint_source& b,
                      const selection& wanted, progress& monitor);

/// As `measure`, but two files that cannot be read that way are compared as plain files, with a
/// note.
measured_pair measure_somehow(const checkpoint_source& a, const checkpoint_source& b,
                              const selection& wanted, progress& monitor);

/// For files that are no checkpoints or tables: the numbers in a log, or else the bytes.
measured_pair measure_plain_files(const std::string& a, const std::string& b, progress& monitor);
/// Text that need not be a table, since no option says how to read one.
bool is_log(const checkpoint_source& source, progress& monitor);
bool is_text_file(const std::string& path, progress& monitor);
bool same_bytes(const std::string& a, const std::string& b, progress& monitor);
/// Whether the two are one number, however it is spelled.
bool spell_one_number(std::string_view a, std::string_view b);
/// Where they first differ, if they do.
std::optional<value_diff> first_differing_bytes(const io::region& a, const io::region& b,
                                                progress& monitor);
/// The first line at which two texts differ in more than white space and how numbers are spelled.
std::optional<value_diff> first_differing_line(const io::region& a, const io::region& b,
                                               progress& monitor);

/// `text`, or its start if it is long.
std::string shortened(std::string_view text);

/// How far each run moved one tensor.
struct tensor_move {
  long double a = 0, b = 0;  ///< sums of squares
  double largest = 0;        ///< of one element
  bool known = false;        ///< whether the earlier step holds the tensor
};

/// What surrounds the first pair of two folders that differs.
struct history {
  std::string step;                    ///< quoted
  std::string previous;                ///< quoted; empty if `step` is the first
  std::optional<std::uint64_t> steps;  ///< of training between the two, if their names tell
  bool may_be_epochs = false;          ///< whether the names leave open what they count
  std::vector<tensor_move> moves;  ///< from `previous`, for each tensor; 0 where that is unknown
  std::vector<std::string> inert;  ///< vectors whose gap left the matrices alone at a later step
};

/// The verdict, its grounds and the tensors. `past` is for the first differing pair of folders.
diff_report judge(const measured_pair& pair, const history* past = nullptr);

/// `judge`, with labels. Throws `error` if `wanted` left nothing to compare.
diff_report judge_files(const measured_pair& pair, const checkpoint_source& a,
                        const checkpoint_source& b, const selection& wanted);

diff_report diff_folders(const checkpoint_source& a, const checkpoint_source& b,
                         const selection& wanted, progress& monitor);

}  // namespace sumscope::compare
