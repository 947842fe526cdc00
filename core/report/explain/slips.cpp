#include <fmt/format.h>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "report/explain/explain.hpp"

namespace sumscope::report {
finding slip_finding(const slip& s, const value_reading& r, const input_report& input) {
  using enum slip::kind;
  const std::string_view type = name_of(s.type);
  const std::string value = s.value.text(9);
  switch (s.what) {
    case other_operation:
      return {"slip",
              fmt::format("It is close to the {}, {}: try {}{}.", s.op.title(), value,
                          option_text("op", s.op.name()),
                          s.op.is_centred()
                              ? fmt::format(" {}", option_text("ddof", fmt::to_string(s.op.ddof())))
                              : "")};
    case missing_value:
      return {"slip", fmt::format("Leaving out {}, which is {}, would give about this value.",
                                  s.index == input.info.count - 1 ? "the last value"
                                  : s.index == 0                  ? "the first value"
                                                 : fmt::format("the value at index {}", s.index),
                                  shortest_text(s.value.round_to(s.type), s.type))};
    case narrower_result:
      return {"slip", fmt::format("It is the true result rounded to {}: try {}.", type,
                                  option_text("round-to", type))};
    case narrower_data:
      return {"slip", fmt::format("It fits the data rounded to {}, which gives {}: try {}.", type,
                                  value, option_text("convert", type))};
    case tf32_data:
      return {"tf32", fmt::format("It fits the factors rounded to TF32, which give {}. {}", value,
                                  tf32_advice)};
    case narrow_accumulator:
      return {"accumulator", fmt::format("The orders tried in {} err by up to {}: try {}.", type,
                                         figure(s.value), option_text("accumulate", type))};
    case without_nans:
      return {
          "slip",
          fmt::format("Without its NaNs, which pandas and nansum leave out, the {} is {}: try {}.",
                      input.op.title(), value, option_text("missing", "nan"))};
    case flushed_subnormals:
      return {"slip", fmt::format("It fits the data with its subnormals flushed to zero, which "
                                  "gives {}. JAX does that, and the models of libraries do not.",
                                  value)};
    case one_pass: return {"one_pass", one_pass_advice};
    default:
      return {"one_pass",
              fmt::format("A one-pass variance gives exactly {}. {}", r.printed, one_pass_advice)};
  }
}

}  // namespace sumscope::report
