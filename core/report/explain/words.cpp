#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/explain/explain.hpp"
#include "strategy/library.hpp"
#include "study/explain/printed_number.hpp"

namespace sumscope::report {
namespace {

std::string chance_text(double share) {
  if (share > 0.99) return "over 99%";
  return share < 0.001 ? "under 0.1%" : fmt::format("about {}%", figure(100 * share));
}

std::string of_text(const hit_count& t) { return fmt::format("{} of {}", t.hits, t.trials); }

std::string capitalised(std::string text) {
  if (text.starts_with("the ") || text.starts_with('a')) text[0] = static_cast<char>(text[0] - 32);
  return text;
}

// Otherwise it is a variance or a dot product that a user would have to write with its sum.
bool is_own_function(const order_match& m) {
  const plan& p = m.plans.front();
  const library_info* library = p.how.info().library;
  return library != nullptr ? models_operation(*library, p.op) : !p.op.is_statistic();
}

class explanation_writer {
 public:
  explanation_writer(const explanation& into, const explain_report& done)
      : e_(into),
        done_(done),
        joint_(into.readings.size() > 1),
        spread_(done.data.inputs.front().op.is_centred()) {
    own_functions_ = std::ranges::any_of(
        e_.matches, [](const order_match& m) { return !m.library.empty() && is_own_function(m); });
    std::set<std::string> named;
    for (const order_match& m : e_.matches) {
      if (is_own_function(m) != own_functions_) continue;
      // A sum is the likelier source, so other functions are named only where no sum matches.
      if (m.other_operation && !e_.matches.front().other_operation) continue;
      // A library is named once, with the first card on which it matches.
      if (!m.library.empty() && named.insert(m.family).second) {
        libraries_.push_back(m.library);
      }
    }
  }

  explanation_words write() {
    const std::string headline = e_.cause         ? cause_headline()
                                 : e_.explained() ? match_headline() + shared_accumulator()
                                                  : miss_headline();
    const input_report& first = done_.data.inputs.front();
    if (first.is_whole() && first.info.source_type != "text") {
      say("integers",
          "The data are integers. A library adds those as integers, which gives the true result "
          "unless it overflows: the orders tried here add a copy in f64.");
    }
    if (spread_ && size_of(first.info.type) == 2) {
      say("coverage",
          "No library's own variance is confirmed for 16-bit data. NumPy's keeps the squares and "
          "their sum in f16, where they can overflow.");
    }
    tell_cause();
    tell_rounding();
    if (!e_.matches.empty()) {
      chance();
      doubt();
      const library_info* library = e_.matches.front().plans.front().how.info().library;
      if (library != nullptr && library->launch != nullptr)
        say("coverage", "The models of PyTorch on a GPU have not been compared with a real card.");
      digits();
    }
    for (const value_reading& r : most_telling()) {
      if (r.alone > explain_verdict::order) size(r);
      zero(r);
      for (const slip& s : r.slips) {
        const finding f = slip_finding(s, r, input_of(r));
        say(f.topic, about(r) + f.text);
      }
      // Last bits cannot explain the values together, if one of them is too far for that.
      if (e_.cause || !r.error.absolute.finite || e_.found > explain_verdict::rounding_size)
        continue;
      // For a product, no match could have been a library's.
      if (r.alone == explain_verdict::rounding_size ||
          (r.alone == explain_verdict::order && !input_of(r).op.is_matrix())) {
        last_bits(r);
        nearest_libraries(r);
      }
    }
    if (joint_ && !e_.explained()) each_alone();
    return {headline, std::move(said_)};
  }

 private:
  void say(std::string topic, std::string text, std::vector<std::string> details = {}) {
    said_.push_back({std::move(topic), std::move(text), std::move(details)});
  }

  const input_report& input_of(const value_reading& r) const { return done_.data.inputs[r.input]; }

