#include "views/step_words.hpp"

#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "io/typed_codes.hpp"
#include "strings.hpp"
#include "views/one_number.hpp"

namespace sumscope::gui {

QString roundingSentences(const study::rounding& done, dtype accumulator) {
  if (!std::isfinite(done.left) || !std::isfinite(done.right.value_or(0))) {
    return done.left == -done.right.value_or(0) ? "Opposite infinities give nan."
                                                : "An operand was not finite already.";
  }
  if (!std::isfinite(done.result))
    return "This is where the sum became " + exactText(done.result) + '.';
  if (done.error().sign() == 0) return "No bit fell off: this is exact.";
  const study::rounding_loss loss = study::loss_in(done, accumulator);
  const auto textOf = [&](double value) { return qs(study::operand_text(value, accumulator)); };
  QString text = loss.swallowed ? "The smaller operand fell off whole. " : "";
  if (loss.tied_with) {
    text += QString(
                "The exact value is halfway between %1 and %2, and a tie goes to the one whose "
                "last bit is 0. ")
                .arg(textOf(done.result), textOf(*loss.tied_with));
  }
  return text + QString("The error is %1 (%2)%3.")
                    .arg(exactText(done.error().round_to(dtype::f64)),
                         qs(ulps_text((done.error() / rational::of_integer(1, loss.last_place))
                                          .round_to(dtype::f64))),
                         done.is_compensated ? ", which the correction is to make up for" : "");
}

QString compensationSentence(const trace_step& step, double error, dtype accumulator) {
  const auto& [left, right, result] = step;
  if (!left.method && !result.method) return {};
  if (left.correction == 0 && right.correction == 0 && result.correction == 0) return {};
  return QString("The whole step leaves the correction %1, and %2.")
      .arg(qs(shortest_text(result.correction, accumulator)),
           error == 0 ? "loses nothing" : "has the error " + exactText(error));
}

QString termsSentence(const operation& op, const strategy& how) {
  const QString name = qs(how.text());
  if (how.info().products != nullptr) return "The terms of " + name + " are the true products.";
  if (!op.is_statistic()) return "The steps leave out the division by the count.";
  return QString("The terms of %1 are the %2, each rounded. Its steps leave out those roundings%3.")
      .arg(name,
           op.takes_two()    ? "products"
           : op.is_centred() ? "squared distances from its mean"
                             : "squares",
           op.rounds_again() ? ", and what follows the sum" : "");
}

QString storageSentence(const QString& name, double value, dtype storage) {
  if (!std::isfinite(value) || value == 0) return {};
  const rational stored = rational::of(value);
  // Few people type more, and longer digits would say nothing about how it was written.
  constexpr int maxTyped = 9;
  if (qs(stored.decimal(maxTyped)) == exactDecimal(stored)) return {};
  for (int digits = 1; digits <= maxTyped; ++digits) {
    const QString typed = qs(stored.decimal(digits));
    if (round_to(typed.toDouble(), storage) != value) continue;
    if (io::typed_number::parse(typed.toStdString()) ==
        io::typed_number::parse(exactDecimal(stored).toStdString()))
      break;
    return QString("%1, the nearest %2 to %3, is %4.")
        .arg(name, qs(name_of(storage)), typed, digitsOf(stored));
  }
  return {};
}

}  // namespace sumscope::gui
