#include "model/adders.hpp"

namespace sumscope {

auditing_adder::value auditing_adder::leaf(std::uint64_t i) {
  const double term = floats_.leaf(i);
  if (std::isinf(term) && std::isfinite(floats_.x[i]) && !found_.overflow_index) {
    found_.overflow_index = i;
  }
  return {.sum = term, .terms = term != 0 ? 1U : 0U, .first = i};
}

auditing_adder::value auditing_adder::add(const value& a, const value& b) {
  const double sum = floats_.add(a.sum, b.sum);
  value next{.sum = sum, .terms = a.terms + b.terms, .first = a.terms != 0 ? a.first : b.first};
  if (!std::isfinite(sum)) {
    if (std::isfinite(a.sum) && std::isfinite(b.sum) && !found_.overflow_index) {
      found_.overflow_index = b.first;
    }
  } else if (b.sum == 0) {
    next.run_terms = a.run_terms;
    next.run_index = a.run_index;
  } else if (sum == a.sum) {
    found_.swallowed += b.terms;
    next.terms = a.terms;
    next.run_terms = a.run_terms + b.terms;
    next.run_index = a.run_terms == 0 ? b.first : a.run_index;
    if (next.run_terms > found_.stall_terms) {
      found_.stall_terms = next.run_terms;
      found_.stall_index = next.run_index;
      found_.stall_value = sum;
    }
  } else if (sum == b.sum && a.sum != 0) {
    found_.swallowed += a.terms;
    next.terms = b.terms;
  }
  return next;
}

auditing_adder::value auditing_adder::chain_onto(value total, std::uint64_t first,
                                                 std::uint64_t last) {
  with_value_adder(floats_.x, floats_.type, [&](auto floats) {
    for (std::uint64_t i = first; i < last;) {
      total = add(total, leaf(i++));
      if (total.terms == 0) continue;
      using number = decltype(floats.zero());
      auto sum = static_cast<number>(total.sum);
      const std::uint64_t start = i;
      if (total.run_terms == 0) {
        // Terms that each move the sum.
        for (; i < last; ++i) {
          const number term = floats.leaf(i);
          const number next = floats.add(sum, term);
          if (next == sum || next == term || !std::isfinite(next)) break;
          sum = next;
        }
        total.sum = sum;
        total.terms += i - start;
      } else {
        // Terms that prolong a stall. The last is left to `add`, which records it.
        const auto is_swallowed = [&](number term) {
          return term != 0 && floats.add(sum, term) == sum;
        };
        while (i < last && is_swallowed(floats.leaf(i))) ++i;
        i -= i != start ? 1 : 0;
        total.run_terms += i - start;
        found_.swallowed += i - start;
      }
    }
    return 0.0;
  });
  return total;
}

auditing_adder::value auditing_adder::flush(const value& a) {
  const double kept = floats_.flush(a.sum);
  if (kept != 0 || a.sum == 0) return a;
  found_.swallowed += a.terms;
  return {.sum = kept};
}

traced tracing_adder::leaf(std::uint64_t i) {
  const traced term{.node = static_cast<std::int64_t>(i), .last_term = i, .sum = floats_.x[i]};
  return step(term, {}, floats_.leaf(i));
}

traced tracing_adder::step(const traced& a, const traced& b, double sum, double correction,
                           std::optional<compensation> method) {
  if (a.node == traced::no_node && b.node != traced::no_node)
    return step(b, a, sum, correction, method);
  traced result{a.node, std::max(a.last_term, b.last_term), sum, correction, method};
  const bool unchanged = (sum == a.sum || std::isnan(a.sum)) && correction == a.correction;
  if (b.node == traced::no_node && (unchanged || a.node == traced::no_node)) return result;
  result.node = next_node_++;
  sink_.record({a, b, result});
  return result;
}

}  // namespace sumscope