  // A product's entries mostly say the same, so the two furthest from a match speak for them.
  std::vector<value_reading> most_telling() const {
    std::vector<value_reading> some = e_.readings;
    if (!input_of(some.front()).op.is_matrix() || some.size() <= 2) return some;
    std::ranges::stable_sort(some, std::greater{}, &value_reading::alone);
    some.erase(some.begin() + 2, some.end());
    return some;
  }

  std::string about(const value_reading& r) const {
    return joint_ ? printable(input_of(r).info.name) + ": " : "";
  }

  std::string values_text() const {
    if (!joint_) return e_.readings.front().printed;
    return e_.readings.size() == 2 ? "both values"
                                   : fmt::format("all {} values", e_.readings.size());
  }

  // What prints the value, as the subjects of a sentence. Too many are cut short.
  std::vector<std::string> library_names() const {
    constexpr std::size_t most = 3;
    std::vector<std::string> names = libraries_;
    if (names.size() > most) {
      names.resize(most - 1);
      names.push_back(fmt::format("{} more libraries", libraries_.size() - (most - 1)));
    }
    if (own_functions_ || names.empty()) return names;
    return {fmt::format("{} written with the sum of {}",
                        done_.data.inputs.front().op.info().formula, join_words(names, "or"))};
  }

  std::string cause_headline() const {
    std::string start = fmt::format("{} prints {}.", capitalised(cause_title(e_)), values_text());
    const std::vector<std::string> names = library_names();
    if (names.empty()) return start;
    return fmt::format("{} So do{} {}.", start, names.size() == 1 ? "es" : "",
                       join_words(names, "and"));
  }

  void tell_cause() {
    if (e_.cause == explain_cause::one_pass_variance) {
      say("one_pass",
          e_.readings.front().error.absolute.finite
              ? one_pass_advice
              : "E[x^2] - E[x]^2 can overflow, or fall below zero before its root is taken. "
                "Subtract the mean before squaring, or use Welford's method.");
    }
    if (e_.cause != explain_cause::compensated_loop) return;
    say("compensation",
        "The running total becomes infinite, and in the textbook form of these loops the "
        "correction "
        "then takes one infinity from another. Keep the plain sum when that is not finite.");
  }

  void tell_rounding() {
    if (e_.matches.empty()) return;
    const strategy& how = e_.matches.front().plans.front().how;
    if (how.info().name == "split-k" && how.number("parts") == 1) {
      say("one_part", how.text() +
                          " splits nothing. It is one fused chain, whose sum is rounded to the "
                          "type that stores it before any bias is added.");
    }
    if (!e_.rounding) return;
    const auto [kind, shared, if_fused] = *e_.rounding;
    const plan& best = e_.matches.front().plans.front();
    const std::string who = shared ? "Every match" : best.how.text();
    if (!kind) {
      say("rounding",
          fmt::format("A plain loop prints {} only if it rounds each product. With fused "
                      "multiply-adds, which compilers use for Arm and GPUs, {} {}.",
                      joint_ ? "them" : "it", joint_ ? "the first is" : "it gives",
                      shortest_text(if_fused, input_of(e_.readings.front()).accumulator)));
    } else if (kind == explain_cause::fused_rounding) {
      say("rounding", who +
                          " is built from fused multiply-adds, which do not round the products. "
                          "BLAS kernels use them, and so do compilers for Arm and GPUs.");
    } else if (kind == explain_cause::narrow_split_k) {
      say("rounding", who +
                          " cuts the terms into parts, as split-K does, and rounds each part's "
                          "sum to 16 bits. A library picks the number of parts by the shapes, so "
                          "such a result changes with the batch.");
    } else {
      say("tf32", fmt::format("{} rounds the factors to TF32. {}", who, tf32_advice));
    }
  }

  void zero(const value_reading& r) {
    const printed_number printed(r.printed);
    const double truth = std::abs(input_of(r).truth->round_to(dtype::f64));
    const bool would_round = truth != 0 && truth < (r.printed.ends_with(".0") ? 0.05 : 0.5);
    if (!printed.number().is_zero() || !would_round || printed.distance(truth) != truth) return;
    say("zero", fmt::format("{}{} is taken as exactly zero. If it was rounded for printing, it has "
                            "too few digits to tell anything.",
                            about(r), r.printed));
  }

