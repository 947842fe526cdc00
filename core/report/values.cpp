#include "report/values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/text/layout.hpp"
#include "study/axis.hpp"

namespace sumscope::report {

void write_values(const data_report& done, const byte_sink& out) {
  std::size_t name_width = 0;
  std::size_t strategy_width = 0;
  for (const input_report& input : done.inputs) {
    name_width = std::max(name_width, display_width(printable(input.info.name)));
    for (const result& r : input.results) {
      strategy_width = std::max(strategy_width, r.what.how.text().size());
    }
  }
  std::string text;
  for (const input_report& input : done.inputs) {
    std::size_t key_width = 0;
    for (std::uint64_t key = 0; input.op.has_keys() && key < input.info.keys->count(); ++key) {
      key_width = std::max(
          key_width, std::min<std::size_t>(display_width(key_text(*input.info.keys, key)), 40));
    }
    for (const result& r : input.results) {
      std::string label;
      if (done.inputs.size() > 1) label += padded(printable(input.info.name), name_width + 2);
      if (input.results.size() > 1) label += padded(r.what.how.text(), strategy_width + 2);
      const bool places = input.op.has_keys() || (input.has_arrays() && !label.empty());
      value_reader outputs(r);
      for (std::uint64_t i = 0, count = output_count(input); i < count; ++i) {
        text += label;
        if (input.op.has_keys() && !input.axis) {
          text += padded(key_text(*input.info.keys, i), key_width) + "  ";
        } else if (places) {
          text += slice_text(i, input) + "  ";
        }
        text += r.text(i, outputs.next());
        text += '\n';
        if (text.size() < 65536) continue;
        out(text);
        text.clear();
      }
    }
  }
  out(text);
}

}  // namespace sumscope::report
