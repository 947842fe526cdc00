#include "study/report.hpp"

#include <algorithm>

#include "strategy/library.hpp"

namespace sumscope::study {

std::vector<const result*> input_report::comparable() const {
  std::vector<const result*> all;
  std::vector<const result*> alike;
  for (const result& r : results) {
    all.push_back(&r);
    if (r.what.types.accumulate == accumulator) alike.push_back(&r);
  }
  const auto is_library = [](const result* r) { return r->what.how.info().library != nullptr; };
  if (const auto plain = std::ranges::find_if_not(alike, is_library); plain != alike.end()) {
    const dtype usual = (*plain)->what.types.round_to;
    std::erase_if(
        alike, [&](const result* r) { return is_library(r) && r->what.types.round_to != usual; });
  }
  return alike.empty() ? all : alike;
}

const result* input_report::worst() const {
  const result* found = nullptr;
  for (const result* r : comparable()) {
    if (!r->worst) continue;
    if (found == nullptr || r->worst->error.rank > found->worst->error.rank) found = r;
  }
  return found;
}

int input_report::truth_digits() const {
  const bool wide = info.type == dtype::f64 || std::ranges::any_of(results, [](const result& r) {
                      return r.what.types.round_to == dtype::f64;
                    });
  return wide ? 34 : 17;
}

void report::note(std::string text) {
  if (std::ranges::find(notes, text) == notes.end()) notes.push_back(std::move(text));
}

void report::note_doubt(const plan& p, std::uint64_t length) {
  if (const std::optional<std::string> doubt = doubt_about(p, length)) {
    note("the model of " + p.how.text() + " is unconfirmed here: " + *doubt);
  }
}

std::vector<const input_report*> report::worst_first() const {
  std::vector<const input_report*> order;
  order.reserve(inputs.size());
  for (const input_report& input : inputs) order.push_back(&input);
  const auto key = [](const input_report* input) {
    const result* worst = input->worst();
    return std::pair(input->diagnosed && input->diagnosed->non_finite,
                     worst != nullptr ? worst->worst->error.rank : severity{});
  };
  std::ranges::sort(order, [&](const input_report* a, const input_report* b) {
    return key(a) == key(b) ? a < b : key(a) > key(b);
  });
  return order;
}

}  // namespace sumscope::study
