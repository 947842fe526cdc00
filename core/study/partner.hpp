#pragma once

#include "study/report.hpp"

namespace sumscope::study {

/// Finds the other factor of a dot product for each array of an input.
class partner {
 public:
  /// Throws `error` if `asked` has a second input and no dot product, or the reverse, or a `ddof`
  /// and no variance. `first` is how the first input is read, if it is read at all: the second
  /// takes its types, and its text options too if the two have one extension.
  partner(const question& asked, const io::request* first, progress& monitor);

  /// Values in the type and layout of `input`, valid until the next call; none unless this is a dot
  /// product. Names them in `input`. Throws `error` if nothing fits.
  values for_input(input_report& input);

  /// Adds what the user should know about the second input, and about the statistic of `into`'s.
  void add_notes(report& into) const;

 private:
  void load(const io::request& wanted);
  const io::array& choose(const io::description& first);

  progress& monitor_;
  std::optional<io::request> generator_;
  std::vector<io::array> arrays_;
  std::vector<std::string> notes_;
  std::shared_ptr<const void> repeated_;
};

}  // namespace sumscope::study
