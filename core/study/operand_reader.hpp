#pragma once

#include "study/operands.hpp"

namespace sumscope::study {

/// `second`, with the types and missing codes of `first`, and its text options too if the two have
/// one extension.
io::request read_like(io::request second, const io::request& first);

/// Makes each array of an input ready for a question, and finds the other factor of a dot product.
class operand_reader {
 public:
  /// Throws `error` if `asked` has a second input and no dot product, or the reverse, or a `ddof`
  /// and no variance. `first` is how the first input is read, if it is read at all, for
  /// `read_like`.
  operand_reader(const question& asked, const io::request* first, progress& monitor);

  /// `input` is the report that was started on `data`, and is brought up to date. Gaps are closed
  /// unless there are several slices, and a matrix product's entries are not laid out. Throws
  /// `error` if no other factor fits.
  operands prepare_with_gaps(io::array data, input_report& input);
  /// The same for a study that needs slices of one length. Throws `error` if gaps remain.
  operands prepare(io::array data, input_report& input);

  /// Adds what the user should know about `into`'s inputs, the second one and the statistic.
  void add_notes(data_report& into) const;

 private:
  /// An input beside the first.
  struct other_input {
    const char* key;  ///< of its option
    std::optional<io::request> generator = {};
    std::vector<io::array> arrays = {};
    std::vector<std::string> notes = {};
  };

  void open(other_input& into, const io::request& wanted, const io::request* first);
  void load(other_input& into, const io::request& wanted);
  /// A generator with no size makes `count` values.
  const io::array& choose(other_input& from, const io::description& first, std::uint64_t count);
  io::array factor_for(io::array& data, input_report& input);
  operands product_for(io::array data, input_report& input);

  question asked_;
  progress& monitor_;
  other_input with_{"with"};
  other_input bias_{"bias"};
};

}  // namespace sumscope::study