  std::string match_headline() const {
    if (e_.says_little()) {
      return fmt::format("Most orders print {}, so that cannot tell which was used.",
                         values_text());
    }
    const bool common = !joint_ && e_.readings.front().shuffles.is_most();
    const std::string_view luck = *e_.chance < unlikely_chance ? "."
                                  : common           ? ", as do most orders of that accuracy."
                                  : *e_.chance < 0.5 ? ", though that could be luck."
                                                     : ", which luck alone would explain.";
    const order_match& best = e_.matches.front();
    if (best.library.empty()) {
      const std::string where = settings_text(best);
      // No library's own product has a model.
      if (best.plans.front().how.info().products != nullptr) {
        return fmt::format("The order {}{} prints {}{}", best.plans.front().how.text(),
                           where.empty() ? "" : " (" + where + ")", values_text(), luck);
      }
      return fmt::format("No library tried prints {}, but {}{} does{}", values_text(),
                         best.plans.front().how.text(), where.empty() ? "" : " (" + where + ")",
                         luck);
    }
    const std::vector<std::string> names = library_names();
    return fmt::format("{} print{} {}{}", capitalised(join_words(names, "and")),
                       names.size() == 1 ? "s" : "", values_text(), luck);
  }

  std::string shared_accumulator() const {
    const auto accumulator = [](const order_match& m) { return m.plans.front().types.accumulate; };
    const dtype usual = input_of(e_.readings.front()).accumulator;
    const dtype first = accumulator(e_.matches.front());
    const bool shared = std::ranges::all_of(
        e_.matches, [&](const order_match& m) { return accumulator(m) == first; });
    if (!shared || first == usual) return "";
    return fmt::format(" Every match adds in {}, not {}.", name_of(first), name_of(usual));
  }

  bool fits_all(slip::kind what) const {
    return std::ranges::all_of(e_.readings, [&](const value_reading& r) {
      return r.alone <= explain_verdict::rounding_size ||
             (!r.slips.empty() && r.slips.front().what == what);
    });
  }

  std::string miss_headline() const {
    const std::string start = fmt::format("No order tried prints {}", values_text());
    if (e_.found == explain_verdict::rounding_size) {
      if (std::ranges::any_of(e_.readings, &value_reading::may_overflow)) {
        return start + ", but another may, since a partial sum can overflow.";
      }
      return start + (joint_ ? ", but each is off only by an amount of rounding size."
                             : ", but it is off only by an amount of rounding size.");
    }
    if (fits_all(slip::kind::one_pass)) {
      return start + ", but a one-pass variance, E[x^2] - E[x]^2, can err that much.";
    }
    if (fits_all(slip::kind::tf32_data)) return start + ", but factors rounded to TF32 come close.";
    if (fits_all(slip::kind::narrow_accumulator)) {
      return start + ", but one that adds in 16 bits can err that much.";
    }
    if (e_.found == explain_verdict::too_far) {
      return start +
             ", and rounding is an unlikely cause: the data, the types or the operation probably "
             "differ.";
    }
    return start +
           fmt::format(", and none in {} can: the data, the types or the operation must differ.",
                       name_of(input_of(e_.readings.front()).accumulator));
  }

