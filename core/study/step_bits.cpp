#include "study/step_bits.hpp"

#include <cmath>

#include "base/number_text.hpp"
#include "model/adders.hpp"

namespace sumscope::study {
namespace {

class replay {
 public:
  explicit replay(dtype type) : floats_{{}, type} {}

  double add(const char* name, double a, double b, bool is_compensated = false) {
    return steps.emplace_back(rounding{name, a, b, floats_.add(a, b), is_compensated}).result;
  }

  std::vector<rounding> steps;

 private:
  rounding_adder floats_;
};

bool is_set(double value, int place) {
  const scaled parts = decode(bits_of(value), format_of(dtype::f64));
  const int position = place - parts.exponent;
  return position >= 0 && position < 64 && (parts.significand >> position & 1) != 0;
}

}  // namespace

std::vector<rounding> roundings_in(const trace_step& step, dtype accumulator) {
  const auto& [left, right, result] = step;
  if (right.node == traced::no_node) {
    if (!left.method || left.correction == 0)
      return {{"conversion", left.sum, {}, result.sum, false, left.correction}};
    replay closing(accumulator);
    const double closed = closing.add("sum + correction", left.sum, left.correction);
    return closed == result.sum ? closing.steps : std::vector<rounding>();
  }
  if (!result.method) return {{"sum", left.sum, right.sum, result.sum, false, right.correction}};
  if (!std::isfinite(result.sum)) return {{"sum", left.sum, right.sum, result.sum}};

  if (result.method == compensation::kahan) {
    replay kahan(accumulator);
    const double y = kahan.add("y = term + correction", right.sum, left.correction);
    const double t = kahan.add("t = sum + y", left.sum, y, true);
    const double correction =
        kahan.add("correction = y − d", y, -kahan.add("d = t − sum", t, -left.sum));
    if (t == result.sum && correction == result.correction) return kahan.steps;
  }
  replay two(accumulator);
  const double sum = two.add("sum", left.sum, right.sum, true);
  const double lost = (-two.steps[0].error()).round_to(accumulator);
  const double carried = right.correction == 0
                             ? left.correction
                             : two.add("both corrections", left.correction, right.correction);
  if (two.add("correction + what fell off", carried, lost) == result.correction) return two.steps;
  return {{"sum", left.sum, right.sum, sum}};
}

std::optional<bit_places> places_of(double value, dtype type) {
  if (!std::isfinite(value) || value == 0) return std::nullopt;
  const int highest = std::ilogb(value);
  int lowest = spacing_exponent(highest, type);
  for (int place = lowest - 1; place > highest - format_of(dtype::f64).precision; --place) {
    if (is_set(value, place)) lowest = place;
  }
  return bit_places{highest, lowest};
}

std::vector<bool> bits_at(const rational& value, bit_places places) {
  std::vector<bool> bits;
  rational rest = value.abs();
  for (int place = places.highest; place >= places.lowest; --place) {
    const rational weight = rational::of_integer(1, place);
    bits.push_back(rest >= weight);
    if (bits.back()) rest = rest - weight;
  }
  return bits;
}

rounding_loss loss_in(const rounding& done, dtype accumulator) {
  const rational exact = done.exact();
  rounding_loss loss;
  loss.last_place = exact.sign() == 0 ? format_of(accumulator).quantum_exponent()
                                      : spacing_exponent(exact.binary_exponent(), accumulator);
  const double right = done.right.value_or(0);
  loss.swallowed =
      done.left != 0 && right != 0 && (done.result == done.left || done.result == right);
  if (done.error().abs() == rational::of_integer(1, loss.last_place - 1))
    loss.tied_with = (exact - done.error()).round_to(accumulator);
  return loss;
}

std::string operand_text(double value, dtype accumulator) {
  const bool fits = same_number(round_to(value, accumulator), value);
  return shortest_text(value, fits ? accumulator : dtype::f64);
}

}  // namespace sumscope::study
