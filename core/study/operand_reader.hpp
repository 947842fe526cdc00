#pragma once

#include "study/operands.hpp"

namespace sumscope::study {

/// Makes each array of an input ready for a question, and finds the other factor of a dot product.
class operand_reader {
 public:
  /// Throws `error` if `asked` has a second input and no dot product, or the reverse, or a `ddof`
  /// and no variance. `first` is how the first input is read, if it is read at all: the second
  /// takes its types and missing codes, and its text options too if the two have one extension.
  operand_reader(const question& asked, const io::request* first, progress& monitor);

  /// `input` is the report that was started on `data`, and is brought up to date. Gaps are closed
  /// unless there are several slices. Throws `error` if no other factor fits.
  operands prepare_with_gaps(io::array data, input_report& input);
  /// The same for a study that needs slices of one length. Throws `error` if gaps remain.
  operands prepare(io::array data, input_report& input);

  /// Adds what the user should know about `into`'s inputs, the second one and the statistic.
  void add_notes(data_report& into) const;

 private:
  void load(const io::request& wanted);
  const io::array& choose(const io::description& first);
  io::array factor_for(io::array& data, input_report& input);

  progress& monitor_;
  bool aligned_;  // whether the caller paired the two in memory
  std::optional<io::request> generator_;
  std::vector<io::array> arrays_;
  std::vector<std::string> notes_;
};

}  // namespace sumscope::study