  void chance() {
    std::vector<std::string> shuffles;
    for (const value_reading& r : e_.readings) {
      if (r.shuffles.trials != 0) shuffles.push_back(of_text(r.shuffles));
    }
    std::string text =
        fmt::format("{} orders tried print {}.", of_text(e_.orders), joint_ ? "them" : "it");
    if (shuffles.size() > 4) {
      const auto [least, most] = std::ranges::minmax(
          e_.readings, {}, [](const value_reading& r) { return r.shuffles.share(); });
      shuffles = {of_text(least.shuffles)};
      if (shuffles[0] != of_text(most.shuffles)) shuffles[0] += " to " + of_text(most.shuffles);
    }
    if (!shuffles.empty()) {
      text += fmt::format(" Among unrelated orders, made by shuffling the data, {} match{}.",
                          join_words(shuffles, "and"), joint_ ? ", input by input" : "");
    }
    const hit_count& first = e_.readings.front().shuffles;
    if (!joint_ && first.by_spread == first.share()) {
      text +=
          fmt::format(" Their spread puts the chance of each at {}.", chance_text(first.share()));
    }
    const auto far_out = std::ranges::find_if(e_.readings, &value_reading::stands_out);
    if (far_out != e_.readings.end()) {
      text += fmt::format(" But {} is far out: {} other orders come near it.",
                          joint_ ? far_out->printed : "it", of_text(far_out->as_far));
      if (!e_.cause) text += " An order with no model may share its pattern of errors.";
    }
    text += fmt::format(" Luck alone gives a match that ranks as high {} of the time.",
                        chance_text(*e_.chance));
    if (*e_.chance >= unlikely_chance || (libraries_.size() > 1 && !e_.cause)) {
      text += fmt::format(" Another input with its value would narrow it down{}.",
                          spread_ ? "" : ", most of all one whose terms cancel");
    }
    say("chance", text);
    if (joint_ || e_.cause) return;
    const value_reading& r = e_.readings.front();
    const input_report& input = input_of(r);
    const dtype type = e_.matches.front().plans.front().types.round_to;
    if (input.truth->finite &&
        printed_number(r.printed).matches(input.truth->round_to(type), type)) {
      say("correct", fmt::format("The correctly rounded {} in {} prints so too, as any accurate "
                                 "method may.",
                                 input.op.title(), name_of(type)));
    }
  }

  void doubt() {
    const order_match& best = e_.matches.front();
    if (!best.doubt) return;
    say("unconfirmed",
        fmt::format("The model of {} is unconfirmed here: {}.", best.library, *best.doubt));
  }

  void digits() {
    const dtype type = e_.matches.front().plans.front().types.round_to;
    for (const value_reading& r : e_.readings) {
      const printed_number printed(r.printed);
      const auto fitting =
          std::ranges::count_if(done_.outcomes[r.input], [&](const distinct_result& o) {
            return o.type == type && printed.matches(o.value, type);
          });
      if (fitting < 2) continue;
      say("digits",
          fmt::format("{}{} different {} results print as {}. Give {} significant digits, "
                      "trailing zeros included, or the hexadecimal form.",
                      about(r), fitting, name_of(type), r.printed, type == dtype::f64 ? 17 : 9));
      return;
    }
  }

  void size(const value_reading& r) {
    const input_report& input = input_of(r);
    if (r.may_overflow) {
      return say("size",
                 fmt::format("{}The true {} is {}, but the terms of one sign add up to more "
                             "than {} holds.",
                             about(r), input.op.title(), input.truth->text(9),
                             name_of(input.accumulator)));
    }
    if (!input.truth->finite) {
      return say("size", fmt::format("{}The true {} is {}, and no order changes that.{}", about(r),
                                     input.op.title(), input.truth->text(1),
                                     input.info.count == 0
                                         ? ""
                                         : " The other program may have skipped some values."));
    }
    if (!r.error.absolute.finite) {
      return say("size", fmt::format("{}The true {} is finite, and no order tried overflows to {}. "
                                     "The other data may hold a NaN or an infinity, or its "
                                     "accumulator may be narrower.",
                                     about(r), input.op.title(), r.printed));
    }
    std::string text = fmt::format("{}It is {} from the true {}", about(r),
                                   figure({r.error.absolute.finite->abs()}), input.op.title());
    if (r.error.ulps) text += fmt::format(" ({})", ulps_text(*r.error.ulps));
    text += fmt::format(". The orders tried in {}{} err by up to {}", name_of(input.accumulator),
                        spread_ ? ", and Welford's method," : "", figure(r.usual_error));
    if (r.bound && r.alone != explain_verdict::rounding_size) {
      text += fmt::format(", and no order in {} can err by more than {}",
                          name_of(input.accumulator), bound_figure(*r.bound));
    }
    say("size", text + '.');
  }

