// The one way in for numbers: a file, standard input or a generator. Bad input throws `error`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "base/rational.hpp"
#include "io/keys.hpp"
#include "number/values.hpp"

namespace sumscope::io {

/// What to read. Each field is the command-line option of the same name.
struct request {
  std::string path;                 ///< a file, `-`, or a generator such as `gen:normal,n=1e6`
  std::vector<std::string> select;  ///< tensors or columns; none means all numeric ones
  std::string declared_type;        ///< --dtype, for text, raw, generated or untagged data
  std::optional<dtype> convert;     ///< round the values to this type after reading them
  std::string format;               ///< `npy`, `npz`, `safetensors`, `text` or `raw`; empty detects
  std::vector<std::string> missing;  ///< codes, such as -999, that stand for no value
  std::vector<std::string> by;       ///< columns, or else other inputs, that make each row's key

  // Text only. What is left unset is detected.
  std::string encoding;    ///< a name that iconv knows; empty means UTF-8
  std::uint64_t skip = 0;  ///< leading lines
  std::string delimiter;
  std::string decimal;
  std::string thousands;
  std::optional<bool> header;
  std::string totals;   ///< what to do with rows that are labelled as totals
  std::string comment;  ///< what starts a comment

  /// Whether a table of text is wanted as one matrix, as it is along an axis.
  bool as_matrix = false;
  /// Whether to fill `description::source_sum` for text, which slows reading.
  bool sum_as_typed = false;

  // What a study needs besides the values. `study::request_for` sets these.
  /// Whether a missing value keeps its place, as a gap (io/gaps.hpp), so that slices and pairs stay
  /// aligned. Otherwise it is dropped, and an array that had one is flat.
  bool keep_gaps = false;
  /// Whether the outputs go by the rows. Blank lines that end a lone column of text are then rows
  /// if it has a header, and an array that is no mapped file passes through a temporary one.
  bool by_rows = false;
  /// Whether only the sum of each whole array is wanted, which one more zero would not change.
  bool only_sums = false;
  /// Whether to fill `remainders::parts`, which are held in memory even when streaming.
  bool keep_remainders = false;
  /// Whether integers of up to 16 bits come as f32, which holds them but not their sums.
  bool narrow_integers = false;
};

/// What f64 leaves out of long integers and long doubles that nobody asked to round.
struct remainders {
  /// A number as stored is its value plus the same element of each of these.
  std::vector<std::vector<double>> parts;
  /// False if some long double has bits beyond the range of f64, which the parts then lack.
  bool complete = true;
  /// The sum of the infinities and NaNs among the stored long doubles.
  double non_finite = 0;

  /// Sets one element, after zeros for those that were passed over.
  void set(std::size_t part, std::uint64_t index, double value) {
    if (parts.size() <= part) parts.resize(part + 1);
    parts[part].resize(index);
    parts[part].push_back(value);
  }
};

/// One tensor or column.
struct description {
  std::string name;
  dtype type = dtype::f64;  ///< of the values handed out
  std::string source_type;  ///< as the input has it: `f32`, `i64`, `f8e4m3`, `text`, ...
  std::vector<std::uint64_t> shape;
  std::uint64_t count = 0;    ///< of the values handed out, gaps included
  std::uint64_t skipped = 0;  ///< missing values
  bool has_gaps = false;      ///< whether there are some, and they kept their places
  /// Whether the numbers are integers or booleans, and no float type was asked for.
  bool whole = false;
  /// Whether NumPy would load it as big-endian or unaligned elements.
  bool needs_copy = false;
  bool transposed = false;  ///< whether it is stored in Fortran order, or in any other but C's
  /// How many values widening or `convert` changed. Reading decimal fractions does not count.
  std::uint64_t rounded = 0;
  /// The true sum of the finite values as the input has them. Set where `rounded` is not zero, and
  /// for text under `sum_as_typed`; otherwise the values handed out are the input's own.
  std::optional<rational> source_sum;
  /// Set where `rounded` is not zero and `convert` was not given.
  std::shared_ptr<const remainders> remainder;
  /// Those of its rows. A study sets them, from `input::keys`.
  std::shared_ptr<const row_keys> keys;
};

/// Values in C order, with whatever keeps them alive: a mapped file or a buffer.
struct array {
  description info;
  values data;
  std::shared_ptr<const void> owner;
};

/// Receives the next values of the array numbered `index`. They are valid during the call only.
using chunk_sink = std::function<void(std::size_t index, values chunk)>;

/// An opened input. Standard input and pipes can be read once: call either `load_each` or `stream`.
class input {
 public:
  virtual ~input() = default;

  /// Hands over each selected array in turn, so that only one need be in memory.
  virtual void load_each(const std::function<void(array)>& use) = 0;

  /// Passes each selected array through `sink` in order, in bounded memory. Chunks of different
  /// arrays may interleave. The result is indexed as `sink` was, and is empty at an index that
  /// turned out not to be numeric, whose chunks are to be dropped.
  virtual std::vector<std::optional<description>> stream(const chunk_sink& sink) = 0;

  /// What the user should know about how the input was read, a sentence each, safe to print.
  /// Complete once the values have been read.
  virtual std::vector<std::string> notes() const = 0;

  /// The keys that `request::by` names, once `stream` has returned or `load_each` has begun to hand
  /// over arrays.
  virtual std::shared_ptr<const row_keys> keys() const { return nullptr; }
};

/// `monitor` must outlive the result.
std::unique_ptr<input> open(const request& wanted, progress& monitor = progress::none());

}  // namespace sumscope::io