  void last_bits(const value_reading& r) {
    std::string text = about(r) +
                       "It may come from an order that is not modelled, or from data that differs "
                       "in its last bits, as when another platform's log or sin made it.";
    if (r.nudges.trials != 0 && !input_of(r).op.is_matrix()) {
      text += fmt::format(
          " With one value in 20 moved by an ulp, some library printed it in {} "
          "trials.",
          of_text(r.nudges));
    }
    say("last_bits", text);
  }

  void nearest_libraries(const value_reading& r) {
    if (input_of(r).op.is_matrix()) return;  // Their models are of sums, not of their products.
    const printed_number printed(r.printed);
    std::vector<distinct_result> near = done_.outcomes[r.input];
    std::erase_if(near, [](const distinct_result& o) { return o.libraries.empty(); });
    std::ranges::stable_sort(near, {},
                             [&](const distinct_result& o) { return printed.distance(o.value); });
    near.resize(std::min<std::size_t>(near.size(), 3));
    std::vector<std::string> details;
    details.reserve(near.size());
    for (const distinct_result& o : near) {
      details.push_back(
          fmt::format("{}: {}", shortest_text(o.value, o.type), join_words(o.libraries, "and")));
    }
    if (!near.empty()) say("nearest", about(r) + "The nearest results of libraries:", details);
  }

  void each_alone() {
    const std::string most = e_.closest
                                 ? fmt::format(" No order prints more of them than {}, with {}.",
                                               e_.closest->how.text(), e_.closest->count)
                                 : "";
    if (input_of(e_.readings.front()).op.is_matrix()) {
      return say("alone",
                 "The values may come from a kernel that is not modelled, or from several, as a "
                 "library takes others at the edges of its tiles." +
                     most);
    }
    std::vector<std::string> details;
    details.reserve(e_.readings.size());
    for (const value_reading& r : e_.readings) {
      details.push_back(
          fmt::format("{}{} orders print {}{}", about(r), of_text(r.orders), r.printed,
                      r.alone == explain_verdict::library ? ", a library among them" : ""));
    }
    say("alone",
        "The values may come from different orders or from a race." + most + " Taken alone:",
        details);
  }

  const explanation& e_;
  std::vector<finding> said_;
  const explain_report& done_;
  bool joint_;
  bool spread_;
  bool own_functions_ = false;  // whether `libraries_` compute the result themselves
  std::vector<std::string> libraries_;
};

}  // namespace

std::string cause_title(const explanation& e) {
  if (e.cause == explain_cause::compensated_loop) return "Kahan's or Neumaier's compensated loop";
  if (e.cause == explain_cause::one_pass_variance) return "a one-pass variance";
  if (e.cause == explain_cause::tf32_factors) return "a product of factors rounded to TF32";
  const plan& best = e.matches.front().plans.front();
  if (e.cause == explain_cause::fused_rounding) {
    return best.how.info().installed == installed_sum::fused
               ? "a chain of fused multiply-adds"
               : fmt::format("a kernel of fused multiply-adds ({})", best.how.text());
  }
  if (e.cause == explain_cause::narrow_split_k)
    return fmt::format("a split along k with its parts in 16 bits ({})", best.how.text());
  const arithmetic& types = best.types;
  return e.cause == explain_cause::plain_loop
             ? fmt::format("a plain loop in {}", name_of(types.accumulate))
             : fmt::format("any method that rounds correctly to {}", name_of(types.round_to));
}

explanation_words put_in_words(const explanation& e, const explain_report& done) {
  if (!done.data.inputs.front().op.per_slice()) return output_words(e, done.data.inputs.front());
  return explanation_writer(e, done).write();
}

}  // namespace sumscope::report
